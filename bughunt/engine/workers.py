"""Spreads many files over the machine's cores."""

from __future__ import annotations

import json
import os
import signal
from collections.abc import Callable, Iterator, Sequence
from math import ceil

from bughunt.core.errors import CouldNotCheck
from bughunt.engine.results import Examination, restored

Examiner = Callable[[str], Examination]
_FILES_WORTH_FORKING = 24
_MOST_WORKERS = 4  # Each holds its own copy of the files that it reads.
# A worker keeps all that it has parsed, so memory is bounded by replacing it. Its successor must learn the repository
# anew, so a scan, which has one tree to hold where a diff has two, replaces it less often.
FILES_PER_WORKER_IN_A_DIFF = 180
FILES_PER_WORKER_IN_A_SCAN = 700
_examiner: Examiner


def examine_all(
    examiner: Examiner, paths: Sequence[str], files_per_worker: int = FILES_PER_WORKER_IN_A_DIFF
) -> Iterator[Examination]:
    """In the order of `paths`. Workers are forked, so they start with all that is already loaded."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    workers = min(cores, _MOST_WORKERS)
    if len(paths) < (_FILES_WORTH_FORKING if workers > 1 else files_per_worker) or not hasattr(os, "fork"):
        yield from map(examiner, paths)
        return
    size = ceil(len(paths) / ceil(len(paths) / (workers * files_per_worker)))
    for start in range(0, len(paths), size):
        yield from _in_workers(examiner, paths[start : start + size], workers)


def in_background(examiner: Examiner, paths: Sequence[str]) -> Callable[[], list[Examination]]:
    """Starts on another core at once. The result waits for those examinations that found something, or crashed."""

    def telling() -> list[Examination]:
        return [each for each in map(examiner, paths) if each.findings or each.crashes]

    if not paths or not hasattr(os, "fork"):
        return telling
    reading, writing = os.pipe()
    child = os.fork()
    if child == 0:
        try:
            with open(writing, "w") as pipe:
                json.dump(telling(), pipe)
            os._exit(0)
        finally:
            os._exit(1)
    os.close(writing)

    def wait() -> list[Examination]:
        with open(reading, "rb") as pipe:
            answer = pipe.read()
        has_failed = os.waitpid(child, 0)[1] != 0
        return telling() if has_failed else [restored(each) for each in json.loads(answer)]

    return wait


def _in_workers(examiner: Examiner, paths: Sequence[str], workers: int) -> Iterator[Examination]:
    from concurrent.futures import BrokenExecutor, ProcessPoolExecutor
    from multiprocessing import get_context

    pool = ProcessPoolExecutor(workers, get_context("fork"), _start, (examiner,))
    try:
        # Neighbours share imports, so each worker takes a run of them.
        yield from pool.map(_examine, paths, chunksize=max(1, len(paths) // (workers * 6)))
    except BrokenExecutor:
        raise CouldNotCheck("a worker process was killed, most likely for lack of memory. Name fewer paths.") from None
    finally:
        pool.shutdown(cancel_futures=True)


def _start(examiner: Examiner) -> None:
    global _examiner
    _examiner = examiner
    signal.signal(signal.SIGINT, signal.SIG_DFL)


def _examine(path: str) -> Examination:
    return _examiner(path)
