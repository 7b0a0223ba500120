"""Shaving (Merler, Caprile and Furlanello, 2004): drop the hardest rows in growing steps and keep the best step."""

from dataclasses import dataclass, replace

import numpy as np

from geoboost.boosting.binning import Binned
from geoboost.boosting.hardness import measure_hardness
from geoboost.boosting.run import Run, boost
from geoboost.boosting.samples import Samples
from geoboost.boosting.settings import Settings
from geoboost.boosting.validation import Validation, cautious_gain, cross_validate, for_fold, lowest
from geoboost.threads import ordered_map

STEPS = (0.0, 0.02, 0.05, 0.09, 0.13, 0.17, 0.21, 0.26, 0.32, 0.4)  # each costs a whole cross-validation
MOST_OF_A_CLASS = 0.5  # with more wrong labels than right ones, nothing tells which are which
_SUREST_SHARE = 0.1  # fewer rows would give a noisy share, and more would reach into the classes' overlap
_CLEAR_GAIN = 0.5  # standard errors; on few rows, the best of many steps is partly luck


@dataclass(frozen=True)
class Shaving:
    """How to shave.

    shares: the steps to try; one share fixes the amount. None tries `STEPS` until one passes the share of
        labels that seem wrong.
    by_class: take the share from each class, rather than the hardest rows of whatever class.
    choose_trees: choose the number of trees along with the share.
    price: added to the held-out loss for each unit of share, where dropping a good row does harm elsewhere.
    """

    shares: tuple[float, ...] | None = None
    measure: str = "mean_log_weight"
    by_class: bool = True
    choose_trees: bool = True
    price: float = 0.0

    def __post_init__(self) -> None:
        if self.shares is not None and not (self.shares and all(0 <= s <= MOST_OF_A_CLASS for s in self.shares)):
            raise ValueError(f"The shares to shave must be from 0 to {MOST_OF_A_CLASS}, not {self.shares}.")


@dataclass(frozen=True, eq=False)
class Shaved:
    """The final run, and how it was arrived at."""

    run: Run
    settings: Settings  # of the final run
    ranking: Settings  # of the runs that measured hardness
    hardness: np.ndarray
    dropped: np.ndarray
    share: float
    shares: np.ndarray
    errors: np.ndarray  # cross-validated at each of `shares`, with the final number of trees


def shaving_order(hardness: np.ndarray, samples: Samples, *, by_class: bool = True) -> np.ndarray:
    """The share at which each row goes, so `order <= share` marks the dropped rows; inf for rows that never go.

    Shares count the units that may be shaved, and a unit is as hard as the mean of its rows. A unit with a protected
    row stays, and so does the easier half of every class.
    """
    rows = np.flatnonzero(samples.row_weights())
    y = np.asarray(samples.y, int)[rows]
    names = rows if samples.units is None else np.unique(np.asarray(samples.units)[rows], return_inverse=True)[1]
    _, first, unit = np.unique(names * (y.max() + 1) + y, return_index=True, return_inverse=True)
    label = y[first]
    mean = np.bincount(unit, hardness[rows]) / np.bincount(unit)
    protected = np.zeros(len(rows)) if samples.protected is None else np.asarray(samples.protected)[rows]
    free = np.flatnonzero(np.bincount(unit, protected) == 0)
    queue = free[np.argsort(-mean[free], kind="stable")]
    share = np.full(len(label), np.inf)
    for name, size in zip(*np.unique(label, return_counts=True), strict=True):
        own = queue[label[queue] == name]
        going = own[: int(MOST_OF_A_CLASS * size)]
        share[going] = np.arange(1, len(going) + 1) / len(own)
    if not by_class:
        going = queue[share[queue] < np.inf]
        share[going] = np.arange(1, len(going) + 1) / len(queue)
    order = np.full(len(hardness), np.inf)
    order[rows] = share[unit]
    return order


