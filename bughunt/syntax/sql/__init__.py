"""SQL text: recognising it, splitting it and parsing it."""
