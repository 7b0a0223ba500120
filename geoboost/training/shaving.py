"""The regularized AdaBoost on labels: rank them by the history of their weights, and drop the hardest."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from geoboost.boosting import Samples, Settings, bin_features, boost, shaving_order
from geoboost.detection.matching import Ranking
from geoboost.threads import ordered_map
from geoboost.training.folds import Folds
from geoboost.training.marks import jittered
from geoboost.training.samples import Rows
from geoboost.training.scene import Scene

GENTLE = Settings(trees=120, depth=2, shrinkage=0.2, feature_share=0.125, l2=5.0, split_rows=4000)
"""Too weak to learn the wrong labels, so that their weights keep growing."""
_FURTHER_SHARES = (0.0, 0.02, 0.05, 0.1, 0.17)
_LABEL_ROWS, _LOOK_ALIKES_PER_LABEL, _PLAIN_GROUND = 3000, 4, 3000
_GAIN_THAT_PAYS = 0.1  # of held-out average precision, for each share of the labels dropped


@dataclass(frozen=True, eq=False)
class LabelSamples:
    """Texture vectors at the labels, at the detector's false alarms, and at random on the labelled ground."""

    rows: Rows
    folds: np.ndarray
    label: np.ndarray
    """For each row, its place among the `marks.craters` of all scenes; `PLAIN` or `LOOK_ALIKE` for negatives."""
    protected: np.ndarray
    """The rows of verdicts, and all negatives."""

    PLAIN, LOOK_ALIKE = -1, -2

    def __getitem__(self, rows: np.ndarray) -> "LabelSamples":
        return LabelSamples(self.rows[rows], self.folds[rows], self.label[rows], self.protected[rows])


@dataclass(frozen=True, eq=False)
class LabelHardness:
    """One entry for each of the `marks.craters` of all scenes."""

    hardness: np.ndarray
    dropped: np.ndarray


def label_samples(
    scenes: Sequence[Scene], found: Sequence[np.ndarray], folds: Folds, seed: int, copies: int | None = None
) -> LabelSamples:
    random, total = np.random.default_rng(seed), folds.craters
    copies, area = copies or max(1, min(6, _LABEL_ROWS // total)), sum(scene.labelled.area for scene in scenes)
    parts, own_folds, labels, first = [], [], [], 0
    for scene, detections, bars in zip(scenes, found, folds.crater_bars, strict=True):
        craters = scene.marks.craters.circles.repeat(copies, axis=0)
        look_alikes = detections[scene.is_background(detections[:, :3]), :3][: _LOOK_ALIKES_PER_LABEL * len(bars)]
        plain = _plain_ground(scene, round(_PLAIN_GROUND * scene.labelled.area / area), random)
        negatives = np.vstack([look_alikes, plain])
        circles = np.vstack([jittered(craters, random, 0.04, 0.1) if copies > 1 else craters, negatives])
        vectors = scene.vectors(circles, sunlit=True)
        crater = np.arange(len(circles)) < len(craters)
        all_bars = np.append(bars.repeat(copies), folds.bars(scene, negatives))
        parts.append(Rows.of(vectors, crater, np.where(crater, 1 / copies, 1), all_bars))
        own_folds.append(folds.at(scene, np.vstack([craters, negatives])))
        kinds = np.repeat([LabelSamples.LOOK_ALIKE, LabelSamples.PLAIN], [len(look_alikes), len(plain)])
        labels.append(np.append(first + np.arange(len(bars)).repeat(copies), kinds))
        first += len(bars)
    label, reviewed = np.concatenate(labels), np.concatenate([scene.marks.craters.reviewed for scene in scenes])
    return LabelSamples(Rows.joined(parts), np.concatenate(own_folds), label, (label < 0) | reviewed[label.clip(0)])


def _plain_ground(scene: Scene, count: int, random: np.random.Generator) -> np.ndarray:
    if not count or not len(scene.marks.craters):
        return np.empty((0, 3))
    left, top, right, bottom = scene.labelled.bounds
    tries = min(round(count * scene.labelled.envelope.area / scene.labelled.area), 100 * count)
    sizes_m = random.choice(scene.marks.craters.circles[:, 2], tries)
    circles = np.column_stack([random.uniform((left, top), (right, bottom), (tries, 2)), sizes_m])
    return circles[scene.is_background(circles)]


def shave_labels(samples: LabelSamples, seed: int, jobs: int | None) -> LabelHardness:
    """A label goes with all its copies. Each fold ranks and shaves without the ground on which it is then scored."""
    rows, label, settings = samples.rows, samples.label, replace(GENTLE, seed=seed)
    crater, binned, folds = label >= 0, bin_features(rows.vectors, 32), np.unique(samples.folds).tolist()
    shaveable = Samples(rows.targets, units=label, protected=samples.protected)
    weights = {fold: rows.weights_for(fold) for fold in folds}
    runs = dict(
        zip(folds, ordered_map(lambda f: boost(binned, rows.targets, settings, weights[f]), folds, jobs), strict=True)
    )
    orders = {fold: shaving_order(runs[fold].hardness, replace(shaveable, weights=weights[fold])) for fold in folds}

    def held_out(scores: Sequence[np.ndarray]) -> np.ndarray:
        return np.sum([own * (samples.folds == fold) for fold, own in zip(folds, scores, strict=True)], axis=0)

    def merit(share: float) -> float:
        scores = held_out(
            [boost(binned, rows.targets, settings, weights[f] * (orders[f] > share)).scores for f in folds]
        )
        return Ranking.of(scores, crater, crater.sum()).average_precision - _GAIN_THAT_PAYS * share

    shares = np.minimum(
        _stray_share(held_out([run.scores for run in runs.values()]), label) + np.array(_FURTHER_SHARES), 0.5
    )
    share = shares[np.argmax(list(ordered_map(merit, shares, jobs)))]
    hardness = np.mean([run.hardness for run in runs.values()], axis=0)
    dropped = shaving_order(hardness, shaveable) <= share
    _, own, counts = np.unique(label[crater], return_inverse=True, return_counts=True)
    return LabelHardness(np.bincount(own, hardness[crater]) / counts, np.bincount(own, dropped[crater]) > 0)


def _stray_share(scores: np.ndarray, label: np.ndarray) -> float:
    """The share of labels that look like plain ground: 70 % of those score below 70 % of it, and few craters do."""
    plain = scores[label == LabelSamples.PLAIN]
    return float(np.mean(scores[label >= 0] < np.quantile(plain, 0.7)) / 0.7) if len(plain) else 0.0
