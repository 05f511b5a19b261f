"""What the migrations of a repository, taken together, say."""
