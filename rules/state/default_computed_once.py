from collections.abc import Iterator

from bughunt.api import Finding, Pattern, Repo, Seam, Severity, ir, place_of, quoted, rule
from bughunt.api.contracts import is_sample
from bughunt.api.processes import is_tooling
from bughunt.api.queries import is_in_full_sight
from bughunt.api.state import FrozenDefault, frozen_defaults, is_left_out, is_of_unused_class, may_be_given

_OF_THE_PROCESS = Pattern(r"start_?up|boot|uptime|(server|process|app|instance|worker)_?(start|id$)|secret")


@rule(seam=Seam.STATE, severity=Severity.MEDIUM, on=frozen_defaults)
def default_computed_once(default: FrozenDefault, repo: Repo) -> Iterator[Finding]:
    """A default that should be new each time is computed once, when its file is loaded.

    Why it breaks: every row, object or call then gets the time at which the process started, or the same id. Tests
    pass, since their process is young.

    Fires on: a call such as `now()`, `new Date()` or `uuid4()` as the default of a column, a model's or schema's field,
    or a Python parameter that some call leaves out. In a grown project, it is low for a dataclass field that
    nothing reads, a field that code around its class sets itself, and a class that nothing uses yet.

    Quiet on: the function itself as the default; the database's `func.now()`; scripts and migrations, which run
    briefly; a JavaScript parameter or class field, which is computed each time; a schema made `partial()`; a
    parameter beside a deadline that is reported; a value named for the process, such as `startup_time`; a default
    that only documents an API.
    """
    call, role, site, name = default
    if is_tooling(call.module) or is_sample(call.module) or _OF_THE_PROCESS.search(name):
        return
    if isinstance(site, ir.Param) and (not is_left_out(repo, site) or _is_beside_deadline(site, call)):
        return
    is_unread = isinstance(site.parent, ir.Assign) and not repo.mentioning(f".{name}", call.module.language)
    is_doubtful = is_unread or (
        not isinstance(site, ir.Param) and (may_be_given(repo, site, name) or is_of_unused_class(repo, site))
    )
    result = "the time at which the process started" if role == "clock" else "the same value"
    if isinstance(site, ir.Param):
        uses, remedy = f"call {place_of(site)} twice", f"default `{name}` to None, and compute it inside"
    else:
        uses, remedy = (
            "make two records",
            "give the default as a function, or a default factory, that is called each time",
        )
    yield Finding(
        call,
        bug=f"{quoted(call)} runs once, at start-up, so the default of `{name}` never changes",
        trigger=f"{uses} without `{name}`, a day apart: both get {result}",
        remedy=remedy,
        subject=name,
        severity=Severity.LOW if is_doubtful and not is_in_full_sight(repo, call) else None,
    )


def _is_beside_deadline(param: ir.Param, call: ir.Call) -> bool:
    """`issued=now(), expires=now() + hour`: one mistake, of which the deadline is the part that hurts."""
    params = param.function.params if param.function and not _is_ahead(param) else []
    calls = (inner for each in params if _is_ahead(each) for inner in each.find(ir.Call))
    return any(each.text == call.text for each in calls)


def _is_ahead(param: ir.Param) -> bool:
    return isinstance(param.default, ir.Op) and param.default.operator == "+"
