"""Find bomb craters on wartime air photos and map the risk of unexploded bombs."""

from importlib import import_module
from typing import Any

__version__ = "0.2.0"

# Imported on first use, so that `geoboost --help` and `import geoboost` cost nothing.
_HOMES = {
    "place": "workflow.place",
    "train": "workflow.train",
    "detect": "workflow.detect",
    "risk_map": "workflow.risk",
    "run": "workflow.run",
    "evaluate": "workflow.evaluate",
    "compare": "workflow.compare",
    "extract_features": "workflow.extract",
    "info": "workflow.info",
    "demo": "workflow.demo",
    "load_model": "detection.model_file",
    "RegularizedAdaBoost": "boosting",
    "GeoboostError": "errors",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'geoboost' has no attribute {name!r}")
    return getattr(import_module(f"geoboost.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
