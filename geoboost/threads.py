"""The one way in which geoboost uses several cores: threads over work that releases the GIL."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor

from geoboost.errors import InputError


def thread_count(jobs: int | None) -> int:
    """`jobs` itself, or for None every core that this process may use."""
    if jobs is None:
        return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    if jobs < 1:
        raise InputError(f"The number of jobs must be at least 1, not {jobs}. Leave it out to use every core.")
    return jobs


def ordered_map[Item, Result](
    work: Callable[[Item], Result], items: Iterable[Item], jobs: int | None
) -> Iterator[Result]:
    """`map` on threads. Results keep their order, and only a few wait in memory at a time."""
    threads = thread_count(jobs)
    if threads == 1:
        yield from map(work, items)
        return
    pool = ThreadPoolExecutor(threads)
    pending: deque[Future[Result]] = deque()
    try:
        for item in items:
            pending.append(pool.submit(work, item))
            if len(pending) > 2 * threads:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    finally:
        pool.shutdown(cancel_futures=True)
