"""The same work for each person: here, on as many cores as help, or on a Dask cluster."""

import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import BrokenExecutor
from contextlib import contextmanager
from functools import cache
from typing import Any, TypeVar

import joblib
from rich.console import Console
from rich.markup import escape
from rich.progress import track
from threadpoolctl import ThreadpoolController

from reafference.errors import InputError
from reafference.inference.storage import journal
from reafference.progress import logged

Result = TypeVar("Result")
Task = tuple[Any, ...]
# A number of processes, -1 for all cores, None for all if the work is long, or a Dask scheduler.
Jobs = int | str | None

# Seconds of work that are worth sharing out. A new worker takes two to import and load its kernels.
WORTH_STARTING, WORTH_SHARING = 4.0, 0.15
BATCH = 1.0  # seconds of work that go to a worker together, at most

_so_far = 0.0  # seconds of such work in this process; after enough of it, more is likely to come


def for_each(
    work: Callable[..., Result],
    tasks: Sequence[Task],
    jobs: Jobs,
    label: str = "",
    keep: bool = False,
    pace: float | None = None,
) -> list[Result]:
    """`work(*task)` for each task, in order. A `label` shows a progress bar to anyone watching.

    With `keep`, a journal that is open keeps the results, which must survive a trip through JSON.
    `pace` is the seconds that a task takes, if such work has already run in this process.
    """
    if not isinstance(jobs, Jobs) or (isinstance(jobs, int) and jobs < 1 and jobs != -1):
        raise InputError(
            "jobs must be a number of processes, -1 for all cores, or a Dask scheduler's address, "
            f"not {jobs!r}."
        )
    kept = journal.current.get() if keep else None
    keys, finished = (journal.keys(work, list(tasks)), kept.finished) if kept else ([], {})
    results = {place: finished[key] for place, key in enumerate(keys) if key in finished}
    waiting = {place: task for place, task in enumerate(tasks) if place not in results}

    finishing: Iterable[tuple[int, Result]] = _finishing(work, waiting, jobs, pace)
    console = Console(stderr=True)
    if label and len(waiting) > 1 and (console.is_terminal or console.is_jupyter):
        finishing = track(finishing, escape(label), len(waiting), console=console, transient=True)
    elif label:
        finishing = logged(finishing, label, len(waiting))
    for place, result in finishing:
        results[place] = result
        if kept:
            kept.keep(keys[place], result)
    return [results[place] for place in range(len(tasks))]


def _finishing(
    work: Callable[..., Result], tasks: dict[int, Task], jobs: Jobs, pace: float | None
) -> Iterator[tuple[int, Result]]:
    """Each task's place and result, as it finishes."""
    global _so_far
    tasks = dict(tasks)
    if jobs == 1:
        with _one_thread():
            yield from ((place, work(*task)) for place, task in tasks.items())
        return
    # The first task runs here, so that kernels are compiled once; the next shows the pace.
    trials, pace = (0, pace) if pace else (2, float("inf"))
    for done, place in enumerate(list(tasks)):
        worthwhile = WORTH_SHARING if _so_far > 2 * WORTH_STARTING else WORTH_STARTING
        long = done >= trials and pace * len(tasks) > worthwhile and joblib.cpu_count() > 1
        if long or (jobs and (done or not trials)):
            _so_far = float("inf")
            break
        began = time.perf_counter()
        yield from _batch(work, {place: tasks.pop(place)})
        pace = min(pace, time.perf_counter() - began)
        _so_far += pace * (done > 0 or not trials)

    losses = 0
    while tasks:
        try:
            for place, result in _shared(work, tasks, jobs or -1, pace):
                del tasks[place]
                yield place, result
        except BrokenExecutor:
            if (losses := losses + 1) == 3:
                raise InputError(
                    "Worker processes keep dying, perhaps for lack of memory. Run again with "
                    "fewer jobs."
                ) from None


def _shared(
    work: Callable[..., Result], tasks: dict[int, Task], jobs: int | str, pace: float
) -> Iterator[tuple[int, Result]]:
    with _workers(jobs) as workers:
        size = max(1, min(int(BATCH / pace), len(tasks) // (4 * workers)))
        items = list(tasks.items())
        # As plain tuples, which Dask sends with each call, so that a lost worker takes no data.
        calls = (
            joblib.delayed(_unpacked)((work, items[i : i + size]))
            for i in range(0, len(items), size)
        )
        run = joblib.Parallel(
            workers, return_as="generator_unordered", max_nbytes=None, batch_size=1
        )
        for batch in run(calls):
            yield from batch


@contextmanager
def _workers(jobs: int | str) -> Iterator[int]:
    """Choose joblib's backend, and give its number of workers."""
    if isinstance(jobs, str):
        with _connected(jobs) as client, joblib.parallel_config("dask", client=client):
            yield max(2, joblib.effective_n_jobs(-1))  # given 1, joblib would work here
    else:
        yield joblib.effective_n_jobs(jobs)


def _connected(address: str) -> Any:
    try:
        from distributed import Client
    except ImportError:
        raise InputError(
            'A cluster needs Dask. Install reafference with its extra, "[cluster]".'
        ) from None
    try:
        client = Client(address, set_as_default=False, timeout=10)
    except (OSError, ValueError) as error:
        raise InputError(
            f"No Dask scheduler answers at {address!r} ({error}). Give its address, as in "
            "tcp://host:8786, or a number of processes."
        ) from None
    if not client.nthreads():  # as while a queue holds them
        Console(stderr=True).print("Waiting for the cluster's first worker.")
        client.wait_for_workers(1)
    return client


def _unpacked(
    call: tuple[Callable[..., Result], list[tuple[int, Task]]],
) -> list[tuple[int, Result]]:
    return _batch(call[0], dict(call[1]))


def _batch(work: Callable[..., Result], tasks: dict[int, Task]) -> list[tuple[int, Result]]:
    with _one_thread():
        return [(place, work(*task)) for place, task in tasks.items()]


def _one_thread() -> Any:
    """Threads only slow such small matrices, and their number would change the last digits."""
    return _libraries().limit(limits=1)


_libraries = cache(ThreadpoolController)
