"""The two sides of a process or queue boundary, linked."""
