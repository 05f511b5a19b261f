"""Words, limits and errors that every layer shares."""
