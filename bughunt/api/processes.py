"""Child processes and task queues, and the JSON that crosses to them."""

from bughunt.concepts.handles import Handle, field_mentions, handle_of, handler_of
from bughunt.concepts.payloads.codec import Encoding, encodings, json_role
from bughunt.concepts.payloads.shapes import Read, forms_of, json_type_of, keys_read, keys_written, type_needed_by
from bughunt.concepts.processes.buffers import Buffer, buffer_groups
from bughunt.concepts.processes.channels import (
    STDERR,
    STDOUT,
    Output,
    feeders_of,
    log_streams,
    outputs_of,
    picks_lines,
    reads_to_the_end,
    received_by_child,
    received_by_host,
    redirects_output,
    streams_of,
)
from bughunt.concepts.processes.shell import shell_parts
from bughunt.concepts.processes.spawns import (
    Spawn,
    has_varying_arguments,
    piped_streams,
    spawn_of,
    spawns,
    spawns_and_threads,
)
from bughunt.concepts.processes.tasks import (
    Enqueue,
    enqueue_of,
    enqueues,
    is_json_job,
    task_decorator,
    task_of,
    task_params,
)
from bughunt.concepts.scripts import is_tooling
from bughunt.facts.processes.dependents import other_sides
from bughunt.facts.processes.exit_status import status_ignored_at
from bughunt.facts.processes.links import Exchange, exchanges, hosts_of, is_child_program, script_of
from bughunt.facts.processes.positions import crossed_arguments
from bughunt.facts.processes.serving import is_awaited_by_user, served_by
from bughunt.facts.processes.uncarried import ROW, uncarried_in
