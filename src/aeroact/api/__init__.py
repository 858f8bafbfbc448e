"""The public Python API, which the command line also calls. See docs/usage.md."""
