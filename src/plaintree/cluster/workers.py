"""Hand work to Dask. Every task is a pure function of others, so a lost one is simply run again."""

import logging
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import ExitStack, contextmanager
from functools import partial
from operator import itemgetter
from pkgutil import resolve_name
from typing import Any, TypeAlias, cast

from plaintree.errors import PlaintreeError, require
from plaintree.threads import Result

dask, distributed = require("dask", "dask"), require("distributed", "dask")

Lazy: TypeAlias = Any  # a Dask `Delayed`: a result that lives, or will live, on a worker

LOCAL = "local"
ROWS_PER_TASK = "plaintree.rows-per-task"  # a Dask setting that overrides `Workers.capacity`

_LOOPBACK = "127.0.0.1"
_FAN_IN = 12
_TASK_SHARE = 0.15  # of a thread's memory; Dask fills most of the rest before it spills
_MEMORY_IF_UNLIMITED = 2**32
_MOST_ROWS_PER_TASK = 2**24
_SECONDS_TO_WAIT = 60


def lazy(work: Callable[..., Any], *inputs: Lazy, **constants: Any) -> Lazy:
    """`work(*inputs, **constants)` as a task. Dask does not look inside the constants."""
    return dask.delayed(partial(work, **constants), pure=False)(*inputs)


def lazy_map(work: Callable[..., Any], *lists: Sequence[Lazy], **constants: Any) -> list[Lazy]:
    """A task for each item of the lists, as in `map`."""
    return [lazy(work, *items, **constants) for items in zip(*lists, strict=True)]


def constant(value: Any) -> Lazy:
    """A value that travels to each worker once, and not with every task."""
    return lazy(lambda: value)


def merged(merge: Callable[..., Any], parts: Sequence[Lazy]) -> Lazy:
    """All parts merged, a few at a time and always in the same order."""
    while len(parts) > 1:
        starts = range(0, len(parts), _FAN_IN)
        parts = [lazy(merge, *parts[start : start + _FAN_IN]) for start in starts]
    return parts[0]


class Workers:
    """A client's workers, as they were when a fit began."""

    def __init__(self, client: Any) -> None:
        self._client = client
        try:
            client.wait_for_workers(1, timeout=_SECONDS_TO_WAIT)
        except TimeoutError:
            raise PlaintreeError("The cluster has no workers. Start some, then fit.") from None
        try:
            found = client.run_on_scheduler(_threads_and_memory)
            client.run(resolve_name, "plaintree:__version__")
        except ImportError as error:
            raise PlaintreeError(
                f"The cluster cannot run plaintree ({error}). Install the same version of it for "
                "the scheduler and for every worker."
            ) from None
        self.threads: int = sum(threads for threads, _ in found)
        self._memory: float = min(
            memory / threads if memory else _MEMORY_IF_UNLIMITED for threads, memory in found
        )

    def capacity(self, bytes_per_row: int) -> int:
        """How many rows one task can hold."""
        fitting = min(int(self._memory * _TASK_SHARE / bytes_per_row), _MOST_ROWS_PER_TASK)
        return max(1, int(dask.config.get(ROWS_PER_TASK, fitting)))

    def keep(self, tasks: Sequence[Lazy]) -> list[Lazy]:
        """Start the tasks. Their results stay on the workers for as long as these are held."""
        return list(self._client.persist(list(tasks), optimize_graph=False))

    def send(self, value: Any) -> Lazy:
        """Put a value on a worker. No task makes it, so it is lost if that worker is."""
        return dask.delayed(self._client.scatter([value], hash=False)[0])

    def beside(
        self, work: Callable[..., Any], shared: Lazy, *lists: Sequence[Lazy], **constants: Any
    ) -> list[Lazy]:
        """`work(shared, *items)` for the lists' items, on the worker that holds the first.

        Left to itself, Dask evens out its queues by moving blocks, pass after pass.
        """
        tasks = [None] * len(lists[0])
        for holder, indices in self.by_holder(lists[0]).items():
            with dask.annotate(workers=holder and [holder], allow_other_workers=True):
                for index in indices:
                    tasks[index] = lazy(work, shared, *(each[index] for each in lists), **constants)
        return tasks

    def by_holder(self, kept: Sequence[Lazy]) -> dict[str | None, list[int]]:
        """The indices of these results, by the worker that holds them."""
        distributed.wait(list(kept))
        holders, groups = self._client.who_has(list(kept)), defaultdict(list)
        for index, each in enumerate(kept):
            groups[min(holders.get(each.key, ()), default=None)].append(index)
        return groups

    def transposed(self, lists: Sequence[Lazy], length: int) -> list[list[Lazy]]:
        """Transpose lazy lists of the same length: for each position, the items of all lists."""
        # Taken apart before any is used, or a spilled list would be read again for each item.
        items = self.keep([lazy(itemgetter(at), each) for each in lists for at in range(length)])
        distributed.wait(items)
        return [items[at::length] for at in range(length)]

    def run(self, work: Callable[..., Result], *inputs: Lazy, **constants: Any) -> Result:
        """Run one `lazy` task, and bring its result to the driver."""
        return cast(Result, self.fetch([lazy(work, *inputs, **constants)])[0])

    def fetch(self, tasks: Sequence[Lazy]) -> list[Any]:
        """Run the tasks, and bring their results to the driver."""
        try:
            return list(self._client.compute(list(tasks), optimize_graph=False, sync=True))
        except distributed.KilledWorker as error:
            raise PlaintreeError(
                "Workers died again and again on one task, most likely for lack of memory. "
                "Give them more, or cut the table into smaller partitions."
            ) from error
        except CancelledError as error:
            raise PlaintreeError(
                f"The cluster lost work that it cannot do again ({error}). Fit again; Parquet "
                "files, unlike large text files, can be read anew when a worker dies."
            ) from error


def _threads_and_memory(dask_scheduler: Any) -> list[tuple[int, int]]:
    return [(worker.nthreads, worker.memory_limit) for worker in dask_scheduler.workers.values()]


@contextmanager
def active_workers(address: str | None = None) -> Iterator[Workers]:
    """The workers of the scheduler at this address, or new processes for "local".

    By default they are the active client's or, without one, threads of this process.
    """
    with ExitStack() as stack:
        if address == LOCAL:
            try:
                stack.enter_context(local_client(threads_per_worker=1))
            except RuntimeError as error:
                raise PlaintreeError(
                    f"The worker processes did not start ({error}). Each imports your script, so "
                    'keep its work under `if __name__ == "__main__":`.'
                ) from error
        elif address:
            try:
                stack.enter_context(distributed.Client(address, timeout=10))
            except (OSError, ValueError) as error:
                raise PlaintreeError(
                    f"No Dask scheduler answers at {address!r}. Give its address, such as "
                    f"tcp://HOST:8786, or {LOCAL!r} to start workers on this machine."
                ) from error
        try:
            client = distributed.get_client()
        except ValueError:
            client = stack.enter_context(local_client(processes=False))
        yield Workers(client)


@contextmanager
def local_client(**settings: Any) -> Iterator[Any]:
    """A cluster on this machine, which no other machine can reach."""
    private = {
        "host": _LOOPBACK,
        "protocol": "tcp://",
        "dashboard_address": None,
        "worker_dashboard_address": None,
        # Without a dashboard the scheduler still answers health checks, on port 8787 unless told.
        "scheduler_kwargs": {"dashboard": False, "dashboard_address": f"{_LOOPBACK}:0"},
        "silence_logs": logging.CRITICAL,
    }
    with (
        distributed.LocalCluster(**private | settings) as cluster,
        distributed.Client(cluster) as client,
    ):
        yield client
