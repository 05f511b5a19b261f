"""The database schema that a repository defines, worked out one table at a time."""
