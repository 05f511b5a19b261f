"""Events, rooms and connections between a server and its clients."""

from bughunt.api import Seam, SeamProfile
from bughunt.api.sockets import connections, emits, listeners, socket_peers

PROFILE = SeamProfile(
    Seam.SOCKETS,
    contains={"socket emits": emits, "socket listeners": listeners, "connection handlers": connections},
    dependents=socket_peers,
)
