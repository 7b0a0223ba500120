"""Fitting a catalogue that was drawn on other photos onto this one.

No model is needed. Laid on top of each other, the surroundings of the labels average out to nothing, except where
the craters are: one sun lights them all, so their slopes agree.
"""

from dataclasses import dataclass

import cv2
import numpy as np

from geoboost.detection.neighbours import nearest
from geoboost.features.raster import Box
from geoboost.features.windows import Grey, read_pyramid

REACH_M = 70.0
"""The furthest that a catalogue may lie off."""
_LEAST_LABELS = 8  # fewer cannot stand out of the stack's noise
_MOST_STACKED = 80  # more only take longer
_SMALLEST_GROUP_M = 200.0  # within this, a georeferencing's error hardly changes
_VOTERS = 10  # near enough to share a shift, and enough to outvote chance
_DRIFT_M = 20.0  # how far half of a group may lie from the whole
_LEAD = 1.4  # of the highest hill over the next
_CLEAR = 7.0  # in standard deviations of the stack


@dataclass(frozen=True, eq=False)
class _Stacker:
    grey: Grey
    diameter_m: float

    @property
    def pixel_m(self) -> float:
        return max(self.diameter_m / 8, self.grey.pixel_m)

    def agreement(self, points: np.ndarray) -> np.ndarray:
        """For every shift, how much the slopes around the shifted points agree, in standard deviations."""
        half = round((REACH_M + self.diameter_m) / self.pixel_m)
        pixel_m = self.pixel_m
        total, squares = np.zeros((2, 2, 2 * half + 1, 2 * half + 1), np.float32)
        for x, y in points[np.unique(np.linspace(0, len(points) - 1, _MOST_STACKED).astype(int))]:
            x, y = (np.floor(np.array([x, y]) / pixel_m) + 0.5) * pixel_m
            box = Box(x, y, x, y).grown(half * pixel_m)
            chip = read_pyramid(self.grey, box, self.grey.pixel_m, 0).resampled(pixel_m, box).values
            slopes = np.array([cv2.Sobel(chip, -1, 1, 0), cv2.Sobel(chip, -1, 0, 1)])
            strength = np.hypot(*slopes)
            slopes = slopes / (strength + 0.5 * cv2.blur(strength, (15, 15)) + 1e-4)
            total = total + slopes
            squares = squares + slopes**2
        shared = cv2.GaussianBlur((total**2 - squares).sum(axis=0), (0, 0), 0.4 * self.diameter_m / pixel_m)
        middle = np.median(shared)
        return (shared - middle) / (1.48 * np.median(np.abs(shared - middle)) + 1e-6)

    def _step(self, points: np.ndarray, reach_m: float, reluctant: bool) -> np.ndarray | None:
        """The further shift at which the craters show, or None if no one place stands out."""
        agreement = self.agreement(points)
        middle = len(agreement) // 2
        steps_m = (np.moveaxis(np.indices(agreement.shape)[::-1], 0, 2) - middle) * self.pixel_m
        near = np.where(np.abs(steps_m).max(axis=2) <= reach_m, agreement, 0)
        peak = near.max()
        top_m = steps_m.reshape(-1, 2)[near.argmax()]
        on_hill = np.linalg.norm(steps_m - top_m, axis=2) < 1.5 * self.diameter_m
        if peak < _CLEAR:
            return None
        if reluctant and agreement[middle, middle] > 0.6 * peak:  # labels that fit are not moved for a trifle
            return np.zeros(2)
        if peak < _LEAD * near[~on_hill].max(initial=0):
            return None
        return np.average(steps_m[on_hill], axis=0, weights=np.maximum(near[on_hill] - 0.5 * peak, 0))

    def align(self, points: np.ndarray, shift_m: np.ndarray, known: bool) -> tuple[np.ndarray, np.ndarray]:
        """Each point's shift, and whether it is confirmed. Halves of a wide group may differ from the whole."""
        shifts = np.tile(shift_m, (len(points), 1))
        confirmed = np.full(len(points), known)
        if len(points) < _LEAST_LABELS:
            return shifts, confirmed
        step_m = self._step(points + shift_m, _DRIFT_M if known else REACH_M, reluctant=not shift_m.any())
        if step_m is not None:
            shift_m = shift_m + step_m
            known = True
        axis = np.ptp(points, axis=0).argmax()
        if np.ptp(points[:, axis]) < _SMALLEST_GROUP_M or len(points) < (3 if shift_m.any() else 12) * _LEAST_LABELS:
            return np.tile(shift_m, (len(points), 1)), np.full(len(points), known)
        for rows in np.array_split(points[:, axis].argsort(kind="stable"), 2):
            shifts[rows], confirmed[rows] = self.align(points[rows], shift_m, known)
        return shifts, confirmed


def align_by_slopes(grey: Grey, points: np.ndarray, diameter_m: float) -> tuple[np.ndarray, bool]:
    """The shift of each point in photo metres, and whether the photo clearly shows the catalogue."""
    shifts, confirmed = _Stacker(grey, diameter_m).align(points[:, :2], np.zeros(2), known=False)
    return shifts, bool(confirmed.any())


def align_by_detections(labels: np.ndarray, found: np.ndarray) -> np.ndarray:
    """For each label, the shift that brings most of its neighbours onto likely craters, if it clearly beats none."""
    if not len(labels) or not len(found):
        return np.zeros((len(labels), 2))
    distances, near = nearest(labels, found, _VOTERS)
    own = np.where(distances < REACH_M, (found[near, :2] - labels[:, None, :2]) @ [1, 1j], np.nan)
    tolerance_m = 0.3 * np.median(labels[:, 2])
    shifts = np.zeros(len(labels), complex)
    for index, voters in enumerate(nearest(labels, labels, _VOTERS)[1]):
        offsets = own[voters]
        unmoved = (np.abs(offsets) < tolerance_m).any(axis=1).sum()
        if 2 * unmoved < len(voters):
            agree = np.abs(offsets.reshape(-1, 1, 1) - offsets) < tolerance_m
            votes = agree.any(axis=2).sum(axis=1)
            if votes.max() >= max(3, 2 * unmoved + 1, 0.6 * len(voters)):
                shifts[index] = offsets[agree[votes.argmax()]].mean()
    return np.column_stack([shifts.real, shifts.imag])
