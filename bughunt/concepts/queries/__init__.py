"""One model of a query, whether it is raw SQL, a named block or an ORM chain."""
