"""The built-in rules: one folder per seam, one file per rule."""
