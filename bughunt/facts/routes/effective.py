"""A route's guards, from all the places that can give it one."""

from __future__ import annotations

from collections.abc import Iterable
from itertools import takewhile

from bughunt.concepts.routes.caller import caller_in
from bughunt.concepts.routes.csrf import csrf_exemption
from bughunt.concepts.routes.declared import applied_name, entries
from bughunt.concepts.routes.guard import Guard
from bughunt.concepts.routes.guard_names import Level
from bughunt.concepts.routes.guards import guards_in
from bughunt.concepts.routes.inert import ignored_decorators, late_mixins, misspelt_fields
from bughunt.concepts.routes.middleware import used_before
from bughunt.concepts.routes.route import Route
from bughunt.concepts.routes.wrappers import field_guards, wrapper_guards
from bughunt.core.naming import words
from bughunt.core.pattern import Pattern
from bughunt.facts.routes.changes import changes_in
from bughunt.facts.routes.inherited import router_guards
from bughunt.facts.routes.mounts import mount_of
from bughunt.resolve.calls import explicit_params
from bughunt.resolve.repo import Repo, memoised
from bughunt.resolve.values import definition_of, member_bindings
from bughunt.syntax import ir
from bughunt.syntax.shapes import dotted

_OPEN_BY_DESIGN = Pattern(
    r"\b(log ?(in|out|on)|sign ?(in|up|out)|register|registration|(forgot|reset|recover) password"
    r"|password ?(reset|recover\w*|policy)"
    r"|forgot|setup|invite request$|request (invite|access|demo)|waitlist|^(api )?newsletter$"
    r"|health\w*|ping$|ready\w*|livez?|liveness|version$|metrics$|^status$|webhooks?|hooks?|cron|callback|oauth\d?|oidc"
    r"|saml|sso|public|^auth (github|gitlab|google|azure|apple|facebook)"
    r"|verify|confirm email|activate account|(un)?subscribe|(with|by|submit|get) token|well known|robots|favicon"
    r"|sitemap"
    r"|manifest|openapi|swagger|^docs$|static"
    r"|^(home|about|contact|pricing|terms|privacy|landing|index|root|token|refresh|authenticate|authorize|auth"
    r"|auth config"
    r"|(dis)?connect)$|refresh token|token refresh|accept invit\w+|status page$)\b"
)
_SECRET_IN_PATH = Pattern(r"[:<{\[]\w*(token|secret|signature|_key)(?!_?id)")
_ID_IN_PATH = Pattern(r"[:<{\[]\w*(id|pk)\b")
_VERIFIES_SENDER = Pattern(
    r"signature|hmac|construct_?event|compare_digest|timingSafeEqual|captcha|verify\w*(request|webhook)"
)
_HARMLESS = Pattern(
    r"async|wrap|catch|json|body|pars|upload|multer|limit|cache|cors|valid|method|csrf|atomic|transaction|trace|api"
    r"|http|db|session|require_(get|post|safe)|^(doc|expect|response|marshal\w*|extend_schema|throttle_classes)$"
)
_SIGN_IN_FILE = Pattern(r"(^|/)(auth|authentication|login|public|health|webhooks?)(/index)?(\.\w+)+$")
_ADMIN_AREA = Pattern(r"(?<![a-z])admin")
_TOKEN = Pattern(r"bearer|jwt|(?<!csrf)(?<!csrf_)token|api.?key|authorization\W|oauth|basic.?auth")
_CLASS_SUFFIX = Pattern(r"(Rest|API)?(Servlet|Resource|View|Handler|Controller)$")
_COOKIE = Pattern(r"cookie|\.session\b(?!\.(query|add|commit|execute|scalar))")
_HEADER = Pattern(r"header|authorization|token")
_READS_MARKS = Pattern(r"(Roles?|Permissions?)Guard")
_PASSES_EARLY = Pattern(r"if \(!\w*(role|permission|required)[^;{]*[\s{]+return true")
_SAYS_PUBLIC = Pattern(
    r"\b((intentionally|deliberately) (public|open|unauth)|public (endpoint|route|by design)"
    r"|available without (a )?(login|auth)|no (auth\w*|login) (is )?(needed|required)"
    r"|not require (auth\w*|(a )?login))"
)


