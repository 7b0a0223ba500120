"""Every learner on the same samples and the same spatial folds."""

import time
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial

import numpy as np
from joblib import parallel_config
from sklearn.ensemble import BaggingClassifier, RandomForestClassifier

from geoboost.boosting import bin_features, boost
from geoboost.detection.matching import Ranking
from geoboost.errors import InputError
from geoboost.labels.checks import LEAST_LABELS
from geoboost.learners import DEFAULT_LEARNER, LEARNERS
from geoboost.threads import thread_count
from geoboost.training.folds import allowed, make_folds
from geoboost.training.preparation import Prepared
from geoboost.training.samples import Rows
from geoboost.training.shaving import LabelSamples, label_samples, shave_labels
from geoboost.training.stages import CLASSIFIER

_FOLDS = 5  # more than in training, for a spread between them
_MOST_LABELS = 1000  # scikit-learn's trees are slow
NAMES = (*LEARNERS, "bagging", "random-forest")
type Scorer = Callable[[np.ndarray], np.ndarray]
"""From texture vectors to scores that are above 0 for a crater."""


def compare_learners(prepared: Prepared, seed: int, jobs: int | None) -> Iterator[dict[str, float | str]]:
    """One row of figures for each of `NAMES`. The held-out labels are never shaved."""
    if prepared.found is None:
        raise InputError(
            f"Comparing learners needs at least {LEAST_LABELS} labelled craters, with the ground around them. "
            "Mark more, for example with `geoboost label`."
        )
    folds = make_folds(prepared.scenes, _FOLDS, seed)
    samples = label_samples(prepared.scenes, prepared.found, folds, seed, copies=1)
    # Plain ground is easy, and scikit-learn's trees are slow.
    chance = np.where(samples.label == samples.PLAIN, 0.2, min(1, _MOST_LABELS / (samples.label >= 0).sum()))
    samples = samples[np.random.default_rng(seed).random(len(chance)) < chance]
    crater = samples.label >= 0
    for name in NAMES:
        start = time.perf_counter()
        scores = np.empty(len(crater))
        by_fold = []
        for fold in np.unique(samples.folds).tolist():
            held = samples.folds == fold
            seen = allowed(samples.rows.excluded, fold)
            scores[held] = _fit(name, samples[seen], seed, jobs)(samples.rows.vectors[held])
            if crater[held].any():
                by_fold.append(Ranking.of(scores[held], crater[held], int(crater[held].sum())).average_precision)
        precision, recall = Ranking.of(scores, crater, int(crater.sum())).at(0)
        yield {
            "learner": name,
            "average_precision": float(np.mean(by_fold)),
            "standard_error": float(np.std(by_fold) / np.sqrt(max(len(by_fold) - 1, 1))),
            "precision": precision,
            "recall": recall,
            "seconds": time.perf_counter() - start,
        }


def _fit(name: str, samples: LabelSamples, seed: int, jobs: int | None) -> Scorer:
    rows: Rows = samples.rows
    if name in LEARNERS:
        weights = rows.weights.copy()
        if name == DEFAULT_LEARNER:
            weights[samples.label >= 0] *= ~shave_labels(samples, seed, jobs).dropped
        settings = replace(CLASSIFIER, rule=LEARNERS[name], trees=200, seed=seed)
        return boost(bin_features(rows.vectors, 32), rows.targets, settings, weights).forest.score
    # Bagged trees that each read every feature take minutes; these read the same share as the boosted ones.
    bagging = partial(BaggingClassifier, n_estimators=20, max_features=CLASSIFIER.feature_share)
    kind = bagging if name == "bagging" else partial(RandomForestClassifier, n_estimators=60)
    with parallel_config(backend="threading"):
        fitted = kind(random_state=seed, n_jobs=thread_count(jobs)).fit(rows.vectors, rows.targets).set_params(n_jobs=1)
    return lambda vectors: fitted.predict_proba(vectors)[:, -1] - 0.5
