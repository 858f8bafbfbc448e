"""Label files and directory-per-class layouts."""
