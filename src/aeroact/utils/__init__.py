"""Files, hashing, tables, YAML, progress and the web server."""
