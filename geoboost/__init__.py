"""Find bomb craters on wartime air photos and map the risk of unexploded bombs."""

from geoboost.version import __version__

# Lazy, so that `geoboost --help` and `import geoboost` cost nothing.
lazy from geoboost.boosting import RegularizedAdaBoost
lazy from geoboost.detection.model_file import load_model
lazy from geoboost.errors import GeoboostError
lazy from geoboost.workflow.compare import compare
lazy from geoboost.workflow.demo import demo
lazy from geoboost.workflow.detect import detect
lazy from geoboost.workflow.evaluate import evaluate
lazy from geoboost.workflow.extract import extract_features
lazy from geoboost.workflow.info import info
lazy from geoboost.workflow.place import place
lazy from geoboost.workflow.risk import risk_map
lazy from geoboost.workflow.run import run
lazy from geoboost.workflow.train import train

__all__ = [
    "GeoboostError",
    "RegularizedAdaBoost",
    "__version__",
    "compare",
    "demo",
    "detect",
    "evaluate",
    "extract_features",
    "info",
    "load_model",
    "place",
    "risk_map",
    "run",
    "train",
]
