"""Metrics, thresholds, robustness and diagnostics of a trained classifier."""
