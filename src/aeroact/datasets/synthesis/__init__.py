"""Synthetic people, cameras and estimator noise."""
