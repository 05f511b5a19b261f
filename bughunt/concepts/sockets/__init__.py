"""Socket events, rooms and connections."""
