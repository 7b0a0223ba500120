"""The trees that tell cover from texture and a negative from a positive, and their file."""

from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np

from geoboost.boosting import Forest
from geoboost.boosting.archives import as_members, packed
from geoboost.geo.cover_classes import Cover

CLASSIFIER_PATH = Path(__file__).with_name("simulated-cover.npz")
_PARTS = ("feature", "threshold", "value", "base")
_POSITIVE = "positive"


@dataclass(frozen=True, eq=False)
class CoverClassifier:
    stages: tuple[tuple[Forest, ...], ...]
    """Each has a forest for every `Cover`, and their scores add up. The first is shipped; a second is taught."""
    positive: Forest
    """The log-odds that a texture is from a positive."""

    def scores(self, vectors: np.ndarray) -> np.ndarray:
        """(vectors, classes): logarithms of the probabilities, but for a constant in each row."""
        return np.sum([np.column_stack([forest.score(vectors) for forest in stage]) for stage in self.stages], axis=0)

    def probabilities(self, vectors: np.ndarray) -> np.ndarray:
        scores = self.scores(vectors)
        odds = np.exp(scores - scores.max(axis=1, keepdims=True))
        return odds / odds.sum(axis=1, keepdims=True)

    def to_bytes(self) -> bytes:
        """Of the first stage. Equal classifiers have equal bytes."""
        forests = {cover.label: forest for cover, forest in zip(Cover, self.stages[0], strict=True)}
        return packed(as_members(forests | {_POSITIVE: self.positive}))


@cache
def shipped_classifier() -> CoverClassifier:
    with np.load(CLASSIFIER_PATH) as arrays:

        def forest(name: str) -> Forest:
            feature, threshold, value, base = (arrays[f"{name}/{part}"] for part in _PARTS)
            return Forest(feature, threshold, value, base.item())

        return CoverClassifier((tuple(forest(cover.label) for cover in Cover),), forest(_POSITIVE))