def strongest(guards: Iterable[Guard]) -> Level:
    return max((guard.level for guard in guards), default=Level.PUBLIC)


@memoised
def own_guards(repo: Repo, route: Route) -> list[Guard]:
    """Those in plain sight: on the route, on its router or class, and in its body."""
    ignored = ignored_decorators(repo, route)
    wrapping = [guard for each in route.wrappers if each not in ignored for guard in wrapper_guards(repo, each)]
    body = [
        guard
        for guard in guards_in(repo, route.handler, 0)
        if route.method != "CONNECT" or guard.node.scope is route.handler
    ]
    found = [*router_guards(repo, route), *wrapping, *body]
    return _without_idle_readers(repo, found) if route.framework == "nestjs" else found


def _without_idle_readers(repo: Repo, guards: list[Guard]) -> list[Guard]:
    """NestJS's `RolesGuard` enforces what a decorator such as `@Roles` asks for. With none, it admits everyone."""
    readers = [each for each in guards if _READS_MARKS.fullmatch(each.name) and _admits_the_unmarked(repo, each)]
    others = [each for each in guards if each not in readers]
    return guards if strongest(others) >= Level.PERMISSION else others


def _admits_the_unmarked(repo: Repo, guard: Guard) -> bool:
    definition = definition_of(repo, guard.node)
    return not isinstance(definition, ir.Class) or bool(_PASSES_EARLY.search(definition.text))


def unmounted_guards(repo: Repo, route: Route) -> list[Guard]:
    """Its own, and those of the helpers that it calls."""
    return [*own_guards(repo, route), *guards_in(repo, route.handler, 2)]


@memoised
def guards_of(repo: Repo, route: Route) -> list[Guard]:
    """Every guard, with those of mounts in other files and of the helpers that it calls. Ask only about a suspect."""
    found = [*mount_of(repo, route).guards, *unmounted_guards(repo, route)]
    return list({guard.node: guard for guard in found}.values())


def guards_in_force(repo: Repo, route: Route) -> list[Guard]:
    """Without the login or default permission that a public marker on the route sets aside."""
    guards = [guard for guard in guards_of(repo, route) if guard.level]
    if route.framework not in ("django", "nestjs"):
        return guards
    declared = [guard for each in route.wrappers for guard in wrapper_guards(repo, each)]
    if not any(guard.level is Level.PUBLIC for guard in declared):
        return guards
    own = {guard.node for guard in declared}
    return [guard for guard in guards if guard.node in own or is_in_body(route, guard) or guard.level > Level.LOGIN]


@memoised
def is_open_by_design(repo: Repo, route: Route) -> bool:
    """Marked public, or open by its nature."""
    is_marked = any(guard.level is Level.PUBLIC for guard in own_guards(repo, route))
    return (is_marked and not _is_public_by_default(repo, route)) or is_open_by_nature(repo, route)


