"""Transactions as regions of code, however they are opened."""
