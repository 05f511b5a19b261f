"""The unchanged files on the far side of a boundary that a change alters. Each search has a local test before it."""

from __future__ import annotations

import posixpath
from collections.abc import Iterator

from bughunt.concepts.handles import handle_of
from bughunt.concepts.processes.brokers import queue_ends
from bughunt.concepts.processes.channels import outputs_of, received_by_child
from bughunt.concepts.processes.shell import SHELL_WORDS, shell_params
from bughunt.concepts.processes.tasks import consumers, task_decorator
from bughunt.core.pattern import Pattern
from bughunt.facts.processes.links import ends_of_queue, files_naming, hosts_of, indirect_hosts_of, may_speak
from bughunt.resolve.constants import constant_of
from bughunt.resolve.repo import Repo
from bughunt.snapshots.kinds import Language, language_of
from bughunt.syntax import ir

_ENQUEUES = Pattern(r"\.(delay|apply_async|send|enqueue|add)\(")
_HOLDS_JOBS = Pattern(r"task|job|worker|queue")
_PRINT = Pattern(r"\b(?:print|console\.log)\((?!.*stderr)")
_CHEAP_TO_SEARCH = 300


def other_sides(repo: Repo, path: str) -> Iterator[str]:
    """The hosts that run a changed script, the callers of its changed shell helpers, and what feeds its queues."""
    language = language_of(path)
    if language not in (Language.PYTHON, Language.JAVASCRIPT):
        return
    yield from _users_of_shell_helpers(repo, path)
    yield from _feeders_of_queues(repo, path)
    for script in (each for each in (path, *_importers_of_new_print(repo, path, language)) if _converses(repo, each)):
        yield from (*hosts_of(repo, script), *indirect_hosts_of(repo, script))
    names = _changed_tasks(repo, path) if language is Language.PYTHON else _changed_queues(repo, path)
    yield from (each for each in files_naming(repo, names, language) if _ENQUEUES.search(repo.text(each)))


def _feeders_of_queues(repo: Repo, path: str) -> Iterator[str]:
    module = repo.module(path)
    for take in (each for each in queue_ends(repo, module, "take") if each.messages) if module else ():
        yield from (sent.module.path for put in ends_of_queue(repo, take.queue, "put") for sent in put.messages)


def _importers_of_new_print(repo: Repo, path: str, language: Language) -> list[str]:
    """The files in its folder that name an edited module which prints more than it did."""
    old = repo.before.text(path) if repo.before else ""
    if not old or len(_PRINT.regex.findall(repo.text(path))) <= len(_PRINT.regex.findall(old)):
        return []
    folder, stem = posixpath.dirname(path), posixpath.splitext(posixpath.basename(path))[0]
    beside = (each for each in repo.paths(language) if each != path and posixpath.dirname(each) == folder)
    return [each for each in beside if stem in repo.text(each)]


def _users_of_shell_helpers(repo: Repo, path: str) -> list[str]:
    """Where an edit of the file changes which of a function's parameters reach a shell."""
    module = repo.module(path) if repo.before and any(each in repo.text(path) for each in SHELL_WORDS) else None
    if module is None or repo.before is None or (old := repo.before.module(path)) is None:
        return []
    exposed = _shell_inputs(repo, module)
    added = exposed - _shell_inputs(repo.before, old) if exposed else exposed
    return files_naming(repo, sorted({function for function, _ in added}), module.language)


def _shell_inputs(repo: Repo, module: ir.Module) -> set[tuple[str, str]]:
    functions = (each for each in module.find(ir.Function) if each.name)
    return {(each.name, param.name) for each in functions for param in shell_params(repo, each) or ()}


def _converses(repo: Repo, path: str) -> bool:
    module = repo.module(path) if may_speak(repo.text(path)) else None
    return bool(module and (any(each.value for each in outputs_of(repo, module)) or received_by_child(repo, module)))


def _changed_tasks(repo: Repo, path: str) -> list[str]:
    module, before = repo.module(path), repo.before
    functions = module.find(ir.Function) if module else ()
    if before is None:
        return [each.name for each in functions if task_decorator(repo, each)]
    old_module = before.module(path) if functions else None
    olds = {each.name: each for each in old_module.find(ir.Function) if not each.owner} if old_module else {}
    edited = ((old, each) for each in functions if not each.owner and (old := olds.get(each.name)))
    return [
        new.name
        for old, new in edited
        if old.text != new.text and _outline(old) != _outline(new) and _may_be_job(repo, new)
        if _contract(before, old) != _contract(repo, new)
    ]


def _outline(function: ir.Function) -> list[str]:
    """The text that `_contract` draws on, which is far cheaper to compare."""
    return [each.text for each in (*function.decorators, *function.params, *function.find(ir.Index, deep=True))]


def _may_be_job(repo: Repo, function: ir.Function) -> bool:
    """RQ runs any function. An undecorated one counts where jobs usually are, or where searching costs little."""
    is_marked = _HOLDS_JOBS.search(function.module.path) or task_decorator(repo, function)
    return bool(is_marked) or sum(path.endswith(".py") for path in repo.snapshot.files) <= _CHEAP_TO_SEARCH


def _contract(repo: Repo, task: ir.Function) -> set[str]:
    """What an enqueuer must match: the parameters, and the parts of them that are read."""
    uses = (use.parent for param in task.params for use in handle_of(repo, param.target).mentions[1:])
    reads = {use.text for use in uses if isinstance(use, ir.Index)}
    return {", ".join(each.text for each in (*task.decorators, *task.params)), *reads}


def _changed_queues(repo: Repo, path: str) -> list[str]:
    text, old = repo.text(path), repo.before.text(path) if repo.before else ""
    module = repo.module(path) if "job.data" in text or "new Worker" in text else None
    queues = [each for each in consumers(repo, module) if each.handler.text not in old] if module else []
    names = [each.queue if isinstance(each.queue, str) else each.call.callee.text.split(".")[-2] for each in queues]
    declarers = files_naming(repo, names, Language.JAVASCRIPT)
    return [*names, *(name for each in declarers for name in _queue_variables(repo, each, names))]


def _queue_variables(repo: Repo, path: str, names: list[str]) -> Iterator[str]:
    module = repo.module(path)
    for assign in module.find(ir.Assign) if module else ():
        if isinstance(assign.value, ir.Call) and constant_of(repo, assign.value.argument(0)) in names:
            yield assign.target.text
