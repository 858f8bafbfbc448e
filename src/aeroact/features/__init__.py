"""Geometric features of skeletons, computed inside the exported graph."""
