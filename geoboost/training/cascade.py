"""Training the cascade."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from geoboost.boosting import Forest, Settings, bin_features, boost
from geoboost.detection.cascade import DEPTH, Cascade
from geoboost.detection.model import LEVELS_PER_OCTAVE
from geoboost.features.channels import CHANNEL_COUNT, CRATER_PX, channels_at
from geoboost.features.raster import Box
from geoboost.labels.scene import Scene, Tile, as_shape
from geoboost.threads import ordered_map
from geoboost.training.folds import Folds, allowed
from geoboost.training.pasting import PastedTile
from geoboost.training.samples import Held, Rows, fit_forests, thinned

# Few, bold trees, since the first ones are put to every pixel. Each split is sought on a sample of rows and channels.
SETTINGS = Settings(trees=256, depth=DEPTH, shrinkage=0.3, feature_share=0.4, l2=5.0, split_rows=8000)
GATES = {16: 0.12, 64: 0.04, 256: 0.014}
"""After so many trees, this share of the background's pixels goes on.

A last share of 0.01 loses craters where they lie close together. Gates set by the training craters are too tight for
new film, since the trees have learnt those very craters.
"""
_BACKGROUND_PIXELS = 200_000  # half of them set the gates, and over a thousand of those pass the last
_HARD_PIXELS = 30_000  # the rest is plain ground, which adds time and teaches nothing
_ROUGH_TREES = 16  # enough to tell plain ground from the rest
_BACKGROUND_WEIGHT = 4.0  # of the craters' weight; by their true share, the first trees would reject every pixel


def fit_cascades(
    scenes: Sequence[Scene],
    pasted_tiles: Sequence[PastedTile],
    folds: Folds,
    models: Sequence[Held],
    seed: int,
    jobs: int | None,
) -> dict[Held, Cascade]:
    random = np.random.default_rng(seed)
    settings = replace(SETTINGS, seed=seed)
    craters = [
        _crater_pixels(pasted.tile, pasted.levels_m, pasted.circles, pasted.excluded, random) for pasted in pasted_tiles
    ]
    for scene, excluded in zip(scenes, folds.crater_excluded, strict=True):
        circles = scene.labels.craters.circles
        for tile, own in scene.by_tile(circles):
            pixels = _crater_pixels(tile, scene.levels_m, circles[own], excluded[own], random)
            craters.append(replace(pixels, weights=pixels.weights * scene.crater_weight))
    positives = Rows.joined(craters)
    background, photographed = _background_pixels(scenes, folds, seed, jobs)
    gauge = background[np.flatnonzero(photographed)[::2]]
    positives = replace(
        positives, weights=positives.weights * len(background) / positives.weights.sum() / _BACKGROUND_WEIGHT
    )
    # A first rough forest says which of the background is worth a place in the real fit.
    first = Rows.joined([positives, _drawn(background, np.ones(len(background)), random)])
    rough_settings = replace(settings, trees=_ROUGH_TREES)
    rough: Forest = boost(bin_features(first.vectors), first.targets, rough_settings, first.weights).forest
    rows = Rows.joined([positives, _drawn(background, np.exp(rough.score(background.vectors)), random)])
    forests = fit_forests(rows, settings, models, jobs)

    def with_gates(held: Held) -> Cascade:
        seen = allowed(gauge.excluded, held)
        # A small photo may lie in the held-out fold alone. The gates still have to be set on the user's ground.
        is_enough = seen.mean() >= 1 / folds.count
        return _gated(forests[held], gauge.vectors[seen] if is_enough else gauge.vectors)

    return dict(zip(models, ordered_map(with_gates, models, jobs), strict=True))


def _drawn(rows: Rows, importance: np.ndarray, random: np.random.Generator) -> Rows:
    drawn, weights = thinned(importance, _HARD_PIXELS, random)
    return replace(rows[drawn], weights=weights)


def _gated(forest: Forest, background: np.ndarray) -> Cascade:
    total = len(background)
    trees = np.minimum(list(GATES), len(forest))
    scores = []
    for count, share in zip(trees, GATES.values(), strict=True):
        reached = forest[:count].score(background)
        best = np.argsort(-reached, kind="stable")[: int(share * total) + 1]
        background = background[best]
        scores.append(reached[best].min(initial=100))
    return Cascade(forest, trees, np.array(scores))


def _crater_pixels(
    tile: Tile, levels_m: np.ndarray, circles: np.ndarray, excluded: np.ndarray, random: np.random.Generator
) -> Rows:
    """Two pixels near each centre, on the one or two levels nearest to the crater's size."""
    parts = []
    sizes_m = circles[:, 2].clip(levels_m[0], levels_m[-1])
    for level_m in levels_m:
        chosen = np.flatnonzero(np.abs(np.log2(sizes_m / level_m)) < 0.75 / LEVELS_PER_OCTAVE)
        nudge = random.uniform(-0.3, 0.3, (len(chosen), 2)) * level_m / CRATER_PX
        points = np.vstack([circles[chosen, :2] + nudge, circles[chosen, :2] - nudge])
        parts.append(Rows.of(_channels(tile, level_m, points), 1, 1, np.tile(excluded[chosen], 2)))
    return Rows.joined(parts)


def _background_pixels(scenes: Sequence[Scene], folds: Folds, seed: int, jobs: int | None) -> tuple[Rows, np.ndarray]:
    """Also which of them lie on the user's ground as it is. Only those say what a gate will let through."""
    pixels = sum(scene.labelled.area * ((CRATER_PX / scene.levels_m) ** 2).sum() for scene in scenes)
    share = min(1.0, _BACKGROUND_PIXELS / pixels)
    work = [(scene, tile) for scene in scenes for tile in scene.tiles if scene.labelled.intersects(as_shape(tile.box))]

    def draw(index: int) -> Rows:
        scene, tile = work[index]
        random = np.random.default_rng([seed, index])
        parts = []
        left, top, right, bottom = (scene.labelled & as_shape(tile.box)).bounds
        for level_m in scene.levels_m:
            count = round(share * (right - left) * (bottom - top) * (CRATER_PX / level_m) ** 2)
            circles = np.column_stack(
                [random.uniform((left, top), (right, bottom), (count, 2)), np.full(count, level_m)]
            )
            circles = circles[scene.is_background(circles)]
            parts.append(Rows.of(_channels(tile, level_m, circles), 0, 1, folds.excluded(scene, circles)))
        return Rows.joined(parts)

    parts = list(ordered_map(draw, range(len(work)), jobs))
    return Rows.joined(parts), np.repeat([scene.as_photographed for scene, _ in work], list(map(len, parts)))


def _channels(tile: Tile, level_m: float, points: np.ndarray) -> np.ndarray:
    if not len(points):
        return np.empty((0, CHANNEL_COUNT), np.int16)
    level = tile.pyramid.level(level_m, Box(*points[:, :2].min(axis=0), *points[:, :2].max(axis=0)))
    return channels_at(level.values, *level.to_pixels(points[:, 0], points[:, 1]))
