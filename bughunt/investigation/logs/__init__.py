"""Reads failures out of logs, one file for each kind of log."""
