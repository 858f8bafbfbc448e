"""Signal books, which define the signals that the format `signals` generates."""
