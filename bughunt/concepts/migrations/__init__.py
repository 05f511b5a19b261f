"""Migration files: their runner, their order and their steps."""
