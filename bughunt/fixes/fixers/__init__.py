"""One module for each rule whose remedy is mechanical, named after the rule.

Each has `fix(repo, finding, subject)`, which takes the rule's own Finding and what the rule was run on. It yields
Edits that do not overlap, or raises Declined.
"""
