"""A DVC project: its paths, scaffolding, upgrades, sweeps and MLflow runs."""
