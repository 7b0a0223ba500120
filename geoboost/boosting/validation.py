"""Cross-validation of a boosting run at growing numbers of trees, for the price of one run a fold."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from geoboost.boosting.binning import Binned
from geoboost.boosting.rules import Rule
from geoboost.boosting.run import boost, with_costs
from geoboost.boosting.samples import Samples
from geoboost.boosting.settings import Settings
from geoboost.threads import ordered_map

type Loss = Callable[[np.ndarray, np.ndarray], np.ndarray]
"""From one fold's held-out scores (outputs, rows) and the numbers of their rows, the loss of each row."""


@dataclass(frozen=True, eq=False)
class Validation:
    """What models that never saw a row made of it."""

    settings: Settings
    stages: np.ndarray  # numbers of trees, growing by about √2 up to `settings.trees`
    losses: np.ndarray  # (stages, rows): 1 for a wrong class, else 0; or the squared error; or what `loss` gives
    staged_scores: np.ndarray  # for each stage, shaped as `Run.scores`
    weights: np.ndarray
    loss: Loss | None = None

    @property
    def scores(self) -> np.ndarray:
        return self.staged_scores[-1]

    @property
    def best_scores(self) -> np.ndarray:
        return self.staged_scores[self.best_stage]

    @property
    def errors(self) -> np.ndarray:
        """The weighted mean loss at each stage."""
        return np.average(self.losses, axis=1, weights=self.weights)

    @property
    def best_stage(self) -> int:
        return lowest(self.errors)[0]

    @property
    def best_losses(self) -> np.ndarray:
        return self.losses[self.best_stage]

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
    loss: Loss | None = None,
) -> Validation:
    """Fit without each fold in turn. `dropped(fold)` marks rows to leave out of that fit; all rows are still judged."""
    y = np.asarray(samples.y)
    weights = samples.row_weights()
    stages = np.unique(np.ceil(settings.trees / np.sqrt(2) ** np.arange(2 * np.log2(settings.trees) + 1) - 1e-9))
    losses_of = loss or partial(_squared_errors if settings.rule == "squared" else _mistakes, y)

    def fit(fold: int) -> np.ndarray:
        """The held-out scores, (stages, outputs, rows)."""
        held = np.flatnonzero(fold_of == fold)
        staged: list[np.ndarray] = []

        def keep_stage(rule: Rule) -> None:
            if rule.rounds == stages[len(staged)]:
                staged.append(rule.scores[:, held])

        kept = samples.weights_outside(fold, fold_of) * (1 if dropped is None else ~dropped(fold))
        last = boost(binned, y, for_fold(settings, fold), kept, watch=keep_stage).scores[held]
        return np.array(staged + [np.atleast_2d(last.T)] * (len(stages) - len(staged)))  # a run may stop early

    folds = np.unique(fold_of).tolist()
    fitted = list(ordered_map(fit, folds, jobs))
    losses = [
        [losses_of(stage, np.flatnonzero(fold_of == fold)) for stage in own]
        for fold, own in zip(folds, fitted, strict=True)
    ]
    back = np.argsort(fold_of, kind="stable").argsort()
    scores = np.concatenate(fitted, axis=2)[..., back]
    scores = scores[:, 0] if scores.shape[1] == 1 else scores.transpose(0, 2, 1)
    costs = with_costs(weights, y, settings)
    return Validation(settings, stages.astype(int), np.hstack(losses)[:, back], scores, costs, loss)


def for_fold(settings: Settings, fold: int) -> Settings:
    """Folds draw differently, so that averaging over them also averages out chance."""
    return replace(settings, seed=settings.seed + 1 + fold)


def best_of(validations: Sequence[Validation]) -> Validation:
    """The first, unless another beats it by more than the standard error of their difference."""
    first = validations[0]
    return max(validations, key=lambda other: cautious_gain(first.best_losses, other.best_losses, first.weights, 1))


def cautious_gain(before: np.ndarray, after: np.ndarray, weights: np.ndarray, standard_errors: float) -> float:
    """How far the mean loss of the same rows fell, less so many standard errors of that."""
    share = weights / weights.sum()
    gain = before.astype(float) - after
    mean = (share * gain).sum()
    return mean - standard_errors * np.sqrt(((share * (gain - mean)) ** 2).sum())


def lowest(errors: np.ndarray) -> tuple[int, ...]:
    """The index of the lowest error after blurring with its neighbours: a wide valley is more than luck."""
    for axis, size in enumerate(errors.shape):
        before, after = (errors.take(np.arange(size) + step, axis, mode="clip") for step in (-1, 1))
        errors = (before + 2 * errors + after) / 4
    # On a tie, more trees: they widen the margins, which a count of mistakes cannot see.
    *others, from_end = np.unravel_index(errors[..., ::-1].argmin(), errors.shape)
    return (*map(int, others), errors.shape[-1] - 1 - int(from_end))


def _squared_errors(y: np.ndarray, scores: np.ndarray, rows: np.ndarray) -> np.ndarray:
    return (scores[0] - y[rows]) ** 2


def _mistakes(y: np.ndarray, scores: np.ndarray, rows: np.ndarray) -> np.ndarray:
    return (scores[0] > 0 if len(scores) == 1 else scores.argmax(axis=0)) != y[rows]
