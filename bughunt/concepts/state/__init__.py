"""State that outlives a call: shared values, caches, generators and what a page shows.

Roles in the topic "state": "seed" and "draw" (of a global generator), "generator" (makes one), "fork", "search_path",
"import", "charge", "broad_refresh", "narrow_update", "invalidation", "client_query", "client_mutation", "clock" (reads
the time) and "unique" (makes an id or a token).
A `phases` table lists the keys that each phase function may change in the record that it is handed, and
`unchecked` those that it should not change, but can with little harm.
"""
