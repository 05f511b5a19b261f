"""Runs the user's command in a throwaway copy: to reproduce, to bisect and to narrow."""
