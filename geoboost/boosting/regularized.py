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
    """AdaBoost that ranks the samples by hardness, drops the hardest and fits again.

    `shave` is the share to drop, a sequence of shares to try, or "auto". `max_depth` and `random_cuts` may be
    sequences too; their first entries are used unless others cross-validate clearly better.

    After fitting, `hardness_` and `dropped_` have one entry a sample, `shares_` and `cv_errors_` one a step, and
    `share_`, `max_depth_`, `random_cuts_` and `n_estimators_` say what was chosen. With `keep_weight_history`,
    `weight_history_` (rounds, samples) holds the weights of an unshaved run.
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
