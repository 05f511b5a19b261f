"""Reviews an implementation plan, written in Markdown, against the repository. Nothing in a plan is ever run."""