def is_open_by_nature(repo: Repo, route: Route) -> bool:
    """Named like a login, health check or webhook, said to be public, or authenticated by a secret or a signature."""
    guards, handler = own_guards(repo, route), route.handler
    if _SAYS_PUBLIC.search(" ".join([_comment_above(route), *(each.text for each in (*handler.decorators, handler))])):
        return True
    owner = route.router if isinstance(route.router, ir.Class) else None
    bases = (
        [applied_name(base) for base in owner.bases if not wrapper_guards(repo, base)] if owner and not guards else []
    )
    classes = [owner.name, *bases] if owner else []
    names = [route.path or "", *(_CLASS_SUFFIX.regex.sub("", name) for name in classes)]
    is_telling = route.method != "CONNECT" and not (route.is_write and handler.name == "index")
    names += [handler.name] if handler.is_python and is_telling else []
    phrases = [" ".join(words(name)) for name in names]
    if any(map(_OPEN_BY_DESIGN.search, phrases)) and not _manages_object(route) and not _joins_a_feed(route):
        return True
    is_front_page = route.path == "/" and route.is_read and route.router is not None and dotted(route.router) == "app"
    is_callback = csrf_exemption(route) is not None and caller_in(repo, handler.body) is None
    if not guards and (is_front_page or is_callback or _SIGN_IN_FILE.search(handler.module.path)):
        return True
    secrets = " ".join([route.path or "", *(f":{param.name}" for param in route.client_params if not guards)])
    return bool(_SECRET_IN_PATH.search(secrets) or _VERIFIES_SENDER.search(handler.text))


def proves_sender(repo: Repo, route: Route, guard: Guard) -> bool:
    """Whether it is the test of a password or a signature that a public route exists to make."""
    text = guard.node.text if guard.is_inline else ""
    return bool("password" in text.lower() or _VERIFIES_SENDER.search(text)) and is_open_by_nature(repo, route)


def _manages_object(route: Route) -> bool:
    """`DELETE /webhooks/:id` receives no webhook."""
    names = " ".join([route.path or "", *(f":{param.name}" for param in route.client_params)])
    return route.method in ("PUT", "PATCH", "DELETE") and bool(_ID_IN_PATH.search(names))


def _joins_a_feed(route: Route) -> bool:
    """On a socket, `subscribe` is no sign-up for a newsletter."""
    return route.method == "EVENT" and words(route.name)[:1] == ("subscribe",)


def _comment_above(route: Route) -> str:
    module = route.node.module
    first = min(each.line for each in (route.node, *route.handler.decorators) if each.module is module)
    lines = (module.line_text(line).strip() for line in range(first - 1, 0, -1))
    return " ".join(takewhile(lambda line: line.startswith(("#", "//", "/*", "*")), lines))


@memoised
def unread_wrappers(repo: Repo, route: Route) -> set[str]:
    """Middleware, decorators and dependencies that are neither known guards nor harmless: any may be a guard."""
    inline = (each for each in route.wrappers if isinstance(each, ir.Function) and not wrapper_guards(repo, each))
    unread = {" ".join(each.text.split()) for each in inline}
    for wrapper in (each for each in route.wrappers if isinstance(each, ir.Name | ir.Member | ir.Call)):
        source: ir.Node = wrapper
        if isinstance(wrapper, ir.Call):
            source = wrapper.args[0] if wrapper.name == "Depends" and wrapper.args else wrapper.callee
        name = applied_name(source)
        if wrapper is csrf_exemption(route):
            continue
        if not wrapper_guards(repo, wrapper) and not (_HARMLESS.search(name) and not _may_refuse(repo, source)):
            unread.add(name)
    aliases = (param.annotation for param in route.handler.params if route.framework == "fastapi")
    return unread | {each.name for each in aliases if each and _is_dependency(repo, each)}


def _may_refuse(repo: Repo, wrapper: ir.Node) -> bool:
    """Whether a wrapper of the repository's looks something up, or reads the caller, and branches."""
    definition = definition_of(repo, wrapper)
    if not isinstance(definition, ir.Function) or not definition.find(ir.If, deep=True):
        return False
    return bool(definition.find(ir.Await, deep=True) or caller_in(repo, definition.body))


def _is_dependency(repo: Repo, annotation: ir.TypeRef) -> bool:
    """Whether the type is an alias of `Annotated[…, Depends(…)]` that is not known as a guard."""
    if not annotation.name[:1].isupper() or _HARMLESS.search(annotation.name):
        return False
    bindings = member_bindings(repo, annotation.module, annotation.name)
    sources = (definition_of(repo, each.target) for each in bindings)
    return any(each.text.startswith("Annotated[") for each in sources)


