"""HTTP requests and other calls that wait on another machine."""

from bughunt.concepts.outside.calls import OutsideCall, outside_call, outside_calls
from bughunt.concepts.outside.timeouts import lacks_timeout, seconds_allowed
from bughunt.facts.entry_points import serves_requests
from bughunt.facts.liveness.dead import has_no_callers
from bughunt.facts.stalls import is_stall_harmful
from bughunt.facts.waiters import waiter_of
