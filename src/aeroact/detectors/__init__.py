"""Training and evaluation of the small person detectors that `--detector` runs."""
