"""Projects whose deployment shapes the database from the models, whatever the migrations say.

In a model of the `migrations` topic, `syncs` is a pattern for the command that does so.
"""

from __future__ import annotations

import re

from bughunt.concepts.migrations.runners import TOPIC
from bughunt.core.pattern import Pattern
from bughunt.resolve.calls import libraries
from bughunt.resolve.manifests import json_file
from bughunt.resolve.repo import Repo, memoised

_START_UP = Pattern(r"(^|/)([^/]*entrypoint[^/.]*(\.sh)?|dockerfile|procfile|(start|deploy)[^/]*\.sh)$")
_NOT_DEPLOYED = Pattern(r"dev(?!ops|ice)|local|test|\bci\b|e2e|example|debug|demo")
_DEPLOY_SCRIPTS = ("start", "prestart", "start:prod", "build", "vercel-build", "deploy")


@memoised
def syncs_on_deploy(repo: Repo, library: str) -> bool:
    command = next((each.data.get("syncs") for each in libraries(repo, TOPIC) if each.name == library), None)
    if command is None:
        return False
    paths = (path for path in repo.snapshot.files if _START_UP.search(path) and not _NOT_DEPLOYED.search(path))
    lines = [line for path in paths for line in repo.text(path).splitlines() if not line.lstrip().startswith("#")]
    for path in repo.named("package.json"):
        scripts = json_file(repo, path).get("scripts")
        lines += [str(scripts.get(name, "")) for name in _DEPLOY_SCRIPTS] if isinstance(scripts, dict) else []
    return any(re.search(command, line) for line in lines)
