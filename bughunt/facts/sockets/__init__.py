"""Socket events and rooms, linked across server and client."""
