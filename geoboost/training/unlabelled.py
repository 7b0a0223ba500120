"""Making ground without labels fit to learn from. Its look-alikes are negatives, and its real craters are noise.

The starter model marks the likely craters. The regularized AdaBoost then tells planted craters from all that is left,
and shaves the negatives whose weights keep growing: the real craters that the starter missed.
"""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from geoboost.boosting import Samples, Settings, Shaving, assign_folds, bin_features, cross_validate, shave
from geoboost.detection.candidates import Candidates
from geoboost.detection.context import RaidContext
from geoboost.detection.model import Model
from geoboost.labels.photo_labels import PhotoLabels, Role, closest
from geoboost.labels.scene import Scene, as_shape, within
from geoboost.training.folds import FOLDS
from geoboost.training.samples import CASCADE_ERROR, jittered

# The starter's probabilities. A false example costs more than a lost one, and a lost negative costs nearly nothing.
_SURE = 0.4
_LIKELY = 0.2
_IN_DOUBT = 0.02
# In a raid, real craters among the negatives would teach that craters are none, so the starter is generous there.
# On quiet ground its best detections are false, and are the very look-alikes that must be learnt.
_LONE_PER_KM2 = 1.5
_COMPANIONS = 20.0
_SHAVED_PER_KM2 = 14  # about the craters that the starter misses in a raid; on quiet ground, few enough to spare
# Too weak to learn the real craters as negatives, so that their weights keep growing.
_GENTLE = Settings(trees=300, depth=3, shrinkage=0.1, feature_share=0.125, l2=5.0, split_rows=5000)


def starter_craters(starter: Model, scene: Scene) -> np.ndarray:
    """What the starter finds on the ground that nobody labelled, as rows of x, y, diameter and probability."""
    unlabelled = scene.coverage - scene.labelled
    tiles = [tile for tile in scene.tiles if (unlabelled & as_shape(tile.box)).area > 0]
    parts = [starter.candidates(t.pyramid, t.box, scene.levels_m, partial(within, scene.coverage)) for t in tiles]
    assert isinstance(starter.context, RaidContext)
    context = replace(starter.context, lone_per_km2=_LONE_PER_KM2, companions=_COMPANIONS)
    found = replace(starter, context=context).craters(Candidates.joined([Candidates.none(), *parts]), 1)
    return found[within(unlabelled, found) & (closest(found[:, :3], scene.labels.circles)[1] > 1)]


def with_craters_marked(scene: Scene, found: np.ndarray) -> Scene:
    """All its ground counts as labelled. The sure craters are examples, and the doubtful ones are no negatives."""
    marked = found[found[:, 3] > _IN_DOUBT]
    sure = (marked[:, 3] > _SURE) & (marked[:, 2] >= scene.levels_m[0] / 1.3)
    labels = scene.labels + PhotoLabels.added(marked, np.where(sure, Role.CRATER, Role.NEUTRAL))
    return replace(scene, labels=labels, labelled=scene.coverage)


def with_likely_craters(scene: Scene, found: np.ndarray) -> Scene:
    """For calibration, which would be too hopeful without the hardest look-alikes."""
    labels = scene.labels + PhotoLabels.added(found[found[:, 3] > _LIKELY], Role.NEUTRAL)
    return replace(scene, labels=labels, labelled=scene.coverage)


def shave_negatives(
    scenes: Sequence[Scene], found: Sequence[np.ndarray], planted: Sequence[Scene], seed: int, jobs: int | None
) -> list[Scene]:
    """The scenes with the hardest of the starter's remaining candidates made neutral."""
    negatives = [own[scene.is_background(own[:, :3]), :3] for scene, own in zip(scenes, found, strict=True)]
    count = sum(map(len, negatives))
    if count < 10 * FOLDS:
        return list(scenes)
    random = np.random.default_rng(seed)
    circles = negatives + [
        jittered(scene.labels.craters.circles, random, *CASCADE_ERROR) for scene in (*scenes, *planted)
    ]
    homes = [*scenes, *scenes, *planted]
    vectors = np.vstack([scene.vectors(own, sunlit=False) for scene, own in zip(homes, circles, strict=True)])
    crater = np.arange(len(vectors)) >= count
    samples = Samples(crater.astype(int), protected=crater)
    binned = bin_features(vectors, 32)
    fold_of = assign_folds(samples, FOLDS, seed)
    unshaved = cross_validate(binned, samples, replace(_GENTLE, seed=seed), fold_of, jobs)
    # No held-out error can choose this share, as it would count every real crater that is found as a mistake.
    area_km2 = sum(scene.coverage.area for scene, own in zip(scenes, negatives, strict=True) if len(own)) / 1e6
    share = min(_SHAVED_PER_KM2 * area_km2 / count, 0.1)
    dropped = shave(binned, samples, unshaved, fold_of, Shaving((share,), choose_trees=False), jobs).dropped
    each = np.split(dropped[:count], np.cumsum(list(map(len, negatives)))[:-1])
    return [
        replace(scene, labels=scene.labels + PhotoLabels.added(own[hardest], Role.NEUTRAL))
        for scene, own, hardest in zip(scenes, negatives, each, strict=True)
    ]
