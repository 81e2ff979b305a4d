"""Fills the cache on all processors, before the build of a project in which many specs have changed.

Each worker process takes a share of the specs through the stages of a `Build`, and sends back its new records. The
build itself follows in this process, and finds its work done. So workers cannot change a result: what they leave
undone, such as a spec with an error, only costs time.
"""

from __future__ import annotations

import os
import signal
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING, Any

from dagspec.compiler.build.build import Build
from dagspec.compiler.build.spec_files import SpecFiles
from dagspec.diagnostics import Report
from dagspec.support.progress import Progress, no_progress

if TYPE_CHECKING:
    from multiprocessing.connection import Connection

# With fewer specs, a worker saves less time than it takes to start, and to compile others' specs that its own wait for.
LEAST_SPECS_PER_WORKER = 200
_SPECS_PER_MESSAGE = 20
_MOST_WORKERS = 8
_STAGES = ("Reading specs", "Planning waits", "Checking specs")


def processor_count() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def fill_cache(files: SpecFiles, processes: int, emit: bool, progress: Progress) -> None:
    changed = [file for file in files.shared.documents.spec_files if not files.cached_record(file)]
    count = min(processes, _MOST_WORKERS, len(changed) // LEAST_SPECS_PER_WORKER)
    if count < 2:
        return
    # Neighbours often wait for each other, so they stay together.
    shares = [changed[len(changed) * n // count : len(changed) * (n + 1) // count] for n in range(count)]
    # A worker may fail to start, or be killed for lack of memory.
    with suppress(EOFError, OSError), _workers(files, shares, emit) as pipes:
        for stage in _STAGES:
            news, done = dict[str, Any](), 0
            for spec_count, records in _receive(pipes, shares):
                progress(stage, done := done + spec_count, len(changed))
                news |= records
            files.cache.offer(news)
            if stage == _STAGES[-1] or not all(map(files.cached_record, changed)):
                return
            for pipe in pipes:
                pipe.send(news)


def _receive(pipes: Sequence[Connection], shares: Sequence[list[str]]) -> Iterator[tuple[int, dict[str, Any]]]:
    """Yields the messages of one stage as they arrive: how many more specs are done, and their records."""
    from multiprocessing.connection import wait  # Imported late: most builds need no workers.

    awaited = {pipe: len(share) for pipe, share in zip(pipes, shares, strict=True)}
    while busy := [pipe for pipe, count in awaited.items() if count]:
        ready = wait(busy)
        for pipe in (pipe for pipe in busy if pipe in ready):
            spec_count, records = pipe.recv()
            awaited[pipe] -= spec_count
            yield spec_count, records


@contextmanager
def _workers(files: SpecFiles, shares: Iterable[list[str]], emit: bool) -> Iterator[list[Connection]]:
    """Forks a worker for each share, gives the pipes to them, and ends them afterwards."""
    from multiprocessing import Pipe

    pipes, pids = [], []
    # Ctrl-C must not fall between a fork and the noting of its pid. The workers never see it: this process ends them.
    blocked = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
    try:
        for share in shares:
            ours, theirs = Pipe()
            pipes.append(ours)
            if (pid := os.fork()) == 0:
                try:
                    # With these open, the worker would not notice if this process were killed.
                    for pipe in pipes:
                        pipe.close()
                    _work(files, share, emit, theirs)
                finally:
                    # It prints nothing: the build meets the same fault again, and reports it.
                    os._exit(0)
            pids.append(pid)
            theirs.close()
        signal.pthread_sigmask(signal.SIG_SETMASK, blocked)
        yield pipes
    finally:
        for pid in pids:
            os.kill(pid, signal.SIGKILL)
            os.waitpid(pid, 0)
        for pipe in pipes:
            pipe.close()
        signal.pthread_sigmask(signal.SIG_SETMASK, blocked)


def _work(files: SpecFiles, share: list[str], emit: bool, pipe: Connection) -> None:
    """Goes through the `_STAGES`. Each needs what all the workers have found in the one before it."""

    def in_batches() -> Iterator[str]:
        """Yields the files, and sends the new records after each batch of them."""
        for start in range(0, len(share), _SPECS_PER_MESSAGE):
            yield from (batch := share[start : start + _SPECS_PER_MESSAGE])
            pipe.send((len(batch), files.cache.news))
            files.cache.news = {}

    for file in in_batches():
        files.record(file, Report())
    files.cache.offer(pipe.recv())

    build = Build(files, Report(), no_progress)
    for file in in_batches():
        for dag_id in build.specs.ids_in(file):
            build.markers_from(dag_id)
    files.cache.offer(pipe.recv())

    for file in in_batches():
        for dag_id in build.specs.ids_in(file):
            build.check_workflow(dag_id, emit=emit, keep_dag=False)
