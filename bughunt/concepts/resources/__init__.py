"""Connections and locks that must be given back."""
