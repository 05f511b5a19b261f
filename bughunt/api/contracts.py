"""Uses of the project's own functions, classes and modules that ask for what they do not offer."""

from bughunt.concepts.scripts import is_sample
from bughunt.facts.contracts.absent import Absence, absent_imports, absent_members
from bughunt.facts.contracts.decorators import is_property, keeps_parameters
from bughunt.facts.contracts.dependents import broken_users
from bughunt.facts.contracts.expected import is_expected
from bughunt.facts.contracts.invocations import failure_of
from bughunt.facts.contracts.rating import rating_of_failure
from bughunt.facts.contracts.results import misshapen_result
from bughunt.facts.contracts.signatures import Arguments, misfit_of, slots_of
from bughunt.facts.contracts.swaps import Swap, swap_in
from bughunt.facts.contracts.targets import Target, holds_for_all, likely_target
from bughunt.facts.liveness.dead import is_left_over
from bughunt.resolve.manifests import is_compiled_by_babel
