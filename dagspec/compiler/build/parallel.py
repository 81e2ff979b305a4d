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
from dagspec.compiler.build.cache import Cache
from dagspec.compiler.build.spec_files import SpecFiles
from dagspec.diagnostics import Report
from dagspec.support.progress import Progress, no_progress

if TYPE_CHECKING:
    from multiprocessing.connection import Connection

# With fewer specs, a worker saves less time than it takes to start.
LEAST_SPECS_PER_WORKER = 50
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
            news: dict[str, Any] = {}
            for done, records in enumerate(_receive(pipes, shares)):
                progress(stage, done, len(changed))
                news |= records
            files.cache.offer(news)
            if stage == _STAGES[-1] or not all(map(files.cached_record, changed)):
                return
            for pipe in pipes:
                pipe.send(news)


def _receive(pipes: Sequence[Connection], shares: Sequence[list[str]]) -> Iterator[dict[str, Any]]:
    """Yields the messages of one stage as they arrive. A worker sends one for each spec."""
    from multiprocessing.connection import wait  # Imported late: most builds need no workers.

    awaited = {pipe: len(share) for pipe, share in zip(pipes, shares, strict=True)}
    while busy := [pipe for pipe, count in awaited.items() if count]:
        ready = wait(busy)
        for pipe in (pipe for pipe in busy if pipe in ready):
            awaited[pipe] -= 1
            yield pipe.recv()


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
    for file in share:
        files.record(file, Report())
        _send_news(files.cache, pipe)
    files.cache.offer(pipe.recv())

    build = Build(files, Report(), no_progress)
    for file in share:
        for dag_id in build.specs.ids_in(file):
            build.markers_from(dag_id)
        _send_news(files.cache, pipe)
    files.cache.offer(pipe.recv())

    for file in share:
        for dag_id in build.specs.ids_in(file):
            build.check_workflow(dag_id, emit=emit, keep_dag=False)
        _send_news(files.cache, pipe)


def _send_news(cache: Cache, pipe: Connection) -> None:
    pipe.send(cache.news)
    cache.news = {}
