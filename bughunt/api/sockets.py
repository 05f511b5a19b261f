"""Socket events, rooms and connections."""

from bughunt.concepts.handles import LISTENS, Handle, handle_of
from bughunt.concepts.sockets.broadcasts import broadcasts
from bughunt.concepts.sockets.connections import Connection, Subscriber, connections, hand_made_joins, subscribers
from bughunt.concepts.sockets.effects import effect_around, is_in_view, only_sets_state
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
from bughunt.concepts.sockets.rooms import BARE_ID, UNKNOWN, can_match, room_names
from bughunt.facts.sockets.chosen_rooms import choice_of
from bughunt.facts.sockets.links import (
    FEW_EVENTS,
    all_traffic,
    emits_of,
    far_side,
    files_quoting,
    is_unknown_to,
    joined_rooms,
    listeners_for,
    may_be_joined,
    socket_peers,
)
from bughunt.facts.sockets.rejoins import LostJoin, lost_joins