def is_in_admin_area(route: Route) -> bool:
    router = dotted(route.router) if route.router else ""
    return bool(_ADMIN_AREA.search(f"{route.node.module.path} {route.path or ''} {router}"))


def uses_tokens(repo: Repo, route: Route) -> bool:
    """Whether the caller is known by a token, which no browser attaches by itself as it does a cookie."""
    wrappers = [each for each in route.wrappers if not each.contains(route.handler)]
    if route.router and not route.handler.is_python:
        used = used_before(repo, route.router, route.node, route.path or "")
        wrappers += [each for each in used if not _COOKIE.search(each.text)]
    guards = [guard.node.callee if isinstance(guard.node, ir.Call) else guard.node for guard in own_guards(repo, route)]
    definitions = [each for guard in guards if isinstance(each := definition_of(repo, guard), ir.Function)]
    by_cookie = [each for each in definitions if _COOKIE.search(each.text)]
    return any(
        _TOKEN.search(each.text) for each in (route.handler, *wrappers, *guards, *definitions) if each not in by_cookie
    )


def trusts_cookie(repo: Repo, route: Route) -> bool:
    """Whether a request that a browser sends by itself gets as far as the handler, as its user's."""
    own_checks = {name for _, name in entries(repo, route.handler.module.language, "checks_csrf_itself")}
    if own_checks.intersection(map(applied_name, (route.node, *route.wrappers))) or uses_tokens(repo, route):
        return False
    if isinstance(route.router, ir.Class) and own_checks.intersection(map(applied_name, route.router.bases)):
        return False
    guards = (guard.node.callee if isinstance(guard.node, ir.Call) else guard.node for guard in guards_of(repo, route))
    definitions = [each for guard in guards if isinstance(each := definition_of(repo, guard), ir.Function)]
    return not any(_HEADER.search(each.text) and not _COOKIE.search(each.text) for each in definitions)


def unreached_guards(repo: Repo, route: Route) -> list[Guard]:
    """Those that look attached and never run, such as one above a Python route's decorator or after the handler."""
    handler, node = route.handler, route.node
    outside, found = ignored_decorators(repo, route), []
    if isinstance(route.router, ir.Class):
        outside += late_mixins(repo, route.router)
        found = [guard for each in misspelt_fields(repo, route.router) for guard in field_guards(repo, *each)]
    elif handler.is_python and route.router and not route.is_found_by_name:
        outside = [each for each in handler.decorators if each.start < node.start and not _only_marks(repo, each)]
    found += [guard for each in (*outside, *route.trailing) for guard in wrapper_guards(repo, each)]
    return [guard for guard in found if guard.level]


def _only_marks(repo: Repo, decorator: ir.Node) -> bool:
    """Whether it gives back the very function that it is given, and so works in any position."""
    definition = definition_of(repo, decorator.callee if isinstance(decorator, ir.Call) else decorator)
    functions = [definition, *definition.find(ir.Function, deep=True)] if isinstance(definition, ir.Function) else []
    return any(
        isinstance(answer.value, ir.Name) and answer.value.id == each.params[-1].name
        for each in functions
        if len(explicit_params(each)) == 1
        for answer in each.body.statements[-1:]
        if isinstance(answer, ir.Return)
    )


def is_in_body(route: Route, guard: Guard) -> bool:
    return guard.node.module is route.handler.module and route.handler.body.contains(guard.node)


def _is_public_by_default(repo: Repo, route: Route) -> bool:
    """`publicProcedure` is what a procedure is until someone guards it: on an update or delete, it states no design."""
    if route.framework != "trpc" or not route.is_write or _TOKEN.search(route.handler.text):
        return False
    return any(change.kind in ("update", "delete") for change in changes_in(repo, route.handler))
