"""Class descriptions, their vocabularies and encoders, and the language model that writes them."""
