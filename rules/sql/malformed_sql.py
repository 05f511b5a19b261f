import re
from collections.abc import Iterator

from bughunt.api import Finding, Pattern, Repo, Seam, Severity, rule
from bughunt.api.queries import HOLE, levels
from bughunt.api.sql import Statement, sql_statements

_QUOTED_NAME = Pattern(r"\"[^\"]*\"|`[^`]*`|(?s:(\$\w*\$).*?\1)|(?<=[.$:@])\w+|\(\w+\)s")
_TWO_WHERES = Pattern(r"\bwhere\b(?:(?!select\b|conflict\b|update\b|\x01)[\s\S])*\bwhere\b")
_LATE_CLAUSE = Pattern(
    r"\b(?:(?:order|group)\s+by\b(?=[^\x01;]*\bwhere\b)|limit\s+\S+\s+(?:where|order\s+by|group\s+by)\b)"
)
_ANOTHER_QUERY = Pattern(r"\b(?:union|except|intersect|conflict|duplicate)\b|\bselect\b[\s\S]*\bselect\b")
_SLIPS = (
    (Pattern(r"\bset\s+\w+\s*=\s*(?:\d+|' *'|\?|%s|[$:]n+)\s+and\s+\w+\s*="), "AND between two assignments"),
    (Pattern(r"(?:(?<![\w)?])[\w)?]++\s*+)?,\s*+(?:(?:from|where|order\s+by|group\s+by)\b|[,)])"), "a stray comma"),
    (Pattern(r"\b(?:where|and|or)\s+(?!not\b)[a-z_][\w.]*\s+\?(?=\s*(?:\)|$|and\b|or\b))"), "a missing operator"),
    (
        Pattern(
            r"\b(?:where|and|or)\s+(?:and|or|where|order\s+by|group\s+by)\b|\b(?:where|and|or)\s*\)|\(\s*(?:and|or)\s"
        ),
        "a missing condition",
    ),
    (
        Pattern(r"\b[a-z_0-9]*[a-z](?:FROM|WHERE|VALUES|ORDER BY|GROUP BY|JOIN|LIMIT|SET|AND)\s", re.NOFLAG),
        "a missing space",
    ),
)


@rule(seam=Seam.SQL, severity=Severity.HIGH, on=sql_statements)
def malformed_sql(statement: Statement, repo: Repo) -> Iterator[Finding]:
    """SQL has a slip that no database accepts.

    Why it breaks: the statement is rejected every time it runs.

    Fires on: a comma before FROM, WHERE or a closing parenthesis; AND or OR with nothing on one side; a second WHERE;
    clauses out of order; AND between the assignments of a SET; a column and a `?` with no operator; parentheses that
    do not pair; and two string pieces joined with no space before a keyword.

    Quiet on: SQL that bughunt merely cannot parse, and strings that are built differently on different paths.
    """
    if not statement.is_certain or "{" in statement.text:
        return
    text = _QUOTED_NAME.regex.sub(lambda name: "n" * len(name[0]), statement.text)
    found = [(match.span(), fault) for pattern, fault in _SLIPS if (match := pattern.search(text))]
    if HOLE not in text and text.count("(") != text.count(")") and "\\" not in statement.script:
        found.append(((0, len(text.split()[0])), "parentheses that do not pair"))
    elif any(_TWO_WHERES.search(level) for level in levels(text)):
        found.append(((start := text.lower().rindex("where"), start + 5), "a second WHERE"))
    elif any(_LATE_CLAUSE.search(level) and not _ANOTHER_QUERY.search(level) for level in levels(text)):
        found += [(late.span(), "its clauses out of order")] if (late := _LATE_CLAUSE.search(text)) else []
    for (start, end), fault in found[:1]:
        near = " ".join(text[start:end].split())
        yield Finding(
            statement.between(start, end),
            bug=f"the SQL has {fault}, at `{near}`",
            trigger=f"any run of {statement.label}: the database rejects it",
            remedy=f"correct the SQL at `{near}`",
            subject=statement.subject(fault),
            related=[(statement.query.node, "sent here")] if statement.query else [],
        )
