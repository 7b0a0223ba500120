"""What every step of a training is run with."""

import itertools
from collections.abc import Callable
from dataclasses import dataclass

from geoboost.errors import InputError
from geoboost.progress import Progress


@dataclass(frozen=True)
class Effort:
    seed: int
    jobs: int | None
    progress: Progress

    def __post_init__(self) -> None:
        if self.seed < 0:
            raise InputError(f"The seed must be 0 or more, not {self.seed}.")

    def counter(self, stage: str, steps: int) -> Callable[[], None]:
        """To call after each step."""
        done = itertools.count(1)
        self.progress(stage, 0, steps)
        return lambda: self.progress(stage, next(done), steps)
