"""A pull request's diff, through the user's own `gh`."""

import subprocess

from bughunt.core.errors import CouldNotCheck


def pull_request_diff(folder: str, number: int) -> bytes:
    command = ["gh", "pr", "diff", str(number), "--color", "never"]
    try:
        done = subprocess.run(command, cwd=folder, stdin=subprocess.DEVNULL, capture_output=True)
    except FileNotFoundError:
        raise CouldNotCheck(
            "--pr needs GitHub's `gh`, which is not on PATH. Or save the diff and use --patch."
        ) from None
    if done.returncode:
        complaint = " ".join(done.stderr.decode(errors="replace").split()).rstrip(".")
        raise CouldNotCheck(
            f"`gh pr diff {number}` failed: {complaint}. If the pull request is too large for GitHub's API, "
            f"run `gh pr checkout {number}` and then `bughunt diff BASE_BRANCH`."
        )
    return done.stdout
