from collections.abc import Iterator

from bughunt.api import Finding, Pattern, Repo, Seam, Severity, callee_of, ir, place_of, rule, variable_named
from bughunt.api.queries import Query, is_other_language, queries, without_noise

_PYTHON_HOLE = Pattern(r"(?<![{$#])\{([a-z_]\w*)(?:\.\w+)*\}")
_JAVASCRIPT_HOLE = Pattern(r"\$\{([a-z_]\w*)(?:\.\w+)*\}")
_FILLS = Pattern(r"\bformat\w*\(|\brender|\btemplate")
_SENDERS = ("execute", "executemany", "query", "fetch", "fetchone", "fetchall", "fetchrow", "fetchval")


@rule(seam=Seam.SQL, severity=Severity.HIGH, on=queries)
def unfilled_sql_template(query: Query, repo: Repo) -> Iterator[Finding]:
    """SQL is written with a template's holes, in a string that does not fill them.

    Why it breaks: with no `f` before the string, or with quotes in place of backticks, the braces reach the database,
    which rejects the statement.

    Fires on: `{name}` in a plain Python string, or `${name}` in a quoted JavaScript one, that is sent as it stands,
    where `name` is a variable in scope.

    Quiet on: braces in SQL's own strings and comments, a call that is also given values, by which it may fill them, a
    helper that formats its text, and other query languages.
    """
    call, text = query.node, query.sql_node
    if not isinstance(text, ir.Literal) or text.parent is not call or "{" not in text.text or call.name not in _SENDERS:
        return
    hole = (_PYTHON_HOLE if call.is_python else _JAVASCRIPT_HOLE).search(without_noise(str(text.value)))
    if hole is None or hole[0] not in text.text or "{{" in text.text or not variable_named(hole[1], call):
        return
    is_positional = all(isinstance(each, ir.List) and hole[1] not in each.text for each in query.params)
    helper = callee_of(repo, call)
    if not is_positional or (helper and _FILLS.search(helper.text)) or is_other_language(repo, query):
        return
    fix = "put `f` before the string" if call.is_python else "write the string in backticks"
    yield Finding(
        text,
        bug=f"`{hole[0]}` is sent to the database as it is written",
        trigger=f"any run of {place_of(call)} that gets here: the database rejects the braces",
        remedy=f"if `{hole[0]}` is a value, bind it; if it is a piece of SQL, {fix}",
        subject=hole[0],
    )
