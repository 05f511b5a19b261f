"""Whether all that bears on a piece of code is in sight.

In a grown project, callers, middleware and the real size of the data decide whether a risky shape does harm, so a
rule needs proof of them there. Where there is nothing else to read, the shape is the whole story.
"""

from itertools import islice

from bughunt.concepts.scripts import is_one_off
from bughunt.core.vocabulary import Severity
from bughunt.facts.callers import is_named_only_in_its_file, mentions_in
from bughunt.resolve.imports import imported_path
from bughunt.resolve.repo import Repo, memoised
from bughunt.snapshots.kinds import MIGRATION_PATH, Language, language_of
from bughunt.syntax import ir
from bughunt.syntax.shapes import size_of, string_of

_FEW_FILES = 15
_FILES_IN_A_SMALL_CHANGE = 10
_NAMES_IN_A_SHORT_FILE = 400
_NAMES_IN_A_LONE_FILE = 100
_STATEMENTS_IN_A_BRIEF_FUNCTION = 8
_OWN_SOURCES = (".", "@/", "~", "#", "$")


def is_in_full_sight(repo: Repo, node: ir.Node) -> bool:
    """In a short file of a small project, in one that stands apart, or in a new function that nothing calls yet."""
    module = node.module
    if is_small(repo) and size_of(module) <= _NAMES_IN_A_SHORT_FILE:
        return True
    holders = [each for each in node.ancestors() if isinstance(each, ir.Function | ir.Class) and each.name]
    functions = [each for each in holders if isinstance(each, ir.Function)]
    if functions and _is_new(repo, functions[-1]):
        return is_named_only_in_its_file(repo, functions[-1])
    if size_of(module) > _NAMES_IN_A_LONE_FILE or is_one_off(module.path) or not _imports_nothing(repo, module):
        return False
    return is_named_only_in_its_file(repo, holders[-1]) if holders else not module.holds(b"export")


def is_work_in_progress(repo: Repo, node: ir.Node, severity: Severity) -> bool:
    """Of a finding in full sight: whether its code is one unused piece of a grown project's change.

    A change that only adds lines, or only edits a file that stands apart, is all about that code.
    """
    if repo.change is None or repo.before is None or is_small(repo) or _only_adds(repo):
        return False
    functions = [each for each in node.ancestors() if isinstance(each, ir.Function) and each.name]
    if functions and _is_new(repo, functions[-1]):
        return severity < Severity.CRITICAL
    return severity is Severity.MEDIUM and len(repo.change.touched) > 1


@memoised
def _only_adds(repo: Repo) -> bool:
    change, before = repo.change, repo.before
    if change is None or before is None or change.removed or not is_in_a_small_change(repo):
        return False
    edited = (path for path in change.touched if path in before and language_of(path))
    return all(set(before.text(path).splitlines()) <= set(repo.text(path).splitlines()) for path in edited)


@memoised
def is_small(repo: Repo) -> bool:
    code = (path for path in repo.snapshot.files if language_of(path) in (Language.PYTHON, Language.JAVASCRIPT))
    own = (path for path in code if not repo.snapshot.why_left_out(path) and not MIGRATION_PATH.search(path))
    return len(list(islice(own, _FEW_FILES + 1))) <= _FEW_FILES


@memoised
def _imports_nothing(repo: Repo, module: ir.Module) -> bool:
    """Nothing of the project's own. A SQL file is always run by other code."""
    required = (string_of(call.argument(0)) for call in module.find(ir.Call, deep=True) if call.name == "require")
    sources = [*(each.source for each in module.find(ir.Import, deep=True)), *filter(None, required)]
    sources += [source.partition(".")[0] for source in sources if module.is_python and "." in source[1:]]
    is_linked = any(source.startswith(_OWN_SOURCES) or imported_path(repo, module, source) for source in sources)
    return module.language is not Language.SQL and not is_linked


def is_just_added(repo: Repo, definition: ir.Function | ir.Class) -> bool:
    """By a small change, which may well come ahead of its users. A large change brings them along."""
    before = repo.before if is_in_a_small_change(repo) else None
    if before is None or repo.change is None:
        return False
    path = definition.module.path
    return definition.name not in before.text(repo.change.old_path(path) or path)


def is_in_a_small_change(repo: Repo) -> bool:
    return repo.change is not None and len(repo.change.touched) <= _FILES_IN_A_SMALL_CHANGE


def _is_new(repo: Repo, function: ir.Function) -> bool:
    """Just added, and not yet put to use in its file."""
    is_added = is_just_added(repo, function) and not function.decorators
    return is_added and not any(mentions_in(function.module, function.name))


@memoised
def is_brief(repo: Repo, scope: ir.Scope) -> bool:
    """A long function tends to rest on guarantees out of sight. A callback counts with the one around it."""
    if isinstance(scope.parent, ir.Call) and scope.function:
        return is_brief(repo, scope.function)
    statements = (each for block in scope.find(ir.Block) for each in block.statements)
    steps = sum(not isinstance(each, ir.Import | ir.Class | ir.Function) for each in statements)
    return steps <= _STATEMENTS_IN_A_BRIEF_FUNCTION
