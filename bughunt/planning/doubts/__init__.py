"""Reasons why what a check has found may be no fault of the plan."""
