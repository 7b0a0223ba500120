"""Where the light comes from, read from the likely craters themselves.

A tree and a pit look alike until the sun is known: their bright sides are opposite.
"""

import numpy as np

from geoboost.detection.neighbours import nearest

_CELL_M = 400.0  # votes are summed in cells, so that the time does not grow with their square
_REACH_M = 1200.0  # a frame has one sun, but a mosaic has one for each sortie
_CELLS_HEARD = 64  # a disc of 1.5 times the reach, where a vote has faded to a sixth


def estimate_light(circles: np.ndarray, own: np.ndarray, probabilities: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The light on each candidate as a complex direction, and how far to trust it (0 to 1).

    `own` is each patch's own light. Where craters are few or disagree the trust is 0, and the sun plays no part.
    """
    strength = probabilities**2 * np.abs(own) ** 2
    votes = strength * own / np.maximum(np.abs(own), 1e-12)
    cells, cell = np.unique(
        np.floor(circles[:, 0] / _CELL_M) + 1j * np.floor(circles[:, 1] / _CELL_M), return_inverse=True
    )
    corners = _CELL_M * np.column_stack([cells.real, cells.imag])
    distances, heard = nearest(corners, corners, _CELLS_HEARD)
    fade = 1 / (1 + (distances / _REACH_M) ** 4)

    def around(values: np.ndarray) -> np.ndarray:
        return (np.bincount(cell, values, len(cells))[heard] * fade).sum(axis=1)[cell]

    light = around(votes.real) + 1j * around(votes.imag)
    # One crater shows once on up to three levels; the 1 keeps faint voters from seeming sure.
    above_chance = np.abs(light) / np.sqrt(3 * around(strength**2) + 1)
    agreement = np.abs(light) / (around(strength) + 1e-12)
    return light, np.clip(above_chance - 1, 0, 1) * np.clip((agreement - 0.15) / 0.25, 0, 1)
