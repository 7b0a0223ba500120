"""Searching photos on a Dask cluster. Dask does the scheduling, and repeats the work of a worker that dies."""

import logging
from collections.abc import Iterator, Sequence
from concurrent.futures import CancelledError
from typing import Any

from geoboost import __version__
from geoboost.detection.model import Model
from geoboost.errors import InputError, PhotoError
from geoboost.survey.search import Outcome, PhotoTask, search


def search_on_cluster(tasks: Sequence[PhotoTask], model: Model, address: str) -> Iterator[tuple[int, Outcome]]:
    """Each task's position and outcome, as soon as it is done."""
    with _connect(address) as client:
        from distributed import KilledWorker, as_completed

        if not client.nthreads():
            logging.getLogger("geoboost").warning(f"Waiting for workers. Start them with `dask worker {address}`.")
        # As a task's result the model is sent once and can be made again; scattered data dies with its worker.
        shared = client.submit(_received, model, pure=False)
        futures = client.map(_search, tasks, model=shared, version=__version__, pure=False)
        positions = {future.key: position for position, future in enumerate(futures)}
        for future in as_completed(futures, loop=client.loop):
            position = positions[future.key]
            try:
                yield position, future.result()
            except KilledWorker:
                reason = "ended every worker that tried it. Give the workers more memory, and run this again."
                yield position, PhotoError(f"{tasks[position].photo.path} {reason}")
            except (OSError, CancelledError) as error:
                if future.status == "error":
                    raise InputError(f"A worker failed on {tasks[position].photo.path}: {error}") from error
                raise InputError(f"The scheduler at {address} was lost. Run this again to resume.") from error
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
