"""Searching photos on a Dask cluster. Dask does the scheduling, and repeats the work of a worker that dies."""

import logging
import math
import threading
import time
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import CancelledError
from contextlib import suppress
from typing import Any, Self

lazy from distributed import KilledWorker, as_completed

from geoboost.detection.model import Model
from geoboost.errors import InputError, PhotoError
from geoboost.survey.search import Outcome, PhotoTask, search
from geoboost.version import __version__

_LOOK_EVERY_S = 1.0  # each look is a request to the scheduler
_PATIENCE_S = 600.0  # for lost workers to come back


def search_on_cluster(tasks: Sequence[PhotoTask], model: Model, address: str) -> Iterator[tuple[int, Outcome]]:
    """Each task's position and outcome, as soon as it is done."""
    with _connect(address) as client, _Watch(client, address) as watch:
        # Dask blames all that a dying worker had in hand, so a photo is at fault only if it also ends them alone.
        batches = [list(range(len(tasks)))]
        while batches:
            batch = batches.pop(0)
            for position, outcome in _searched({index: tasks[index] for index in batch}, model, watch):
                if outcome is not None:
                    yield position, outcome
                elif len(batch) > 1:
                    batches.append([position])
                else:
                    reason = "ended every worker that tried it. Give the workers more memory, and run this again."
                    yield position, PhotoError(f"{tasks[position].photo.path} {reason}")


class _Watch(threading.Thread):
    """Says when the cluster has no worker. If those that it had do not come back, it ends the wait."""

    def __init__(self, client: Any, address: str) -> None:
        super().__init__(daemon=True)
        self.client = client
        self.address = address
        self.futures: list[Any] = []
        self.loss = f"The scheduler at {address} was lost."
        self._done = threading.Event()

    def __enter__(self) -> Self:
        self.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._done.set()

    def run(self) -> None:
        deadline = math.inf  # the first workers may stand in a queue for hours
        is_said = False
        while not self._done.wait(_LOOK_EVERY_S):
            with suppress(Exception):  # a lost scheduler cancels the futures by itself
                if self.client.nthreads():
                    deadline = time.monotonic() + _PATIENCE_S
                    is_said = False
                elif not is_said:
                    is_said = True
                    logging.getLogger("geoboost").warning(
                        f"The cluster has no worker. Waiting for one; start it with `dask worker {self.address}`."
                    )
                elif time.monotonic() > deadline:
                    self.loss = f"No worker is left at {self.address}."
                    self.client.cancel(self.futures)


def _searched(tasks: Mapping[int, PhotoTask], model: Model, watch: _Watch) -> Iterator[tuple[int, Outcome | None]]:
    """None for a task with which worker after worker died."""
    # As a task's result the model is sent once and can be made again; scattered data dies with its worker.
    shared = watch.client.submit(_received, model, pure=False)
    watch.futures = watch.client.map(_search, list(tasks.values()), model=shared, version=__version__, pure=False)
    positions = {future.key: position for position, future in zip(tasks, watch.futures, strict=True)}
    for future in as_completed(watch.futures, loop=watch.client.loop):
        position = positions[future.key]
        try:
            yield position, future.result()
        except KilledWorker:
            yield position, None
        except (OSError, CancelledError) as error:
            if future.status == "error":
                raise InputError(f"A worker failed on {tasks[position].photo.path}: {error}") from error
            raise InputError(f"{watch.loss} Run this again to resume.") from error
        future.release()


def _connect(address: str) -> Any:
    try:
        from distributed import Client
    except ImportError:
        raise InputError("--scheduler needs Dask. Install it with `pip install 'dask[distributed]'`.") from None
    try:
        return Client(address, set_as_default=False)
    except (OSError, ValueError, RuntimeError) as error:
        raise InputError(
            f"No Dask scheduler answers at {address} ({error}). Give the address that `dask scheduler` prints."
        ) from error


def _received(model: Model) -> Model:
    return model


def _search(task: PhotoTask, model: Model, version: str) -> Outcome:
    if version != __version__:
        raise InputError(f"A worker has geoboost {__version__}, not {version}. Install the same on every machine.")
    if not task.photo.path.exists():
        return PhotoError(f"A worker cannot see {task.photo.path}. Mount the photos under that path on every machine.")
    return search(task, model)
