"""Repository-wide questions about routes: mounts, siblings and habits."""