def shave(
    binned: Binned, samples: Samples, unshaved: Validation, fold_of: np.ndarray, plan: Shaving, jobs: int | None = 1
) -> Shaved:
    """Rank, choose the share on folds that are never shaved, and fit to the rows that remain.

    `unshaved` is `cross_validate` of the wanted settings on the same folds. Its loss judges the shares too.
    """
    settings = unshaved.settings
    weights = samples.row_weights()
    # Run for longer, and the trees learn the wrong labels too, which then no longer stand out.
    ranking = replace(settings, trees=min(settings.trees, 2 * unshaved.best_trees))
    # Each fold ranks without its held-out rows, or their labels would leak into the choice of the share.
    outside = {
        fold: replace(samples, weights=samples.weights_outside(fold, fold_of)) for fold in np.unique(fold_of).tolist()
    }

    def rank(fold: int) -> np.ndarray:
        return measure_hardness(binned, samples.y, for_fold(ranking, fold), outside[fold].weights, plan.measure)

    ranks = dict(zip(outside, ordered_map(rank, outside, jobs), strict=True))
    orders = {fold: shaving_order(ranks[fold], outside[fold], by_class=plan.by_class) for fold in outside}

    def validated(share: float) -> Validation:
        if share == 0:
            return unshaved
        return cross_validate(binned, samples, settings, fold_of, jobs, lambda f: orders[f] <= share, unshaved.loss)

    shares = np.unique(plan.shares or _plausible_steps(unshaved, samples, plan.by_class))
    validations = [validated(share) for share in shares]
    step, stage = _best_step(validations, shares, plan)
    settings = replace(settings, trees=int(unshaved.stages[stage]))
    errors = np.array([validation.errors[stage] for validation in validations])
    hardness = _pool(ranks, fold_of, plan.measure)
    dropped = shaving_order(hardness, samples, by_class=plan.by_class) <= shares[step]
    run = boost(binned, samples.y, settings, weights * ~dropped, jobs=jobs)
    return Shaved(run, settings, ranking, hardness, dropped, float(shares[step]), shares, errors)


def _best_step(validations: list[Validation], shares: np.ndarray, plan: Shaving) -> tuple[int, int]:
    """The share and the stage, chosen together. Stopping early without shaving must be clearly beaten."""
    first = validations[0]
    errors = np.array([validation.errors for validation in validations]) + plan.price * shares[:, None]
    step, stage = lowest(errors) if plan.choose_trees else (lowest(errors[:, -1:])[0], -1)
    if shares[0] > 0:
        return step, stage
    plain = first.best_stage if plan.choose_trees else -1
    gain = cautious_gain(first.losses[plain], validations[step].losses[stage], first.weights, _CLEAR_GAIN)
    return (step, stage) if step and gain > plan.price * shares[step] else (0, plain)


def _plausible_steps(unshaved: Validation, samples: Samples, by_class: bool) -> tuple[float, ...]:
    """Where classes merely overlap, the rows that a model is surest of are right. Wrong labels lie among those too."""
    used = unshaved.weights > 0
    mistakes = unshaved.best_losses[used]
    if by_class:
        label = np.asarray(samples.y, int)[used]
        wrong_share = (np.bincount(label, mistakes) / np.maximum(np.bincount(label), 1)).max()
    else:
        scores = unshaved.best_scores[used]
        sureness = np.abs(scores) if scores.ndim == 1 else np.diff(np.sort(scores)[:, -2:])[:, 0]
        wrong_share = min(mistakes.mean(), mistakes[sureness >= np.quantile(sureness, 1 - _SUREST_SHARE)].mean())
    return STEPS[: np.searchsorted(STEPS, wrong_share) + 1]


def _pool(ranks: dict[int, np.ndarray], fold_of: np.ndarray, measure: str) -> np.ndarray:
    """The mean over the runs that fitted a row, and where the measure allows, as much again from the one that did not.

    A run that fitted a row has bent towards its label, and one that did not knows less. Together they rank best.
    """
    fitted = np.sum([hardness * (fold_of != fold) for fold, hardness in ranks.items()], axis=0) / (len(ranks) - 1)
    if measure != "mean_log_weight":
        return fitted
    return (fitted + np.sum([hardness * (fold_of == fold) for fold, hardness in ranks.items()], axis=0)) / 2
