"""What could have stopped a fault, and whether the repository shows that it failed to."""
