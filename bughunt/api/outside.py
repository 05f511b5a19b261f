"""HTTP requests and other calls that wait on another machine."""

from bughunt.concepts.outside.backing import goes_to_backing_service
from bughunt.concepts.outside.calls import OutsideCall, outside_call, outside_calls, start_of
from bughunt.concepts.outside.timeouts import (
    ends_slow_job,
    follows_another_wait,
    lacks_timeout,
    mostly_sets_no_limit,
    seconds_allowed,
)
from bughunt.facts.addresses import chooser_of
from bughunt.facts.entry_points import has_no_callers, serves_requests
from bughunt.facts.stalls import is_stall_harmful
from bughunt.facts.waiters import waiter_of
