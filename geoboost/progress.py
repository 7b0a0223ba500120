"""How long jobs say how far they are. Anything else they have to say goes to the `geoboost` logger."""

from collections.abc import Callable

type Progress = Callable[[str, int, int], None]
"""Called with the stage's name, the steps done and the steps in all."""


def silent(stage: str, done: int, total: int) -> None:
    """Report nothing."""
