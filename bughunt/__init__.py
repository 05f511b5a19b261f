"""Reads a git diff and reports the real bugs it brings in."""

__version__ = "0.1.0"
