"""A grown project has its own tests, backups and places for things, which a plan need not spell out."""

from __future__ import annotations

from bughunt.core.vocabulary import Severity
from bughunt.planning.checks.files import MISSING_FILE
from bughunt.planning.checks.tests import NO_TESTS, VAGUE_TEST, has_any_check
from bughunt.planning.concern import Axis, Concern
from bughunt.planning.survey import Survey

_OF_SHIPPING = (Axis.ROLLBACK, Axis.TESTS, Axis.DEPENDENCIES, Axis.CONCURRENCY, Axis.OBSERVABILITY, Axis.CAPACITY)


def leaves_shipping_to_routine(survey: Survey, concern: Concern) -> bool:
    """A long plan that never speaks of production says how to build a change, and not how to run it.

    No routine brings back data that is destroyed.
    """
    is_about_building = not (survey.is_small_project or survey.is_brief or survey.plan.speaks_of_production)
    return is_about_building and concern.axis in _OF_SHIPPING and concern.severity < Severity.CRITICAL


def needs_proof(survey: Survey, concern: Concern, *, sees_all_work: bool) -> bool:
    """Whether what its check could not rule out counts even in a brief plan."""
    plan = survey.plan
    if concern.check == NO_TESTS.name and not survey.has_short_files and has_any_check(survey, plan.general):
        return True  # A long file checks all its brief phases in a section of its own.
    if survey.is_small_project:
        return False
    if concern.check == NO_TESTS.name:
        return not (plan.speaks_of_production or _mostly_checks(survey))
    if concern.check == MISSING_FILE.name and not concern.is_slip:
        return concern.subject.endswith(".md") or ("/" not in concern.subject and not sees_all_work)
    return concern.check == VAGUE_TEST.name


def _mostly_checks(survey: Survey) -> bool:
    """So that a phase without a check stands out."""
    checks = [has_any_check(survey, each) for each in survey.plan.phases]
    return any(checks) and (checks.count(False) <= 1 or checks.count(True) > checks.count(False))
