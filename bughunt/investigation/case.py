"""What is known about one failure, once the log is read and the experiments are done."""

from __future__ import annotations

from typing import NamedTuple

from bughunt.investigation.experiments.reproduction import Reproduction
from bughunt.investigation.failures import Failure
from bughunt.investigation.places import Place
from bughunt.investigation.records import Bisection, Claim, GuiltyChange
from bughunt.investigation.signatures import Signature


class Case(NamedTuple):
    failure: Failure
    log: str | None
    """The log's name; None if only the command showed the failure."""
    places: list[Place]
    origin: Place | None
    test_file: str | None
    signatures: list[Signature]
    reproduction: Reproduction | None
    bisection: Bisection | None

    @property
    def guilty(self) -> GuiltyChange | None:
        return self.bisection.guilty if self.bisection else None

    @property
    def is_reproduced(self) -> bool:
        return self.reproduction is not None and self.reproduction.hits > 0

    @property
    def is_flaky(self) -> bool:
        return self.reproduction is not None and 0 < self.reproduction.hits < self.reproduction.runs

    def cite(self, log_line: int) -> str:
        return f"{self.log}:{log_line}" if self.log else "command output"

    def tally(self) -> Claim | None:
        if self.reproduction is None:
            return None
        return Claim(
            f"The command gave this failure in {self.reproduction.hits} of {self.reproduction.runs} runs", "runs"
        )
