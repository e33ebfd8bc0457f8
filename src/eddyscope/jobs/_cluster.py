"""Spread calls over Dask, and hand back each result as it is ready."""

import logging
import math
import os
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import contextmanager
from itertools import islice
from typing import TYPE_CHECKING, TypeVar

from eddyscope.core._errors import InputError
from eddyscope.jobs._isolation import JobError

if TYPE_CHECKING:
    from distributed import Client

_log = logging.getLogger(__name__)

Item = TypeVar("Item")
Result = TypeVar("Result")

# Dask's own monitors would take a tenth of a core from the solves.
_IDLE = {
    "distributed.worker.profile.enabled": False,
    "distributed.admin.tick.interval": "1s",
    "distributed.admin.system-monitor.interval": "30s",
    "distributed.admin.system-monitor.gil.enabled": False,
}


def core_count() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def as_finished(
    function: Callable[[Item], Result],
    items: Sequence[Item],
    *,
    workers: int | None = None,
    scheduler: str | None = None,
) -> Iterator[tuple[Item, Result | JobError]]:
    """Yield each item with its result, or with the `JobError` that it ended in, in any order.

    Results come back to the caller, so a cluster needs no shared disk. Local workers are threads:
    `function` is expected to do its work through `call_isolated`.
    """
    from distributed import KilledWorker, as_completed

    if not items:
        return
    with _client(min(workers or core_count(), len(items)), scheduler) as client:
        waiting = iter(items)
        running: dict[object, Item] = {}
        finished = as_completed()
        while True:
            # A short queue keeps finished results from piling up in the workers' memory.
            room = 2 * max(sum(client.nthreads().values()), 1) - len(running)
            for item in islice(waiting, max(room, 0)):
                future = client.submit(function, item, pure=False)
                running[future] = item
                finished.add(future)
            if not running:
                return
            future = next(finished)
            try:
                result = future.result()
            except JobError as error:
                result = error
            except KilledWorker:
                result = JobError("every worker that took it was lost")
            except (CancelledError, OSError):
                raise JobError(
                    "The Dask scheduler was lost.\nRun the same command again to go on."
                ) from None
            yield running.pop(future), result


@contextmanager
def _client(workers: int, scheduler: str | None) -> Iterator["Client"]:
    import dask.config
    from distributed import Client, LocalCluster

    if scheduler is None:
        with (
            dask.config.set(_IDLE),
            LocalCluster(
                n_workers=1,
                threads_per_worker=workers,
                processes=False,
                protocol="tcp://",
                host="127.0.0.1",
                dashboard_address=None,
                scheduler_kwargs={"dashboard_address": "127.0.0.1:0"},
                memory_limit=0,
                silence_logs=logging.CRITICAL,
            ) as cluster,
            Client(cluster) as client,
        ):
            yield client
        return
    try:
        client = Client(scheduler, timeout=10)
    except (OSError, ValueError):
        raise InputError(
            f"No Dask scheduler answers at {scheduler}.\n"
            "Check the address, or leave out --scheduler to work on this computer."
        ) from None
    with client:
        if not client.nthreads():
            _log.warning("The scheduler at %s has no workers yet. Waiting for one.", scheduler)
        yield client


def expected_time(count: int, seconds: float, workers: int | None, scheduler: str | None) -> str:
    """In words, for `count` calls of so many seconds."""
    at_a_time = 1 if scheduler else workers or core_count()
    minutes = math.ceil(count / at_a_time) * seconds / 60
    time = f"{minutes / 60:.1f} hours" if minutes > 90 else f"{math.ceil(minutes)} min"
    if scheduler:
        return f"{time} of one core, shared among the cluster's"
    return f"{time} with {at_a_time} at a time"
