"""What the schema and the rest of the repository say about a SQL statement."""
