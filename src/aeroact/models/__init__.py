"""The classifiers, their checkpoints and their export.

An attribute that holds a parameter, buffer or submodule is a key in users' checkpoints, and must keep its name.
"""
