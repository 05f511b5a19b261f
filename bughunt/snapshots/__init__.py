"""Read-only trees (commit, index, work tree, folder) and the change between two."""
