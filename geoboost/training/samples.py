"""Rows for a learner, and fitting one forest to them for each fold."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from geoboost.boosting import Forest, Settings, bin_features, boost
from geoboost.threads import ordered_map
from geoboost.training.folds import allowed

type Held = int | None
"""The fold that a model has not seen; None for the final model."""
CASCADE_ERROR = (0.05, 0.15)
"""How far off a peak typically is: in diameters, and in octaves of size."""


@dataclass(frozen=True, eq=False)
class Rows:
    vectors: np.ndarray
    targets: np.ndarray
    weights: np.ndarray
    excluded: np.ndarray

    @classmethod
    def of(
        cls, vectors: np.ndarray, targets: np.ndarray | float, weights: np.ndarray | float, excluded: np.ndarray
    ) -> Rows:
        return cls(vectors, np.full(len(vectors), targets, float), np.full(len(vectors), weights, float), excluded)

    @classmethod
    def joined(cls, parts: Sequence[Rows]) -> Rows:
        names = ("vectors", "targets", "weights", "excluded")
        return cls(*(np.concatenate([getattr(part, name) for part in parts]) for name in names))

    def weights_for(self, held: Held) -> np.ndarray:
        """Zero for the rows that this fold's model must not see, unless that would leave it none."""
        weights = self.weights * allowed(self.excluded, held)
        return weights if weights.any() else self.weights

    def __len__(self) -> int:
        return len(self.targets)

    def __getitem__(self, rows: np.ndarray) -> Rows:
        return Rows(self.vectors[rows], self.targets[rows], self.weights[rows], self.excluded[rows])


def fit_forests(rows: Rows, settings: Settings, models: Sequence[Held], jobs: int | None) -> dict[Held, Forest]:
    """One forest for each of `models`, from the rows that it may see."""
    binned = bin_features(rows.vectors, 32)

    def fit(held: Held) -> Forest:
        return boost(binned, rows.targets, settings, rows.weights_for(held)).forest

    return dict(zip(models, ordered_map(fit, models, jobs), strict=True))


def thinned(importance: np.ndarray, most: int, random: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """About `most` indices, drawn by importance, and the weights that make them stand for all."""
    chance = np.ones(len(importance))
    if len(importance) > most:
        importance = importance / importance.mean() + 0.05
        chance = importance * most / importance.sum()
        for _ in range(4):  # what is capped at 1 leaves room for more of the others
            chance = np.minimum(chance * most / np.minimum(chance, 1).sum(), 1)
    drawn = np.flatnonzero(random.random(len(chance)) < chance)
    return drawn, 1 / chance[drawn]


def jittered(circles: np.ndarray, random: np.random.Generator, shift: float, octaves: float) -> np.ndarray:
    """Circles as a detector would find them: off by `shift` diameters and by `octaves` in size, typically."""
    centres = circles[:, :2] + random.normal(0, shift, (len(circles), 2)) * circles[:, 2:]
    return np.column_stack([centres, circles[:, 2] * 2 ** random.normal(0, octaves, len(circles))])
