"""The parts of a page that show some data, in JSX components and in HTML, Jinja and EJS templates."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from bughunt.concepts.state.client_queries import client_queries, refreshes_in
from bughunt.concepts.state.roles import calls_in_role
from bughunt.core.naming import words
from bughunt.core.pattern import Pattern
from bughunt.resolve.repo import Repo
from bughunt.resolve.variables import variable_of
from bughunt.snapshots.kinds import Language, suffix_of
from bughunt.syntax import ir
from bughunt.syntax.ir import Node
from bughunt.syntax.shapes import dotted, string_of

_MAX_FILES = 12
_TEMPLATES = frozenset({"html", "ejs", "jinja", "jinja2", "j2", "vue", "svelte"})
_TAG = Pattern(r"<(/?)([a-z][\w-]*)((?:[^<>]|<%.{0,200}?%>){0,1000}+)>")
_MARK = Pattern(r"""\b(id|class)\s*=\s*["']([^"']*)""")
_PRINTED = Pattern(r"(?:\{\{|<%[=-]?|\{%|\$\{)([^}%]{1,200})")
_LOOKUPS = ("querySelector", "getElementById", "$", "querySelectorAll")
_VOID_TAGS = frozenset({"br", "hr", "img", "input", "link", "meta"})
_DOM_CONTENT = frozenset({"innerHTML", "outerHTML", "textContent", "innerText"})
_PLAIN_WORDS = frozenset(
    {"for", "in", "if", "else", "endfor", "endif", "each", "of", "const", "let", "var", "function", "length", "id"}
    | {"js", "main", "panel", "list", "item", "data", "handle", "on", "set", "get", "save", "update", "submit", "add"}
    | {"click", "props", "map", "locals", "url", "text", "value", "title", "user", "csrf", "token", "form", "container"}
    | {"name", "delete", "include", "html", "ejs", "partial", "partials"}
)
_REFETCH = Pattern(r"(\w+\.)?(refetch|reload|refresh)_?(all|everything|page|data)?")
_OWN_ADDRESS = Pattern(r"""^["'`]/|location\.""")
_MAY_REFRESH = Pattern(r"invalidat|revalidat|refetch|refresh|reload|^dispatch|^(?-i:on[A-Z])|^emit$")
_SUMMARIES = frozenset(
    {"count", "counter", "total", "summary", "badge", "stat", "stats", "detail", "list", "table", "panel", "chart"}
)
_PARTIAL = Pattern(r"(^|/)_\w|partial|fragment")


class Surface(NamedTuple):
    name: str
    node: Node


def narrow_updates(repo: Repo, function: ir.Function) -> list[Node]:
    """Swaps of one element, partial templates, state setters, and invalidations of one key."""
    swaps = [
        a
        for a in function.find(ir.Assign, deep=True)
        if isinstance(a.target, ir.Member) and a.target.name in _DOM_CONTENT
    ]
    calls = [
        c
        for c in function.find(ir.Call, deep=True)
        if _is_state_setter(c) or c.name in ("html", "text", "json", "jsonify", "JsonResponse") or _partial_of(c)
    ]
    calls += [c for c in function.find(ir.Call, deep=True) if c.name == "remove" and _is_lookup(c.receiver)]
    keyed = [each.node for each in refreshes_in(repo, function) if each.key]
    return [*swaps, *keyed, *calls_in_role(repo, function, "narrow_update"), *(c for c in calls if not _is_reading(c))]


def _partial_of(call: ir.Call) -> str | None:
    """The name of the piece of a page that the call renders."""
    names = filter(None, map(string_of, call.args[:2])) if call.name.startswith("render") else ()
    return next((name for name in names if _PARTIAL.search(name)), None)


def _is_state_setter(call: ir.Call) -> bool:
    """One that stores data: a constant only opens, closes or clears something."""
    name = words(call.name)
    is_chrome = not {"loading", "error", "open", "timeout", "interval", "saving", "submitting", "show"}.isdisjoint(name)
    has_data = len(call.args) == 1 and bool(call.args[0].find(ir.Name, deep=True))
    return call.receiver is None and len(name) > 1 and name[0] == "set" and has_data and not is_chrome


def _is_reading(call: ir.Call) -> bool:
    return not call.args and not call.keywords and call.name != "remove"


def _is_lookup(node: Node | None) -> bool:
    return isinstance(node, ir.Call) and node.name in _LOOKUPS


def broad_refreshes(repo: Repo, function: ir.Function) -> list[Node]:
    """Reloads, redirects, and refetches that name nothing narrower than all of the component's data."""
    navigations = [each for each in function.find(ir.Assign, deep=True) if _loads_own_page(each)]
    everything = [each.node for each in refreshes_in(repo, function) if not each.key and not each.node.args]
    refetches = [call for call in function.find(ir.Call, deep=True) if _REFETCH.fullmatch(dotted(call.callee))]
    return [*calls_in_role(repo, function, "broad_refresh"), *navigations, *everything, *refetches]


def lost_refresh(before: Repo, old: ir.Function, repo: Repo, new: ir.Function) -> tuple[Node, tuple[str, ...]] | None:
    """The broad refresh that a function no longer makes, with its key if it was an invalidation of a whole family."""
    if broad_refreshes(repo, new):
        return None
    if removed := broad_refreshes(before, old):
        return removed[0], ()
    kept = refreshes_in(repo, new)
    lost = (each for each in refreshes_in(before, old) if each.key and not any(now.covers(each) for now in kept))
    return next(((each.node, each.key) for each in lost if any(map(each.covers, kept))), None)


def _loads_own_page(assign: ir.Assign) -> bool:
    """An address that is computed may lead to another site, as a sign-in does."""
    is_navigation = dotted(assign.target).endswith(("location", "location.href"))
    return is_navigation and assign.value is not None and bool(_OWN_ADDRESS.search(assign.value.text))


def hands_refresh_on(function: ir.Function, updates: list[Node]) -> bool:
    """Whether a helper or a callback, which is not one of the updates, may refresh the rest of the page."""
    calls = (call for call in function.find(ir.Call, deep=True) if call not in updates)
    return any(_MAY_REFRESH.search(call.name) for call in calls)


def stale_surfaces(
    repo: Repo, function: ir.Function, updates: list[Node], removed: Node, was: tuple[str, ...]
) -> list[Surface]:
    """What shows the same data as the updates do, and is touched by none of them. A refetch served no other query."""
    found = [
        *(() if dotted(removed).endswith("refetch()") else _other_queries(repo, function, was)),
        *_other_components(repo, function, updates),
        *_other_elements(repo, function),
    ]
    return list({surface.name: surface for surface in found}.values())


def _subject_words(*names: str) -> set[str]:
    return {
        word.removesuffix("s") for name in names for word in words(name) if word not in _PLAIN_WORDS and len(word) > 2
    }


def _other_queries(repo: Repo, function: ir.Function, was: tuple[str, ...]) -> Iterator[Surface]:
    """Those about the same thing, which the key that `was` refreshed covered."""
    refreshed = [each for each in refreshes_in(repo, function) if each.key]
    subject = _subject_words(*(each.key[0] for each in refreshed))
    paths = repo.mentioning("useQuery", Language.JAVASCRIPT) if subject else []
    related = [path for path in paths if any(word in repo.text(path).lower() for word in subject)]
    for module in filter(None, map(repo.module, related[:_MAX_FILES])):
        for query in client_queries(repo, module):
            nouns = [word for word in words(query.key[0]) if _subject_words(word) - _SUMMARIES]
            is_related = subject & _subject_words(*nouns[-1:]) and query.key[: len(was)] == was
            if is_related and not any(each.covers(query) for each in refreshed):
                yield Surface(f"the query `{query.label}`", query.node)


def _other_components(repo: Repo, function: ir.Function, updates: list[Node]) -> Iterator[Surface]:
    """Where a component updates only its own state, the elements beside it that are given the same data."""
    component = next(
        (f for f in (function, *function.ancestors()) if isinstance(f, ir.Function) and f.name[:1].isupper()), None
    )
    setters = [each.name for each in updates if isinstance(each, ir.Call) and _is_state_setter(each)]
    is_lifted = component is None or any(name in " ".join(p.text for p in component.params) for name in setters)
    if component is None or is_lifted or not setters:
        return
    yield from _beside_the_state(component, setters)
    subject = _subject_words(*setters)
    for element in component.find(ir.Element, deep=True):
        is_fed = any(subject & _subject_words(field.text) for field in element.fields)
        if subject and subject <= _shown_by(element) and not is_fed and not element.content:
            yield Surface(f"`<{dotted(element.tag)}>`", element)
    for module in filter(None, map(repo.module, repo.mentioning(component.name, Language.JAVASCRIPT)[:_MAX_FILES])):
        elements = module.find(ir.Element, deep=True)
        for page in {_outermost(element): None for element in elements if dotted(element.tag) == component.name}:
            for element in page.find(ir.Element, deep=True):
                is_around = any(dotted(each.tag) == component.name for each in element.find(ir.Element, deep=True))
                if element.tag and subject and subject <= _shown_by(element) and not is_around:
                    yield Surface(f"`<{dotted(element.tag)}>`", element)


def _shown_by(element: ir.Element) -> set[str]:
    """The words of the data that it is given, and of its own name if that is a count's or a list's."""
    given = [*(field.value for field in element.fields), *element.content]
    data = (each for each in given if isinstance(each, ir.Name | ir.Member))
    names = [dotted(each) for each in data if words(dotted(each))[:1] not in (("on",), ("set",), ("handle",))]
    tag = dotted(element.tag)
    return _subject_words(*names, "" if _SUMMARIES.isdisjoint(words(tag)[1:]) else tag)


def _outermost(node: Node) -> ir.Scope:
    return next((each for each in reversed([*node.ancestors()]) if isinstance(each, ir.Function)), node.scope)


def _beside_the_state(component: ir.Function, setters: list[str]) -> Iterator[Surface]:
    """The component's own elements that still show the prop from which the updated state took its first value."""
    states = (each for each in component.find(ir.Assign) if any(n.id in setters for n in each.target.find(ir.Name)))
    seeds = (variable_of(name) for state in states if state.value for name in state.value.find(ir.Name))
    for prop in filter(None, seeds):
        shown = (use for use in prop.uses if isinstance(prop.own[0].site, ir.Param) and _is_whole(use))
        for element in filter(None, (use.enclosing(ir.Element) for use in shown)):
            yield Surface(f"`<{dotted(element.tag)}>`", element)


def _is_whole(use: Node) -> bool:
    """The value or its length, not one of its other fields, which the update may have left alone."""
    return not isinstance(use.parent, ir.Member) or use.parent.name in ("length", "filter", "map", "reduce")


def _other_elements(repo: Repo, function: ir.Function) -> Iterator[Surface]:
    """Where code swaps elements of a template, the other marked elements that print the same variables."""
    selectors = [call.args[0] for call in function.find(ir.Call, deep=True) if _is_lookup(call) and call.args]
    targets = {text.lstrip("#.") for text in map(string_of, selectors) if text}
    rows = tuple(filter(None, map(_row_prefix, selectors)))
    partials = set(filter(None, map(_partial_of, function.find(ir.Call, deep=True))))
    paths = {
        path: None
        for target in sorted({*targets, *partials, *(each.rstrip("-_") for each in rows)})
        for path in repo.mentioning(target, Language.JAVASCRIPT)
    }
    for module in filter(None, map(repo.module, list(paths)[:_MAX_FILES])):
        if suffix_of(module.path) not in _TEMPLATES and not module.holds(b"html`"):
            continue
        text = module.source.decode("latin-1")  # One character a byte, so offsets are the module's.
        regions = list(_marked_regions(text))
        swapped = [(start, end) for marks, start, end in regions if targets.intersection(marks)]
        swapped += [(start, end) for _, start, end in regions if any(each in text[start:end] for each in partials)][:1]
        swapped += _lists_of(regions, rows)
        subject = _subject_words(*(name for start, end in swapped for name in _PRINTED.regex.findall(text, start, end)))
        for marks, start, end in regions:
            is_apart = all(end <= low or high <= start for low, high in swapped)
            if is_apart and subject & _subject_words(*_PRINTED.regex.findall(text, start, end)):
                swapped.append((start, end))
                yield Surface(f"`{marks[0]}`", module.spot(start, end))


def _row_prefix(selector: Node) -> str | None:
    """The `row-` of `#row-${id}`."""
    parts = selector.parts if isinstance(selector, ir.Template) else selector.children()
    first = parts[0] if len(parts) > 1 else None
    return (first if isinstance(first, str) else string_of(first) or "").lstrip("#.")


def _lists_of(regions: list[tuple[list[str], int, int]], rows: tuple[str, ...]) -> list[tuple[int, int]]:
    """The marked element around a row, where the loop names the data; or else the row itself."""
    found = [(start, end) for marks, start, end in regions if any(mark.startswith(rows) for mark in marks)]
    around = [(start, end) for low, high in found[:1] for _, start, end in regions if start < low and high < end]
    return (around or found)[:1]


def _marked_regions(text: str) -> Iterator[tuple[list[str], int, int]]:
    """Each element that has an id or a class, innermost first."""
    opened: list[tuple[str, list[str], int]] = []
    for tag in _TAG.regex.finditer(text):
        if not tag[1] and tag[2] not in _VOID_TAGS:
            marks = sorted(_MARK.regex.findall(tag[3]), key=lambda mark: mark[0] != "id")
            opened.append((tag[2], [name for _, names in marks for name in names.split()], tag.start()))
        elif tag[1] and opened and opened[-1][0] == tag[2]:
            _, names, start = opened.pop()
            if names:
                yield names, start, tag.end()
