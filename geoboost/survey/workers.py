"""Searching many photos: on this machine's threads, or on the workers of a Dask scheduler."""

import logging
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from dataclasses import dataclass

from geoboost.detection.model import Model
from geoboost.errors import PhotoError
from geoboost.progress import Progress
from geoboost.survey.cluster import search_on_cluster
from geoboost.survey.search import Outcome, PhotoTask, search
from geoboost.survey.store import Store
from geoboost.threads import thread_count

_MOST_PHOTOS_AT_ONCE = 8  # bounds the memory; further threads work within these photos


@dataclass(frozen=True)
class Workers:
    jobs: int | None = None
    scheduler: str | None = None


def search_all(
    tasks: Sequence[PhotoTask], model: Model, workers: Workers, store: Store | None, progress: Progress
) -> tuple[list[Outcome], int]:
    """The outcome of each task, and how many came from the store. Only this thread writes to the store."""
    fingerprints = [store.fingerprint(task) for task in tasks] if store else []
    kept = (store.load(*pair) for pair in zip(tasks, fingerprints, strict=True)) if store else ()
    outcomes: dict[int, Outcome] = {index: found for index, found in enumerate(kept) if found}
    reused = len(outcomes)
    missing = [index for index in range(len(tasks)) if index not in outcomes]
    if reused:
        logging.getLogger("geoboost").info(f"{reused} of {len(tasks)} photos were searched before and are unchanged.")
    for position, outcome in _outcomes([tasks[index] for index in missing], model, workers, progress):
        index = missing[position]
        outcomes[index] = outcome
        if store and not isinstance(outcome, PhotoError):
            store.save(tasks[index], fingerprints[index], outcome)
    return [outcomes[index] for index in range(len(tasks))], reused


def _outcomes(
    tasks: list[PhotoTask], model: Model, workers: Workers, progress: Progress
) -> Iterator[tuple[int, Outcome]]:
    """Each task's position and outcome, as soon as it is done."""
    threads = thread_count(workers.jobs)
    if len(tasks) == 1 and not workers.scheduler:
        yield 0, search(tasks[0], model, threads, progress)
    elif tasks:
        progress("Detecting", 0, len(tasks))
        done = search_on_cluster(tasks, model, workers.scheduler) if workers.scheduler else _here(tasks, model, threads)
        for count, outcome in enumerate(done, 1):
            yield outcome
            progress("Detecting", count, len(tasks))


def _here(tasks: list[PhotoTask], model: Model, threads: int) -> Iterator[tuple[int, Outcome]]:
    # The most photos at once among which the threads divide evenly, or nearly so.
    at_once = max(n for n in range(1, min(len(tasks), threads, _MOST_PHOTOS_AT_ONCE) + 1) if threads % n <= threads / 8)
    pool = ThreadPoolExecutor(at_once)
    try:
        futures = {
            pool.submit(search, task, model, threads // at_once): position for position, task in enumerate(tasks)
        }
        for future in as_completed(futures):
            yield futures[future], future.result()
    finally:
        pool.shutdown(cancel_futures=True)
