"""Texture vectors to learn from, for the stages after the cascade."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from geoboost.features.polar import polar_patches
from geoboost.features.texture import FEATURE_NAMES, texture_vectors
from geoboost.labels.photo_labels import Role, closest
from geoboost.labels.scene import Scene
from geoboost.training.folds import Folds
from geoboost.training.pasting import PastedTile
from geoboost.training.samples import CASCADE_ERROR, Rows, jittered, thinned

_PEAKS_AS_NEGATIVES = 50_000  # bounds the time of a fit; the others are plain ground
_COPIES = 3000  # of all labels together: a few labels then weigh against that many negatives
_COPY_WEIGHT = 0.3  # a shifted or pasted copy says less than a crater that the cascade found by itself
_GOOD_FIT = 0.45  # the misfit below which a candidate is an example of its label


@dataclass(frozen=True, eq=False)
class Examples:
    scenes: Sequence[Scene]
    folds: Folds
    pasted_tiles: Sequence[PastedTile]
    random: np.random.Generator

    def classify(self, index: int, circles: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Which circles are craters, which are background (near misses are neither), and each one's `excluded`."""
        scene = self.scenes[index]
        label, misfit = closest(circles, scene.labels.craters.circles)
        crater = misfit < _GOOD_FIT
        excluded = self.folds.excluded(scene, circles)
        excluded[crater] |= self.folds.crater_excluded[index][label[crater]]
        return crater, scene.is_background(circles), excluded

    def of_peaks(self, peaks: Sequence[np.ndarray]) -> list[Rows]:
        """The cascade's peaks on craters, and those on background that it liked best."""
        parts = []
        total = sum(map(len, peaks))
        for index, (scene, own) in enumerate(zip(self.scenes, peaks, strict=True)):
            crater, background, excluded = self.classify(index, own[:, :3])
            share = _PEAKS_AS_NEGATIVES * len(own) // total + 1
            drawn, weights = thinned(np.exp(own[background, 3]), share, self.random)
            chosen = np.append(np.flatnonzero(crater), np.flatnonzero(background)[drawn])
            weights = np.append(np.full(crater.sum(), scene.crater_weight), scene.ground_weight * weights)
            parts.append(
                Rows.of(scene.vectors(own[chosen, :3], sunlit=False), crater[chosen], weights, excluded[chosen])
            )
        return parts

    def of_labels(self, sunlit: bool) -> list[Rows]:
        """Samples that do not wait for a peak: pasted craters, and copies of labels and of rejected detections."""
        parts = []
        copies = self._copies(_COPIES, planted=False, most=8)
        for pasted in self.pasted_tiles:
            circles = jittered(pasted.circles, self.random, *CASCADE_ERROR)
            patches = polar_patches(pasted.tile.pyramid, circles)
            light = pasted.light if sunlit else None
            parts.append(Rows.of(texture_vectors(patches, circles[:, 2], light), 1, _COPY_WEIGHT, pasted.excluded))
        for scene, crater_excluded in zip(self.scenes, self.folds.crater_excluded, strict=True):
            if scene.planted:
                continue
            rejected = scene.labels.circles[scene.labels.role == Role.REJECTED]
            for circles, target, weight, excluded in (
                (scene.labels.craters.circles, 1, _COPY_WEIGHT, crater_excluded),
                (rejected, 0, 1, self.folds.excluded(scene, rejected)),
            ):
                copied = jittered(circles.repeat(copies, axis=0), self.random, *CASCADE_ERROR)
                parts.append(Rows.of(scene.vectors(copied, sunlit), target, weight, excluded.repeat(copies)))
        return parts

    def of_sizes(self) -> Rows:
        """Labels looked at too large or too small, with the logarithm of the factor that puts it right."""
        parts = []
        for scene, excluded in zip(self.scenes, self.folds.crater_excluded, strict=True):
            copies = self._copies(3 * _COPIES, scene.planted, most=40)
            labels = scene.labels.craters.circles.repeat(copies, axis=0)
            circles = jittered(labels, self.random, 0.06, 0.27)
            vectors = scene.vectors(circles, sunlit=True)
            vectors[:, FEATURE_NAMES.index("diameter_m")] = 0  # or sizes are drawn towards the commonest one
            parts.append(
                Rows.of(vectors, np.log(labels[:, 2] / circles[:, 2]), scene.crater_weight, excluded.repeat(copies))
            )
        return Rows.joined(parts)

    def _copies(self, rows: int, planted: bool, most: int) -> int:
        craters = sum(len(scene.labels.craters) for scene in self.scenes if scene.planted == planted)
        return max(1, min(most, rows // max(craters, 1)))
