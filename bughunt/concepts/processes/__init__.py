"""Child processes, and the task queues that stand in for them."""
