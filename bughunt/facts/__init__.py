"""Lazy, memoised questions about the repository as a whole."""
