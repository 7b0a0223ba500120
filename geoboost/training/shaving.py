"""The regularized AdaBoost on labels: rank them by the history of their weights, and drop the hardest."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from geoboost.boosting import Samples, Settings, Shaving, bin_features, cross_validate, shave
from geoboost.detection.log_odds import sigmoid
from geoboost.labels.audit import Correction, moved_onto, unlabelled_craters
from geoboost.labels.photo_labels import PhotoLabels, Role
from geoboost.labels.scene import Scene
from geoboost.training.folds import FOLDS, Folds, make_folds
from geoboost.training.samples import Rows, jittered

GENTLE = Settings(trees=120, depth=2, shrinkage=0.2, feature_share=0.125, l2=5.0, split_rows=4000)
"""Too weak to learn the wrong labels, so that their weights keep growing."""
_SHARES = (0.0, 0.02, 0.05, 0.09, 0.13, 0.17, 0.21, 0.26)  # if over a quarter are wrong, no ranking finds them
# Of a dropped label, in missed craters: the later stages have one example less. Dropping the last of the wrong labels
# gains about 0.25 each, so a price near that leaves it to chance whether they go.
_PRICE = 0.15
_LABEL_ROWS = 3000  # few labels get shifted copies up to this, which steadies their hardness
_LOOK_ALIKES_PER_LABEL = 4  # with many more, every faint crater would be hard
_PLAIN_GROUND = 3000  # as many as the labels' rows, so that both kinds of error count alike


@dataclass(frozen=True, eq=False)
class LabelSamples:
    """Texture vectors at the labels, at the detector's false alarms, and at random on the labelled ground."""

    rows: Rows
    folds: np.ndarray
    label: np.ndarray
    """For each row, its place among the `labels.craters` of all scenes; `PLAIN` or `LOOK_ALIKE` for negatives."""
    protected: np.ndarray
    """The rows of verdicts and confirmed labels, and all negatives."""

    PLAIN = -1
    LOOK_ALIKE = -2

    def __getitem__(self, rows: np.ndarray) -> LabelSamples:
        return LabelSamples(self.rows[rows], self.folds[rows], self.label[rows], self.protected[rows])

    def loss(self, scores: np.ndarray, rows: np.ndarray) -> np.ndarray:
        """The chance that a label is missed, or that plain ground is taken for a crater.

        Wrong clicks teach that plain ground may be a crater, so it falls until they are gone, and rises when good
        labels go. Look-alikes do not count: they would reward dropping every faint crater.
        """
        crater = sigmoid(2 * scores[0])
        label = self.label[rows]
        return np.where(label >= 0, 1 - crater, crater * (label == self.PLAIN))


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
    protected = np.concatenate([scene.labels.craters.protected for scene in scenes])
    return LabelSamples(Rows.joined(parts), np.concatenate(own_folds), label, (label < 0) | protected[label.clip(0)])


def _plain_ground(scene: Scene, count: int, random: np.random.Generator) -> np.ndarray:
    if not count or not len(scene.labels.craters):
        return np.empty((0, 3))
    left, top, right, bottom = scene.labelled.bounds
    tries = min(round(count * scene.labelled.envelope.area / scene.labelled.area), 100 * count)
    sizes_m = random.choice(scene.labels.craters.circles[:, 2], tries)
    circles = np.column_stack([random.uniform((left, top), (right, bottom), (tries, 2)), sizes_m])
    return circles[scene.is_background(circles)]


def shave_labels(samples: LabelSamples, seed: int, jobs: int | None) -> LabelHardness:
    """A label goes with all its copies. The share is the one with the least `loss` on held-out ground."""
    rows = samples.rows
    binned = bin_features(rows.vectors, 32)
    shaveable = Samples(rows.targets, rows.weights, None, samples.label, samples.protected, rows.excluded)
    settings = replace(GENTLE, seed=seed)
    unshaved = cross_validate(binned, shaveable, settings, samples.folds, jobs, loss=samples.loss)
    crater = samples.label >= 0
    plan = Shaving(_SHARES, choose_trees=False, price=_PRICE * np.average(crater, weights=rows.weights))
    shaved = shave(binned, shaveable, unshaved, samples.folds, plan, jobs)
    _, own, counts = np.unique(samples.label[crater], return_inverse=True, return_counts=True)
    hardness = np.bincount(own, shaved.hardness[crater]) / counts
    return LabelHardness(hardness, np.bincount(own, shaved.dropped[crater]) > 0)


def correct_labels(
    scenes: Sequence[Scene], found: Sequence[np.ndarray], labelled_share: float, seed: int, jobs: int | None
) -> list[Correction]:
    """Move labels onto a first detector's craters, spare the craters that have none, and shave the rest."""
    moved = list(map(moved_onto, scenes, found, strict=True))
    spared = [
        PhotoLabels.added(unlabelled_craters(*pair, labelled_share), Role.NEUTRAL)
        for pair in zip(moved, found, strict=True)
    ]
    wary = [replace(scene, labels=scene.labels + own) for scene, own in zip(moved, spared, strict=True)]
    shaved = shave_labels(label_samples(wary, found, make_folds(wary, FOLDS, seed), seed), seed, jobs)
    ends = np.cumsum([len(scene.labels.craters) for scene in moved])[:-1]
    return list(
        map(
            Correction,
            scenes,
            moved,
            np.split(shaved.hardness, ends),
            np.split(shaved.dropped, ends),
            spared,
            strict=True,
        )
    )
