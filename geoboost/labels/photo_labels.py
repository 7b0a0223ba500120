"""What is known about places on one photo: labels, verdicts, and spots that are neither crater nor ground."""

from dataclasses import dataclass, fields, replace
from enum import IntEnum

import numpy as np

from geoboost.detection.neighbours import nearest
from geoboost.geo.circles import misfit_of


class Role(IntEnum):
    CRATER = 0
    NEUTRAL = 1
    """Outside the range of sizes, or in doubt: neither a positive nor a negative."""
    REJECTED = 2
    """An analyst has said that it is no crater."""


@dataclass(frozen=True, eq=False)
class PhotoLabels:
    circles: np.ndarray
    """Rows of x, y and diameter in photo metres."""
    role: np.ndarray
    number: np.ndarray
    """The row in the user's table, shared with the label's copies on other photos; -1 for what training added."""
    reviewed: np.ndarray
    """Verdicts."""
    protected: np.ndarray
    """Never shaved: verdicts, and labels that a verdict confirmed on another photo."""
    floating: np.ndarray
    """From a catalogue that names no photo, so it may lie off on this one."""

    def __len__(self) -> int:
        return len(self.role)

    def __getitem__(self, rows: np.ndarray) -> PhotoLabels:
        return PhotoLabels(*(getattr(self, field.name)[rows] for field in fields(self)))

    def __add__(self, other: PhotoLabels) -> PhotoLabels:
        return PhotoLabels(*(np.concatenate([getattr(self, f.name), getattr(other, f.name)]) for f in fields(self)))

    @classmethod
    def added(cls, circles: np.ndarray, role: np.ndarray | Role) -> PhotoLabels:
        """Labels that come from training, not from the user."""
        no = np.zeros(len(circles), bool)
        return cls(circles[:, :3], np.full(len(circles), role), np.full(len(circles), -1), no, no, no)

    @property
    def craters(self) -> PhotoLabels:
        return self[self.role == Role.CRATER]

    def keeping(self, rows: np.ndarray) -> PhotoLabels:
        """With all other labels made neutral."""
        return replace(self, role=np.where(rows, self.role, Role.NEUTRAL))

    def shifted(self, shifts_m: np.ndarray) -> PhotoLabels:
        return replace(self, circles=np.column_stack([self.circles[:, :2] + shifts_m, self.circles[:, 2]]))


def closest(circles: np.ndarray, labels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For each circle, the mark that it resembles most, and its misfit; -1 and infinity if there is none."""
    distances, near = nearest(circles, labels, 6)
    if not near.size:
        return np.full(len(circles), -1), np.full(len(circles), np.inf)
    misfits = misfit_of(distances, circles[:, 2, None], labels[near, 2])
    best = np.arange(len(circles)), misfits.argmin(axis=1)
    return near[best], misfits[best]
