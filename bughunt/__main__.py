import sys

# `python -m` puts the current folder first, and that may be the repository under review.
if not sys.flags.safe_path:
    del sys.path[0]

from bughunt.cli.main import run

run()
