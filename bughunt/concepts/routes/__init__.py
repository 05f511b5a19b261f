"""Routes, what guards them, and what their callers control."""
