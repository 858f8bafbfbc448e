"""One module per format, with `read_dataset` and either `read_tracks` (one clip) or `read_skeletons` (all clips)."""
