"""All that a rule may import: the basics here, and one submodule per subject, such as `bughunt.api.queries`."""

from bughunt.api.declarations import Finding, Rule, SeamProfile, rule
from bughunt.concepts.forms import is_overwritten, tries_around
from bughunt.concepts.iterations import Iteration, iterations
from bughunt.core.naming import counted, did_you_mean, words
from bughunt.core.pattern import Pattern
from bughunt.core.vocabulary import Seam, Severity
from bughunt.facts.callers import callers_of, mentions_in, references_to
from bughunt.facts.emptiness import Emptiness, possibly_empty
from bughunt.facts.summaries import Effect, effects_in, effects_of
from bughunt.resolve.calls import (
    arguments_by_param,
    callee_of,
    explicit_params,
    imported_packages,
    libraries,
    model_of,
    uses_library,
)
from bughunt.resolve.constants import Options, call_options, constant_of, options_of
from bughunt.resolve.dataflow import depends_on_site, inputs_of, source_of
from bughunt.resolve.finders import found_at
from bughunt.resolve.manifests import version_of
from bughunt.resolve.mutation import GROWS, mutation_through
from bughunt.resolve.repo import Repo, memoised
from bughunt.resolve.strings import Text, text_of
from bughunt.resolve.values import External, Instance, bindings_of, definition_of, lineage, origin_of, resolve
from bughunt.resolve.variables import Binding, Variable, reaching, variable_named, variable_of
from bughunt.snapshots.kinds import MIGRATION_PATH, Language
from bughunt.syntax import ir
from bughunt.syntax.flow import (
    Condition,
    always_before,
    always_exits,
    can_follow,
    conditions_at,
    implied_by,
    is_endless,
)
from bughunt.syntax.reach import catches_everything, reach_after
from bughunt.syntax.shapes import (
    dotted,
    is_discarded,
    is_null,
    next_call,
    place_of,
    quoted,
    root_of,
    string_of,
    symbol_of,
    unawaited,
    user_of,
)
