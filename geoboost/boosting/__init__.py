"""Boosted trees that stand up to wrong labels. Arrays only: nothing here knows about photos."""

# Lazy, so that scoring a forest never loads scikit-learn.
lazy from geoboost.boosting.binning import Binned, bin_features
lazy from geoboost.boosting.estimators import AdaBoost, BoostedRegressor, GradientBoosting
lazy from geoboost.boosting.forest import Forest
lazy from geoboost.boosting.hardness import measure_hardness
lazy from geoboost.boosting.regularized import RegularizedAdaBoost
lazy from geoboost.boosting.run import Run, boost
lazy from geoboost.boosting.samples import Samples, assign_folds
lazy from geoboost.boosting.settings import Settings
lazy from geoboost.boosting.shaving import Shaved, Shaving, shave, shaving_order
lazy from geoboost.boosting.validation import Validation, cross_validate

__all__ = [
    "AdaBoost",
    "Binned",
    "BoostedRegressor",
    "Forest",
    "GradientBoosting",
    "RegularizedAdaBoost",
    "Run",
    "Samples",
    "Settings",
    "Shaved",
    "Shaving",
    "Validation",
    "assign_folds",
    "bin_features",
    "boost",
    "cross_validate",
    "measure_hardness",
    "shave",
    "shaving_order",
]
