"""AdaBoost with shaving, as a scikit-learn classifier."""

from dataclasses import dataclass
from itertools import product
from typing import Any

import numpy as np
from joblib import effective_n_jobs

from geoboost.boosting.binning import Binned
from geoboost.boosting.estimators import AdaBoost
from geoboost.boosting.hardness import weight_history
from geoboost.boosting.run import Run
from geoboost.boosting.samples import Samples, assign_folds
from geoboost.boosting.shaving import Shaving, shave
from geoboost.boosting.validation import best_of, cross_validate


@dataclass(eq=False, repr=False, kw_only=True)
class RegularizedAdaBoost(AdaBoost):
    """AdaBoost for labels of which some are wrong. It ranks the rows by hardness, drops the hardest and fits again.

    Args:
        shave: The share to drop, a sequence of shares to try, or "auto".
        hardness: How the rows are ranked: "mean_log_weight", "entropy" or "out_of_bag".
        shave_by_class: Take the share from each class, rather than the hardest rows of any class.
        keep_weight_history: Keep `weight_history_`.
        algorithm: "real" gives each leaf half its log-odds, and "discrete" gives each tree one vote.
        n_estimators: The number of rounds, or the most if they are chosen.
        choose_n_estimators: Choose the number of rounds by cross-validation.
        learning_rate: The shrinkage of each tree.
        max_depth: From 1 to 8. Of a sequence, the first is used unless another cross-validates clearly better.
        random_cuts: Each feature offers a node one random cut instead of its best. It may be a sequence too.
        max_features: The share of the features that a tree sees.
        min_leaf_weight: The least weight in a leaf, in rows of average weight.
        l2_regularization: Weight that is added to each leaf. Discrete AdaBoost ignores it.
        max_bins: From 2 to 256 for each feature.
        split_rows: A tree chooses its splits on at most this many rows, drawn by weight. None draws nothing.
        class_weight: The cost of a mistake on each class: a dictionary, or "balanced".
        cv: The number of folds.
        random_state: The seed.
        n_jobs: The number of threads; -1 for all cores. It never changes the result.

    Attributes:
        hardness_: (rows,), higher for the rows whose labels are more likely wrong.
        dropped_: (rows,), true for the rows that the final fit left out.
        share_: The share that was chosen. `max_depth_`, `random_cuts_` and `n_estimators_` hold the other choices.
        shares_: The shares that were tried. `cv_errors_` has the cross-validated error of each.
        feature_importances_: Each feature's share of the gains of all splits.
        weight_history_: (rounds, rows): the weights of a run without shaving.
    """

    shave: Any = "auto"
    hardness: str = "mean_log_weight"
    shave_by_class: bool = False
    keep_weight_history: bool = False
    n_estimators: int = 600
    choose_n_estimators: bool = True
    learning_rate: float = 0.2
    max_depth: Any = (2, 4)
    max_features: float = 0.5
    random_cuts: Any = (True, False)
    split_rows: int | None = 8192

    def _fit(self, binned: Binned, samples: Samples) -> Run:
        plan = Shaving(self._shares(), self.hardness, self.shave_by_class, self.choose_n_estimators)
        choices = product(np.ravel(self.max_depth).tolist(), np.ravel(self.random_cuts).tolist())
        kinds = [self._settings(*choice) for choice in choices]
        jobs = effective_n_jobs(self.n_jobs)
        if not kinds:
            raise ValueError("max_depth and random_cuts must each offer at least one choice.")
        fold_of = assign_folds(samples, self.cv, kinds[0].seed)
        unshaved = best_of([cross_validate(binned, samples, kind, fold_of, jobs) for kind in kinds])
        shaved = shave(binned, samples, unshaved, fold_of, plan, jobs)
        self.hardness_ = shaved.hardness
        self.dropped_ = shaved.dropped
        self.share_ = shaved.share
        self.shares_ = shaved.shares
        self.cv_errors_ = shaved.errors
        self.max_depth_ = shaved.settings.depth
        self.random_cuts_ = shaved.settings.random_cuts
        if self.keep_weight_history:
            self.weight_history_ = weight_history(binned, samples.y, shaved.ranking, samples.weights)
        return shaved.run

    def _shares(self) -> tuple[float, ...] | None:
        if not isinstance(self.shave, str):
            return tuple(np.ravel(self.shave).astype(float).tolist())
        if self.shave != "auto":
            raise ValueError(f"shave must be 'auto', a share or a sequence of shares, not {self.shave!r}.")
        return None
