"""The regularized AdaBoost on labels: rank them by the history of their weights, and drop the hardest."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from geoboost.boosting import Samples, Settings, bin_features, boost, shaving_order
from geoboost.detection.matching import Ranking
from geoboost.labels.audit import Correction, moved_onto, unlabelled_craters
from geoboost.labels.photo_labels import PhotoLabels
from geoboost.labels.scene import Scene
from geoboost.threads import ordered_map
from geoboost.training.folds import FIRST_FOLDS, Folds, make_folds
from geoboost.training.samples import Rows, jittered

GENTLE = Settings(trees=120, depth=2, shrinkage=0.2, feature_share=0.125, l2=5.0, split_rows=4000)
"""Too weak to learn the wrong labels, so that their weights keep growing."""
_FURTHER_SHARES = (0.0, 0.02, 0.05, 0.1, 0.17)
_LABEL_ROWS = 3000
_LOOK_ALIKES_PER_LABEL = 4
_PLAIN_GROUND = 3000
_GAIN_THAT_PAYS = 0.1  # of held-out average precision, for each share of the labels dropped


@dataclass(frozen=True, eq=False)
class LabelSamples:
    """Texture vectors at the labels, at the detector's false alarms, and at random on the labelled ground."""

    rows: Rows
    folds: np.ndarray
    label: np.ndarray
    """For each row, its place among the `labels.craters` of all scenes; `PLAIN` or `LOOK_ALIKE` for negatives."""
    protected: np.ndarray
    """The rows of verdicts, and all negatives."""

    PLAIN = -1
    LOOK_ALIKE = -2

    def __getitem__(self, rows: np.ndarray) -> "LabelSamples":
        return LabelSamples(self.rows[rows], self.folds[rows], self.label[rows], self.protected[rows])


@dataclass(frozen=True, eq=False)
class LabelHardness:
    """One entry for each of the `labels.craters` of all scenes."""

    hardness: np.ndarray
    dropped: np.ndarray


def label_samples(
    scenes: Sequence[Scene], found: Sequence[np.ndarray], folds: Folds, seed: int, copies: int | None = None
) -> LabelSamples:
    random = np.random.default_rng(seed)
    total = folds.craters
    copies = copies or max(1, min(6, _LABEL_ROWS // total))
    area = sum(scene.labelled.area for scene in scenes)
    parts = []
    own_folds = []
    labels = []
    first = 0
    for scene, detections, excluded in zip(scenes, found, folds.crater_excluded, strict=True):
        craters = scene.labels.craters.circles.repeat(copies, axis=0)
        look_alikes = detections[scene.is_background(detections[:, :3]), :3][: _LOOK_ALIKES_PER_LABEL * len(excluded)]
        plain = _plain_ground(scene, round(_PLAIN_GROUND * scene.labelled.area / area), random)
        negatives = np.vstack([look_alikes, plain])
        circles = np.vstack([jittered(craters, random, 0.04, 0.1) if copies > 1 else craters, negatives])
        vectors = scene.vectors(circles, sunlit=True)
        crater = np.arange(len(circles)) < len(craters)
        all_excluded = np.append(excluded.repeat(copies), folds.excluded(scene, negatives))
        parts.append(Rows.of(vectors, crater, np.where(crater, 1 / copies, 1), all_excluded))
        own_folds.append(folds.at(scene, np.vstack([craters, negatives])))
        kinds = np.repeat([LabelSamples.LOOK_ALIKE, LabelSamples.PLAIN], [len(look_alikes), len(plain)])
        labels.append(np.append(first + np.arange(len(excluded)).repeat(copies), kinds))
        first += len(excluded)
    label = np.concatenate(labels)
    reviewed = np.concatenate([scene.labels.craters.reviewed for scene in scenes])
    return LabelSamples(Rows.joined(parts), np.concatenate(own_folds), label, (label < 0) | reviewed[label.clip(0)])


def _plain_ground(scene: Scene, count: int, random: np.random.Generator) -> np.ndarray:
    if not count or not len(scene.labels.craters):
        return np.empty((0, 3))
    left, top, right, bottom = scene.labelled.bounds
    tries = min(round(count * scene.labelled.envelope.area / scene.labelled.area), 100 * count)
    sizes_m = random.choice(scene.labels.craters.circles[:, 2], tries)
    circles = np.column_stack([random.uniform((left, top), (right, bottom), (tries, 2)), sizes_m])
    return circles[scene.is_background(circles)]


def shave_labels(samples: LabelSamples, seed: int, jobs: int | None) -> LabelHardness:
    """A label goes with all its copies. Each fold ranks and shaves without the ground on which it is then scored."""
    rows = samples.rows
    label = samples.label
    settings = replace(GENTLE, seed=seed)
    crater = label >= 0
    binned = bin_features(rows.vectors, 32)
    folds = np.unique(samples.folds).tolist()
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


def correct_labels(
    scenes: Sequence[Scene], found: Sequence[np.ndarray], labelled_share: float, seed: int, jobs: int | None
) -> list[Correction]:
    """Move labels onto a first detector's craters, spare the craters that have none, and shave the rest."""
    moved = list(map(moved_onto, scenes, found))
    spared = [PhotoLabels.neutral(unlabelled_craters(*pair, labelled_share)) for pair in zip(moved, found, strict=True)]
    wary = [replace(scene, labels=scene.labels + own) for scene, own in zip(moved, spared, strict=True)]
    shaved = shave_labels(label_samples(wary, found, make_folds(wary, FIRST_FOLDS, seed), seed), seed, jobs)
    ends = np.cumsum([len(scene.labels.craters) for scene in moved])[:-1]
    return list(map(Correction, scenes, moved, np.split(shaved.hardness, ends), np.split(shaved.dropped, ends), spared))
