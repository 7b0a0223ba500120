"""Cross-validation of a boosting run at growing numbers of trees, for the price of one run a fold."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from geoboost.boosting.binning import Binned
from geoboost.boosting.rules import Rule
from geoboost.boosting.run import boost, with_costs
from geoboost.boosting.samples import Samples
from geoboost.boosting.settings import Settings
from geoboost.threads import ordered_map


@dataclass(frozen=True, eq=False)
class Validation:
    """What models that never saw a row made of it."""

    settings: Settings
    stages: np.ndarray  # numbers of trees, growing by about √2 up to `settings.trees`
    losses: np.ndarray  # (stages, rows): 1 for a wrong class, else 0; or the squared error
    scores: np.ndarray  # after the last stage, shaped as `Run.scores`
    weights: np.ndarray

    @property
    def errors(self) -> np.ndarray:
        """The weighted mean loss at each stage."""
        return np.average(self.losses, axis=1, weights=self.weights)

    @property
    def best_stage(self) -> int:
        return lowest(self.errors)[0]

    @property
    def best_trees(self) -> int:
        return int(self.stages[self.best_stage])


def cross_validate(
    binned: Binned,
    samples: Samples,
    settings: Settings,
    fold_of: np.ndarray,
    jobs: int | None = 1,
    dropped: Callable[[int], np.ndarray] | None = None,
) -> Validation:
    """Fit without each fold in turn. `dropped(fold)` marks rows to leave out of that fit; all rows are still judged."""
    y = np.asarray(samples.y)
    weights = samples.row_weights()
    stages = np.unique(np.ceil(settings.trees / np.sqrt(2) ** np.arange(2 * np.log2(settings.trees) + 1) - 1e-9))
    position = {int(trees): index for index, trees in enumerate(stages)}
    losses = np.zeros((len(stages), len(y)), np.float64 if settings.rule == "squared" else np.uint8)

    def fit(fold: int) -> np.ndarray:
        held = np.flatnonzero(fold_of == fold)
        reached = 0

        def judge(rule: Rule) -> None:
            nonlocal reached
            if rule.rounds in position:
                losses[reached, held] = _losses(rule.scores[:, held], y[held], settings)
                reached += 1

        kept = (fold_of != fold) if dropped is None else (fold_of != fold) & ~dropped(fold)
        scores = boost(binned, y, for_fold(settings, fold), weights * kept, watch=judge).scores[held]
        losses[reached:, held] = _losses(np.atleast_2d(scores.T), y[held], settings)  # a run may stop early
        return scores

    folds = np.unique(fold_of).tolist()
    scores = np.concatenate(list(ordered_map(fit, folds, jobs)))
    scores[np.argsort(fold_of, kind="stable")] = scores.copy()
    return Validation(settings, stages.astype(int), losses, scores, with_costs(weights, y, settings))


def for_fold(settings: Settings, fold: int) -> Settings:
    """Folds draw differently, so that averaging over them also averages out chance."""
    return replace(settings, seed=settings.seed + 1 + fold)


def best_of(validations: Sequence[Validation]) -> Validation:
    """The first, unless another beats it by more than the standard error of their difference."""
    first = validations[0]
    share = first.weights / first.weights.sum()

    def cautious_gain(other: Validation) -> float:
        gain = first.losses[first.best_stage].astype(float) - other.losses[other.best_stage]
        mean = (share * gain).sum()
        return mean - np.sqrt(((share * (gain - mean)) ** 2).sum())

    return max(validations, key=cautious_gain)


def lowest(errors: np.ndarray) -> tuple[int, ...]:
    """The index of the lowest error after blurring with its neighbours: a wide valley is more than luck."""
    for axis, size in enumerate(errors.shape):
        before, after = (errors.take(np.arange(size) + step, axis, mode="clip") for step in (-1, 1))
        errors = (before + 2 * errors + after) / 4
    # On a tie, more trees: they widen the margins, which a count of mistakes cannot see.
    *others, from_end = np.unravel_index(errors[..., ::-1].argmin(), errors.shape)
    return (*map(int, others), errors.shape[-1] - 1 - int(from_end))


def _losses(scores: np.ndarray, y: np.ndarray, settings: Settings) -> np.ndarray:
    if settings.rule == "squared":
        return (scores[0] - y) ** 2
    return (scores[0] > 0 if len(scores) == 1 else scores.argmax(axis=0)) != y
