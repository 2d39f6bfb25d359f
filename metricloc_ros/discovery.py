"""Spares a process's first node a wait of up to 3 s for the nodes that already run.

Fast DDS announces a new process, and only then starts to listen. A peer replies once, so if its
reply is read in between, the peer stays unknown until its own next announcement. With discovery
limited to localhost, that befalls about every second start.
"""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path


@contextmanager
def announcing() -> Iterator[None]:
    """Threads that start in this block wait for the calling one, so replies stay in the socket."""
    if not hasattr(os, "SCHED_BATCH") or os.sched_getscheduler(0) != os.SCHED_OTHER:
        yield  # not Linux, or the user has chosen a scheduler
        return
    cores, seen = os.sched_getaffinity(0), _threads()
    _schedule(0, {max(cores)}, os.SCHED_BATCH)
    try:
        yield
    finally:
        _schedule(0, cores, os.SCHED_OTHER)
        while new := _threads() - seen:  # one may start another meanwhile
            seen |= new
            for thread in filter(_is_waiting, new):
                _schedule(thread, cores, os.SCHED_OTHER)


def _threads() -> set[int]:
    return {int(task.name) for task in Path("/proc/self/task").glob("*")}


def _is_waiting(thread: int) -> bool:
    """False for a thread that DDS's own settings have given another scheduler."""
    with suppress(OSError):
        return os.sched_getscheduler(thread) == os.SCHED_BATCH
    return False


def _schedule(thread: int, cores: set[int], policy: int) -> None:
    with suppress(OSError):  # the thread has ended, or a sandbox refuses
        os.sched_setaffinity(thread, cores)
        os.sched_setscheduler(thread, policy, os.sched_param(0))
