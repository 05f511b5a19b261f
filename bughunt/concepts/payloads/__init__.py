"""The JSON values that cross a boundary."""
