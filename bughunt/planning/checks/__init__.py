"""One file for each kind of fault in a plan. A check takes the Survey and yields Concerns."""
