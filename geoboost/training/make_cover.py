"""`python -m geoboost.training.make_cover [FILE]` makes the cover classifier from simulated photos alone."""

import argparse
from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path

import cv2
import numpy as np

from geoboost.boosting import Settings, bin_features, boost
from geoboost.cover.classifier import CLASSIFIER_PATH, CoverClassifier
from geoboost.cover.texture import blocks_of, textures_of
from geoboost.geo import atomic
from geoboost.geo.cover_classes import Cover
from geoboost.geo.host_settings import one_opencv_thread
from geoboost.geo.photos.view import robust_range
from geoboost.simulator.cover_photos import CoverPhoto, cover_photo
from geoboost.threads import ordered_map

_PHOTOS = 1000  # many photos with few rows each, since the rows of one photo are alike
_PRINTS_A_PHOTO = 2
_ROWS_A_PRINT = 120
_PURE = 0.9  # of one class; a mixed cell has no right answer
# Strongly damped, since they must carry over to real film.
_TREES = Settings("newton", trees=100, depth=4, shrinkage=0.2, feature_share=0.3, l2=30.0, split_rows=30_000)


@dataclass(frozen=True, eq=False)
class _Picture:
    """Pixels in memory, all of them ground."""

    grey: np.ndarray
    pixel_m: float

    @property
    def shape(self) -> tuple[int, int]:
        return self.grey.shape[0], self.grey.shape[1]

    def read(self, row: int, col: int, height: int, width: int) -> tuple[np.ndarray, np.ndarray]:
        return self.grey[row : row + height, col : col + width], np.ones((height, width), bool)


@one_opencv_thread
def make_cover() -> CoverClassifier:
    seed = 0
    return fit_cover(ordered_map(lambda number: cover_photo(number, seed), range(_PHOTOS), None), seed)


def fit_cover(photos: Iterable[CoverPhoto], seed: int, jobs: int | None = None) -> CoverClassifier:
    random = np.random.default_rng(seed)
    examples = [examples_of(photo, random) for photo in photos for _ in range(_PRINTS_A_PHOTO)]
    positives, negatives, classes = map(np.concatenate, zip(*examples, strict=True))
    settings = replace(_TREES, seed=seed)
    forests = boost(bin_features(positives), classes - 1, settings, jobs=jobs).forests
    telling = classes != Cover.HIDDEN
    both = np.vstack([positives[telling], negatives[telling]])
    is_positive = np.arange(len(both)) < telling.sum()
    return CoverClassifier((forests,), boost(bin_features(both), is_positive, settings, jobs=jobs).forest)


def examples_of(photo: CoverPhoto, random: np.random.Generator) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Some textures of the photo, the same of its negative, and their classes."""
    black, span = robust_range(photo.grey.ravel())
    if random.random() < 0.5:  # as a piece of a larger photo, whose range of grey is set elsewhere
        wider = span * random.uniform(0, 2) * random.random()
        black -= wider * random.random()
        span += wider
    picture = _Picture(((photo.grey - black) / span).astype(np.float32), photo.pixel_m)
    (block,) = blocks_of(picture)
    textures = textures_of(picture, block)
    size = textures.on_ground.shape[::-1]
    shares = np.dstack(
        [cv2.resize((photo.cover == own).astype(np.float32), size, interpolation=cv2.INTER_AREA) for own in Cover]
    )
    chosen = (shares.max(axis=2) > _PURE) & (random.random(size[::-1]) < _ROWS_A_PRINT / textures.on_ground.size)
    vectors = textures.vectors[chosen.ravel()]
    return vectors, vectors * textures.signs, shares.argmax(axis=2)[chosen] + 1


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description="Make the cover classifier from simulated photos.")
    parser.add_argument("file", nargs="?", type=Path, default=CLASSIFIER_PATH)
    with atomic(parser.parse_args().file) as temporary:
        temporary.write_bytes(make_cover().to_bytes())
