"""What applies a migration, and how.

Keys of a model of the topic `migrations`; the patterns are regular expressions:

- `title`: the runner's name in messages.
- `marks` (a pattern for the text of code), `sql_marks` (of SQL) or `named` (for a path) makes a file this runner's.
  `beside` (files, relative to the migrations folder) and `depends` (packages) do so for a file in such a folder;
  `depends` claims a SQL file only with `runs_sql_files`.
- `rank`: runners are tried from the lowest rank up; 0 by default.
- `transaction`: "each" migration has its own, "all" pending ones share one, there is "none", or a file sent as one
  string gets an "implicit" one. Left out when it is not known. `[since]` gives other values from a `version` on.
- `opt_out`: a pattern for the text of a file that runs with no transaction; `opting_out` says how to write that.
  `opted_out` is the `transaction` of such a SQL file, where that is not "none".
- `whole_rows`: the members of an application's model that use all of its columns. `schemaless`: the packages whose
  models have the same members, and no columns to lack.
- `[historical]`: see `historical.py`. `longest_id`: how many characters of a revision's id the runner's ledger holds.
- `warns_of_rows`: a pattern for the generator's own warning that a step needs an empty table.
- `baseline`: a pattern for a migration that runs only on a new database.
- `up` and `down`: the names of the two functions. `infers_down`: whether the runner can do with no `down`.
- `skips_older`: a migration stamped before the last applied one is "skipped" or "refused". `order_switch` is the
  option that lets it run; `unordered` is a pattern for such an option in a file whose path matches `settings`.
- `fork`: for a runner that orders by parent, the command that two heads stop, its error, and the command that merges.
- `checksums`: whether an edit to an applied file stops the runner.
- `concurrently`: how to build an index without a lock.
- `autocommit`: a pattern for a `with` that leaves the transaction. `joins_by`: the option a call needs to be in it.
- `[operations]` and its kin: see `definitions.py`. `receiver` is a pattern for the object that has them, and `batch`
  the call whose `with` block works on one table. `chained` is a pattern for the receiver of an operation's later calls.
"""

from __future__ import annotations

import posixpath
import re
from collections.abc import Mapping
from typing import Any

from bughunt.concepts.migrations.folders import migration_folders
from bughunt.resolve.calls import libraries
from bughunt.resolve.manifests import depends_on, version_of
from bughunt.resolve.repo import Repo, memoised
from bughunt.snapshots.kinds import Language, language_of

TOPIC = "migrations"


class Runner:
    """With an empty `name`, no runner is evident."""

    def __init__(self, name: str, facts: Mapping[str, Any]) -> None:
        self.name = name
        self.facts = facts
        self.title: str = facts.get("title", "")
        self.transaction: str = facts.get("transaction", "")

    def fact(self, key: str) -> str:
        return str(self.facts.get(key, ""))

    def finds(self, key: str, text: str) -> re.Match[str] | None:
        return re.search(self.facts[key], text, re.MULTILINE) if key in self.facts else None


NO_RUNNER = Runner("", {})


@memoised
def _runners(repo: Repo, language: Language) -> list[Runner]:
    """A SQL file may belong to a runner in any language, but code only to one in its own."""
    fitting = [each for each in libraries(repo, TOPIC) if language in (each.language, Language.SQL)]
    return [Runner(each.name, each.data) for each in sorted(fitting, key=lambda each: each.data.get("rank", 0))]


def runner_by_file(repo: Repo, path: str) -> Runner | None:
    language, text = language_of(path), repo.text(path)
    marks = "sql_marks" if language is Language.SQL else "marks"
    fitting = (each for each in _runners(repo, language) if each.finds(marks, text) or each.finds("named", path))
    return next((_as_of_version(repo, runner, path) for runner in fitting), None)


@memoised
def runner_by_surroundings(repo: Repo, folder: str, language: Language) -> Runner | None:
    runners, inside = _runners(repo, language), posixpath.join(folder, "package.json")
    for runner in runners:
        if any(posixpath.normpath(posixpath.join(folder, file)) in repo for file in runner.facts.get("beside", ())):
            return _as_of_version(repo, runner, inside)
    for runner in (each for each in runners if language is not Language.SQL or each.fact("runs_sql_files")):
        is_installed = any(depends_on(repo, package, inside) for package in runner.facts.get("depends", ()))
        if is_installed and not (language is Language.SQL and _is_kept_elsewhere(repo, runner, folder)):
            return _as_of_version(repo, runner, inside)
    return None


def _is_kept_elsewhere(repo: Repo, runner: Runner, folder: str) -> bool:
    """Whether the runner's own files are in a folder beside this one."""
    folders = migration_folders(repo)
    beside = (home for home in folders if home != folder and posixpath.dirname(home) == posixpath.dirname(folder))
    return any(runner.finds("marks", repo.text(folders[home][-1])) for home in beside)


def _as_of_version(repo: Repo, runner: Runner, path: str) -> Runner:
    since = runner.facts.get("since")
    if since and (version_of(repo, since["package"], path) or ()) >= tuple(since["version"]):
        return Runner(runner.name, {**runner.facts, **since})
    return runner
