"""Socket events, rooms and connections."""

from bughunt.concepts.handles import LISTENS, Handle, handle_of, handler_of
from bughunt.concepts.sockets.events import (
    CLIENT,
    SERVER,
    Emit,
    Join,
    Listener,
    emits,
    is_reserved,
    joins,
    listeners,
    payload_params,
    room_choices,
    side_of,
)
