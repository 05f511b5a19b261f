"""The reports of `bughunt plan`."""
