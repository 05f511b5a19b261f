"""HTTP requests and other calls that wait on another machine."""

from bughunt.concepts.outside.backing import goes_to_backing_service
from bughunt.concepts.outside.calls import OutsideCall, host_of, outside_call, outside_calls
from bughunt.concepts.outside.timeouts import follows_another_wait, lacks_timeout, mostly_sets_no_limit, sets_limits
from bughunt.facts.entry_points import has_no_callers, serves_requests
from bughunt.facts.waiters import is_cut_short, waiter_of
