"""Runs the rules on a change and subtracts what the base already had."""
