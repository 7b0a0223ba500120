"""What a user can choose about a risk map, and the fixed levels of its zones."""

import math
from dataclasses import dataclass

from geoboost.errors import InputError

DEFAULT_CELL_M = 10.0  # half the narrowest round kernel, which it then still resolves
NOT_OBSERVED = "not observed"
LEVELS = {"low": 0.0, "moderate": 0.01, "high": 0.1, "very high": 1.0}
"""Each level's lower bound in expected duds per hectare. They are fixed, so that maps can be compared."""

# The widest bandwidth and cell are set by the promise that craters over 5 km away change nothing.
_LENGTHS_M = {"bandwidth_m": (1, 1000), "cell_m": (0.1, 250), "buffer_m": (5, 1000), "corridor_m": (0.1, 1000)}


@dataclass(frozen=True)
class RiskSettings:
    bandwidth_m: float | None = None
    """The standard deviation of a Gaussian kernel. None chooses the smoothing from the craters."""
    cell_m: float | None = None
    """None is 10 m, or half the bandwidth if that is less."""
    dud_rate: float = 0.15
    """The share of dropped bombs that did not explode."""
    buffer_m: float = 50.0
    """The radius of the buffer zone around each crater."""
    max_chance: float = 0.1
    """The chance of any dud that the chance zone may leave outside."""
    corridor_m: float = 20.0
    """The width given to sites that are lines or points."""
    site_name: str | None = None
    """The column that names the sites. None takes the likeliest."""

    def __post_init__(self) -> None:
        for name, (least, most) in _LENGTHS_M.items():
            if (value := getattr(self, name)) is not None and not least <= value <= most:
                raise InputError(f"The {name[:-2]} is {value:g} m. Give {least:g} to {most:g} metres on the ground.")
        for name in ("dud_rate", "max_chance"):
            if not 0 < (value := getattr(self, name)) < 1:
                raise InputError(
                    f"The {name.replace('_', ' ')} is {value:g}. Give a share between 0 and 1, such as 0.15 for 15 %."
                )

    @property
    def duds_per_crater(self) -> float:
        """Only the bombs that exploded left craters."""
        return self.dud_rate / (1 - self.dud_rate)

    @property
    def grid_cell_m(self) -> float:
        return self.cell_m or min(DEFAULT_CELL_M, (self.bandwidth_m or math.inf) / 2)
