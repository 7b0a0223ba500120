"""Boosted trees that stand up to wrong labels. Arrays only: nothing here knows about photos."""

from importlib import import_module
from typing import Any

# Imported on first use, so that scoring a forest never loads scikit-learn.
_HOMES = {
    "Binned": "binning",
    "bin_features": "binning",
    "Forest": "forest",
    "Settings": "settings",
    "Run": "run",
    "boost": "run",
    "Samples": "samples",
    "assign_folds": "samples",
    "Validation": "validation",
    "cross_validate": "validation",
    "measure_hardness": "hardness",
    "Shaving": "shaving",
    "Shaved": "shaving",
    "shave": "shaving",
    "shaving_order": "shaving",
    "AdaBoost": "estimators",
    "GradientBoosting": "estimators",
    "BoostedRegressor": "estimators",
    "RegularizedAdaBoost": "regularized",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
