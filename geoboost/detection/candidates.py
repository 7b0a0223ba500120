"""Places that may be craters, with the patch that shows each."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from geoboost.boosting import Forest
from geoboost.features.polar import polar_patches
from geoboost.features.pyramid import Pyramid
from geoboost.features.texture import ANGLES, RADII, own_light, texture_vectors

_BATCH = 512  # patches and their vectors then stay in the processor's cache
_DEPTHS = {np.float16: cv2.CV_16F, np.float32: cv2.CV_32F}


def _converted(patches: np.ndarray, dtype: type[np.floating]) -> np.ndarray:
    """As `astype`, which is twelve times slower with half precision."""
    if not len(patches):
        return patches.astype(dtype)
    return cv2.multiply(patches.reshape(len(patches), -1), np.ones(1), dtype=_DEPTHS[dtype]).reshape(patches.shape)


@dataclass(frozen=True, eq=False)
class Candidates:
    circles: np.ndarray
    """Rows of x, y and diameter in photo metres."""
    packed: np.ndarray
    """The patches in half precision, since a mosaic's are all held until its sun is known."""
    light: np.ndarray
    """Each patch's own."""
    scores: np.ndarray
    """From the prefilter, which does not know where the sun stands."""

    def __len__(self) -> int:
        return len(self.scores)

    def patches(self, rows: np.ndarray | slice = slice(None)) -> np.ndarray:
        return _converted(self.packed[rows], np.float32)

    @classmethod
    def of(cls, circles: np.ndarray, patches: np.ndarray, scores: np.ndarray) -> Candidates:
        # Texture ignores the level of grey, and what is left without it keeps its digits.
        return cls(circles, _converted(patches - patches[:, :1, :1], np.float16), own_light(patches), scores)

    @classmethod
    def none(cls) -> Candidates:
        return cls.of(np.empty((0, 3)), np.empty((0, len(RADII), len(ANGLES)), np.float32), np.empty(0))

    @classmethod
    def joined(cls, parts: Sequence[Candidates]) -> Candidates:
        return cls(
            *(
                np.concatenate([getattr(part, name) for part in parts])
                for name in ("circles", "packed", "light", "scores")
            )
        )


@dataclass(frozen=True, eq=False)
class Prefilter:
    """The second stage: a classifier of texture vectors that lets a few of the cascade's peaks through."""

    forest: Forest
    early_trees: int
    early_score: float
    """A peak at or below this after `early_trees` trees is not shown to the rest."""
    least_score: float

    def score(self, vectors: np.ndarray) -> np.ndarray:
        scores = self.forest[: self.early_trees].score(vectors)
        alive = scores > self.early_score
        scores[alive] += self.forest[self.early_trees :].score(vectors[alive])
        return np.where(alive, scores, -np.inf)

    def passing(self, pyramid: Pyramid, circles: np.ndarray) -> Candidates:
        parts = []
        for batch in np.array_split(circles, 1 + len(circles) // _BATCH):
            patches = polar_patches(pyramid, batch)
            scores = self.score(texture_vectors(patches, batch[:, 2]))
            passed = scores > self.least_score
            parts.append(Candidates.of(batch[passed], patches[passed], scores[passed]))
        return Candidates.joined(parts)
