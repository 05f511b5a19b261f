"""How errors are raised, caught and answered."""
