"""Run serial kernels side by side on a pool of threads."""

import os
import sys
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from contextvars import ContextVar, copy_context
from functools import cache
from threading import Condition, Event
from typing import Any, TypeVar

Task = TypeVar("Task")
Result = TypeVar("Result")

_abandoned: ContextVar[Event | None] = ContextVar("abandoned", default=None)


class _Abandoned(Exception):
    """Another thread failed, or the user pressed Ctrl-C."""


@cache
def _cores() -> int:
    from joblib import cpu_count  # it knows of affinity and container quotas

    return int(cpu_count())


@cache
def _pool() -> ThreadPoolExecutor:
    return ThreadPoolExecutor(4 * _cores(), thread_name_prefix="plaintree")


if sys.platform != "win32":
    os.register_at_fork(after_in_child=_pool.cache_clear)  # a child has none of the threads


def thread_count(n_jobs: int | None) -> int:
    """Threads for `n_jobs`. None is every core, or this worker's share inside joblib."""
    if n_jobs is not None:
        return min(n_jobs, 4 * _cores()) if n_jobs > 0 else max(1, _cores() + 1 + n_jobs)
    from joblib.parallel import get_active_backend

    if not get_active_backend()[0].nesting_level:
        return _cores()
    share = os.environ.get("NUMBA_NUM_THREADS", "")  # joblib sets it in its processes
    return max(1, int(share)) if share.isdigit() else 1


def stop_if_abandoned() -> None:
    """Long tasks call this between kernel calls, so that Ctrl-C need not wait for them."""
    if (abandoned := _abandoned.get()) and abandoned.is_set():
        raise _Abandoned


def run_all(work: Callable[[Task], Result], tasks: Sequence[Task], threads: int) -> list[Result]:
    """`[work(task) for task in tasks]`, begun in order on up to `threads` threads."""
    if threads < 2 or len(tasks) < 2:
        return [work(task) for task in tasks]
    results: list[Any] = [None] * len(tasks)
    waiting = iter(range(len(tasks)))
    abandoned = _abandoned.get() or Event()

    def take_turns() -> None:
        _abandoned.set(abandoned)
        try:
            for index in waiting:
                stop_if_abandoned()
                results[index] = work(tasks[index])
        except _Abandoned:
            pass
        except BaseException:
            abandoned.set()
            raise

    helpers = [
        _pool().submit(copy_context().run, take_turns) for _ in range(min(threads, len(tasks)) - 1)
    ]
    try:
        copy_context().run(take_turns)
        for helper in helpers:
            if not helper.cancel():
                helper.result()
    except BaseException:
        abandoned.set()
        wait([helper for helper in helpers if not helper.cancel()])
        raise
    stop_if_abandoned()
    return results


def run_spreading(
    work: Callable[[Task], list[Task]], tasks: list[Task], size: Callable[[Task], int], threads: int
) -> None:
    """Work on tasks, the largest first, and on those that `work` returns, until none is left."""
    waiting, running, changed = sorted(tasks, key=size), 0, Condition()

    def take_turns(_: int) -> None:
        nonlocal running
        while True:
            with changed:
                while running and not waiting:
                    changed.wait()
                if not waiting:
                    return
                task, running = waiting.pop(), running + 1
            more = []
            try:
                more = work(task)
            finally:
                with changed:
                    running -= 1
                    waiting[:] = sorted(waiting + more, key=size)
                    changed.notify_all()

    run_all(take_turns, range(threads), threads)
