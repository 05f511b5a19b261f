"""What else in the repository shows or caches the data that some code changes."""
