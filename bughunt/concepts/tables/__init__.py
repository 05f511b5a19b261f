"""Tables, and the ORM models that declare them."""
