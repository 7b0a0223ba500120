"""Making the map again in the background, while the page shows how far that is."""

import logging
from collections.abc import Callable
from dataclasses import dataclass
from threading import Thread
from typing import Any

from geoboost.errors import GeoboostError
from geoboost.progress import Progress

_log = logging.getLogger("geoboost")


@dataclass(frozen=True)
class Updater:
    """How a result is made again. `run` is told whether to learn, and returns the outcome as text."""

    run: Callable[[bool, Progress], str]
    refusal: str = ""
    """Why it cannot be done at all."""
    can_learn: bool = False
    note: str = ""


class Update(logging.Handler):
    """Starts at once. `then` runs when it is over, however it went."""

    def __init__(self, work: Callable[[Progress], str], then: Callable[[], None]) -> None:
        super().__init__(logging.WARNING)
        self.state: dict[str, Any] = {"running": True, "stage": "Starting", "done": 0, "total": 1, "warnings": []}
        Thread(target=self._run, args=[work, then], daemon=True).start()

    def emit(self, record: logging.LogRecord) -> None:
        self.state["warnings"].append(record.getMessage())

    def _progress(self, stage: str, done: int, total: int) -> None:
        self.state = self.state | {"stage": stage, "done": done, "total": total}

    def _run(self, work: Callable[[Progress], str], then: Callable[[], None]) -> None:
        outcome = {"error": "geoboost met a fault of its own. The terminal shows the details. Your marks are safe."}
        _log.addHandler(self)
        try:
            outcome = {"text": work(self._progress)}
        except GeoboostError as error:
            outcome = {"error": str(error)}
        finally:
            _log.removeHandler(self)
            then()
            self.state = self.state | outcome | {"running": False}
