"""The places that still have a bug which the change fixes elsewhere."""
