"""Spatial cross-validation: square blocks of ground, dealt into folds that hold about as many labels each."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.spatial import cKDTree

from geoboost.boosting.samples import Samples, assign_folds
from geoboost.features.raster import Box
from geoboost.labels.checks import LEAST_LABELS
from geoboost.labels.scene import Scene

FOLDS = 3
"""Each fold is one more fit of every stage. With two, a fold's model would know only half of the labels."""
_LARGEST_BLOCK_M = 400.0  # wider than a field, so that held-out ground is of another kind
_SMALLEST_BLOCK_M = 25.0  # about one large crater
_WORTH_CUTTING_M = 120.0  # smaller blocks cost more to search one by one than all ground for each fold
_BLOCKS_PER_FOLD = 4  # with fewer, the folds cannot be dealt evenly
_PHOTOS_APART_M = 60.0  # how far apart two photos may place a crater that was clicked on each
_LEAST_TO_LEARN_FROM = 4  # labels; with fewer, a fold's figures say more about chance than about the model


@dataclass(frozen=True, eq=False)
class Folds:
    """A sample's `excluded` has one bit for each fold whose model must not learn from it."""

    count: int
    block_m: float
    blocks: np.ndarray
    """The sorted numbers of the blocks that hold labels."""
    block_folds: np.ndarray
    crater_excluded: list[np.ndarray]
    """For each scene's `labels.craters`: its own fold, and those of the same crater on other photos."""
    independent: bool
    """False if the labels lie so close together that copies of a crater could not be kept apart."""

    @property
    def craters(self) -> int:
        """Counted once for each photo that shows them."""
        return sum(map(len, self.crater_excluded))

    def at(self, scene: Scene, circles: np.ndarray) -> np.ndarray:
        return self._folds_of(_block_numbers(scene.metres.to_ground(circles), self.block_m))

    def excluded(self, scene: Scene, circles: np.ndarray) -> np.ndarray:
        return 1 << self.at(scene, circles)

    def boxes(self, scene: Scene, box: Box) -> Iterator[tuple[int, Box]]:
        """Parts of `box` with a fold each. They overlap, and together hold all ground of each fold."""
        if self.block_m < _WORTH_CUTTING_M:
            yield from ((fold, box) for fold in range(self.count))
            return
        step_m = self.block_m / 16
        xs, ys = (np.arange(low, high + step_m, step_m) for low, high in ((box.left, box.right), (box.top, box.bottom)))
        points = np.stack(np.meshgrid(xs, ys), axis=-1).reshape(-1, 2)
        numbers = _block_numbers(scene.metres.to_ground(points), self.block_m)
        for number in np.unique(numbers):
            inside = points[numbers == number]
            part = Box(*inside.min(axis=0), *inside.max(axis=0)).grown(1.5 * step_m)
            yield int(self._folds_of(number)), part.within(box)

    def _folds_of(self, numbers: np.ndarray) -> np.ndarray:
        index = np.searchsorted(self.blocks, numbers).clip(max=len(self.blocks) - 1)
        return np.where(self.blocks[index] == numbers, self.block_folds[index], numbers % self.count)


def allowed(excluded: np.ndarray, fold: int | None) -> np.ndarray:
    """The samples that the model for `fold` may learn from. None is the final model, which learns from all."""
    return np.ones(len(excluded), bool) if fold is None else excluded & (1 << fold) == 0


def make_folds(scenes: Sequence[Scene], count: int, seed: int) -> Folds:
    craters = [scene.labels.craters for scene in scenes]
    points = np.vstack([scene.metres.to_ground(own.circles) for scene, own in zip(scenes, craters, strict=True)])
    numbers, floating = (np.concatenate([getattr(own, name) for own in craters]) for name in ("number", "floating"))
    # The user's labels are spread evenly if they are enough to measure with. Planted craters lie everywhere.
    guides = numbers >= 0 if (numbers >= 0).sum() >= LEAST_LABELS else np.ones(len(points), bool)
    block_m = _LARGEST_BLOCK_M
    while True:
        blocks, block = np.unique(_block_numbers(points[guides], block_m), return_inverse=True)
        spread = len(blocks) >= _BLOCKS_PER_FOLD * count and np.bincount(block).max() <= len(block) / count
        if spread or block_m <= _SMALLEST_BLOCK_M:
            break
        block_m /= np.sqrt(2)
    folds = assign_folds(Samples(np.zeros(len(block), int), groups=block), count, seed)
    block_folds = np.empty(len(blocks), int)
    block_folds[block] = folds
    photo = np.repeat(np.arange(len(scenes)), [len(own) for own in craters])
    dealt = Folds(count, block_m, blocks, block_folds, [], True)
    straddled = np.concatenate([_straddled(dealt, scene) for scene in scenes])
    excluded = _shared_exclusions(straddled, points, photo, numbers, floating)
    independent = all(allowed(excluded[guides], fold).sum() >= _LEAST_TO_LEARN_FROM for fold in range(count))
    if not independent:
        excluded[guides] = 1 << folds
    return replace(dealt, crater_excluded=[excluded[photo == i] for i in range(len(scenes))], independent=independent)


def _straddled(folds: Folds, scene: Scene) -> np.ndarray:
    """The folds that must not learn from each crater. One on a block's edge is found from either side."""
    circles = scene.labels.craters.circles
    steps = 0.25 * np.array([[0, 0], [1, 1], [1, -1], [-1, 1], [-1, -1]])
    return np.bitwise_or.reduce([folds.excluded(scene, circles[:, :2] + circles[:, 2:] * step) for step in steps])


def _shared_exclusions(
    own: np.ndarray, points: np.ndarray, photo: np.ndarray, numbers: np.ndarray, floating: np.ndarray
) -> np.ndarray:
    given = numbers >= 0
    by_number = np.zeros(numbers.max() + 2, int)
    np.bitwise_or.at(by_number, numbers, own)
    excluded = np.where(given, by_number[numbers], own)
    a, b = np.flatnonzero(given)[cKDTree(points[given]).query_pairs(_PHOTOS_APART_M, output_type="ndarray")].T
    perhaps_one = (photo[a] != photo[b]) & ~(floating[a] & floating[b])
    np.bitwise_or.at(
        excluded, np.append(a[perhaps_one], b[perhaps_one]), own[np.append(b[perhaps_one], a[perhaps_one])]
    )
    return excluded


def _block_numbers(points: np.ndarray, block_m: float) -> np.ndarray:
    east, north = np.floor(points / block_m).astype(np.int64).T
    return east * 10_000_007 + north  # a multiplier that leaves 2 over 3 and 5, so neighbours differ in fold
