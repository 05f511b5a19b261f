"""Child processes and task queues, and the JSON that crosses to them."""

from bughunt.concepts.handles import LISTENS, Handle, field_mentions, handle_of, handler_of
from bughunt.concepts.processes.spawns import Spawn, piped_streams, shell_text_of, spawn_of, spawns
