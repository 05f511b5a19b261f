"""What an investigation reports. Its JSON form is a stored format: add fields with defaults, and change none."""

from __future__ import annotations

from enum import StrEnum
from typing import Annotated, Literal

from msgspec import Meta, Struct

from bughunt.snapshots.kinds import is_test

VERSION = 1
UNCOMMITTED = "uncommitted"
"""Stands for a commit id where the change is still in the work tree."""
Commit = Annotated[str, Meta(pattern=r"^([0-9a-f]{40}|[0-9a-f]{64}|uncommitted)$")]


class Confidence(StrEnum):
    """Surest first."""

    CONFIRMED = "Confirmed"
    HIGH = "High"
    MEDIUM = "Medium"
    LOW = "Low"


class Decision(StrEnum):
    PROCEED = "Proceed"
    WITH_CONDITIONS = "ProceedWithConditions"
    REVISE = "Revise"
    BLOCK = "Block"


class Recurs(StrEnum):
    ALWAYS = "Always"
    INTERMITTENT = "Intermittent"
    ENVIRONMENT = "Env-specific"
    DATA = "Data-specific"
    TIMING = "Timing"
    NEVER = "Cannot reproduce"
    NOT_TRIED = "Not attempted"


class Claim(Struct, frozen=True):
    text: str
    source: str
    """A path, a log line, a test, a run or a commit."""


class Problem(Struct):
    summary: str
    expected: str | None = None
    source: str | None = None
    test: str | None = None
    test_file: str | None = None
    test_title: str | None = None
    path: str | None = None
    line: int = 0


class GeneratedTest(Struct):
    path: str
    text: str


class Repro(Struct):
    classification: Recurs
    command: str | None = None
    runs: int = 0
    reproduced: int = 0
    observations: list[str] = []
    minimal_command: str | None = None
    generated_test: GeneratedTest | None = None


class Hunk(Struct, frozen=True):
    """Lines are those of the guilty commit. `old_line` and `removed` give the lines that its parent lost."""

    path: str
    line: int
    end_line: int
    old_line: int
    removed: int
    function: str
    diff: str

    def __str__(self) -> str:
        return f"{self.path}:{self.line}" + (f"-{self.end_line}" if self.end_line > self.line else "")


class GuiltyChange(Struct):
    commit: Commit
    parent: Commit
    subject: str
    hunks: list[Hunk]
    total_hunks: int
    is_minimal: bool
    undoing_passes: bool | None = None
    """Whether the command passes in today's tree with the hunks undone; None if they no longer apply."""

    @property
    def is_in_tests(self) -> bool:
        """Then either a test is wrong, or it has brought an older fault to light."""
        return bool(self.hunks) and all(is_test(hunk.path) for hunk in self.hunks)

    @property
    def name(self) -> str:
        return "the uncommitted work" if self.commit == UNCOMMITTED else f"commit {self.commit[:10]}"


class Bisection(Struct):
    good: str
    runs: int
    guilty: GuiltyChange | None = None
    candidates: list[str] = []
    """The commits that are left when some could not be tested."""
    observations: list[str] = []
    obstacle: str | None = None
    """What must be put right before a commit can be named."""


class Evidence(Struct):
    facts: list[Claim]
    assumptions: list[Claim]
    leaks: list[Claim]


class Fault(Struct):
    """A rule's finding, at its place in today's tree."""

    rule: str
    seam: str
    severity: str
    path: str
    line: int
    message: str
    trigger: str
    remedy: str


class Hypothesis(Struct):
    statement: str
    confidence: Confidence
    supporting: list[Claim]
    contradicting: list[Claim]
    falsify: str
    fault: Fault | None = None


class LikelyCause(Struct):
    statement: str
    confidence: Confidence
    fault: Fault | None = None


class FixOption(Struct):
    action: str
    blast_radius: str
    risk: str
    validation: str


class Flakiness(Struct):
    quarantine: str
    retry: str
    log_next_time: str


class Handoffs(Struct):
    tests: list[str]
    security: list[str]
    performance: list[str]
    architecture: list[str]


class DefectReport(Struct, kw_only=True):
    version: int = VERSION
    report: Literal["DEFECT_REPORT"] = "DEFECT_REPORT"
    mode: str
    problem: Problem
    repro: Repro
    bisection: Bisection | None
    flakiness: Flakiness | None
    evidence: Evidence
    hypotheses: list[Hypothesis]
    likely_cause: LikelyCause | None
    severity: Claim | None
    fix_options: list[FixOption]
    validation_plan: list[str]
    handoffs: Handoffs
    decision: Decision
    conditions: list[str]
    further_investigation_required: list[str]
    recurrences: list[Claim]
    """The same fault elsewhere, and earlier fixes of it. With any, `rca` is recommended."""

    @property
    def guilty(self) -> GuiltyChange | None:
        return self.bisection.guilty if self.bisection else None


class Link(Struct):
    role: Literal["condition", "mechanism", "effect"]
    statement: str
    evidence: list[Claim]


class Safeguard(Struct):
    name: str
    status: Literal["failed", "not at fault", "unknown"]
    finding: str
    source: str | None = None
    prevention: str | None = None
    """Given exactly when it failed."""


class RootCauseReport(Struct, kw_only=True):
    version: int = VERSION
    report: Literal["RCA_REPORT"] = "RCA_REPORT"
    mode: str
    problem: Problem
    causal_chain: list[Link]
    contributing_factors: list[Claim]
    safeguards: list[Safeguard]
    further_investigation_required: list[str]
    confidence: Confidence
    decision: Decision
