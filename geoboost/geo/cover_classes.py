"""What covers the ground, as far as it decides whether a photo can show a crater there."""

from enum import IntEnum

import shapely


class Cover(IntEnum):
    """The values of a cover raster. 0 stands for no ground."""

    OPEN = 1
    WOODS = 2
    BUILT_UP = 3
    HIDDEN = 4
    """Under cloud, smoke, shadow, glare, snow or paper, or too blurred."""
    CHURNED = 5
    """So cratered that the craters cannot be counted."""

    @property
    def label(self) -> str:
        """The name in files."""
        return self.name.lower()


type Covered = dict[Cover, shapely.Geometry]
"""One photo's ground of each class but the open one. It may reach a little beyond the photo's coverage."""

OBSCURING = (Cover.WOODS, Cover.BUILT_UP, Cover.HIDDEN)
COLOURS = {
    Cover.OPEN: "#f4efd8",
    Cover.WOODS: "#2f7d4a",
    Cover.BUILT_UP: "#b5533c",
    Cover.HIDDEN: "#7f9fc9",
    Cover.CHURNED: "#6e0f3c",
}
BEST_FIRST = (Cover.CHURNED, Cover.OPEN, Cover.BUILT_UP, Cover.WOODS, Cover.HIDDEN)
"""Which view of a place holds. Churned ground keeps its duds, even if another photo shows it smooth."""

_MOST_CRATERS_M = 11.0  # see `is_too_coarse`; at five pixels a crater, this is a photo of 2.2 m a pixel


def is_too_coarse(smallest_shown_m: float, smallest_sought_m: float) -> bool:
    """Whether a photo misses so many of the craters that all its ground counts as hidden.

    Most bomb craters are narrower than 11 m. Where only large ones are sought, the limit grows with them.
    """
    return smallest_shown_m > max(_MOST_CRATERS_M, 2 * smallest_sought_m)
