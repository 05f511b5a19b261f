"""Requests that reach data or actions which their caller has no right to."""

from bughunt.api import Pattern, Seam, SeamProfile
from bughunt.api.routes import all_routes, check_calls, identity_headers, mountings_in, route_files_of

PROFILE = SeamProfile(
    Seam.AUTH,
    contains={
        "routes": all_routes,
        "mounted routers": mountings_in,
        "permission checks": check_calls,
        "identity headers": identity_headers,
    },
    path_hint=Pattern(r"auth[nz]?\b|authenticat|authori[sz]|permission|polic(y|ies)|middleware|guard"),
    dependents=route_files_of,
    is_local=True,
    habit=Pattern(
        r"auth|login|permission|admin|guard|protect|polic|access|role|owner|current_?user|\.user\b|session|csrf"
    ),
)
