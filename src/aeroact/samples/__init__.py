"""Labelled segments of tracks, from which model windows are cut."""
