"""Calls that wait on another machine."""
