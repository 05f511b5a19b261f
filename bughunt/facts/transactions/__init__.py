"""What runs in a transaction, through helpers and callers."""
