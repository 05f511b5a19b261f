"""Queries, routes, transactions and the like, found in the IR whatever the library."""
