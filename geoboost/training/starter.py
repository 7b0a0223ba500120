"""The starter model, made from simulated data alone. It gives learning from the user's photos its first guess."""

from functools import cache
from pathlib import Path

from geoboost.detection.model import Model
from geoboost.detection.model_file import load_model

STARTER_PATH = Path(__file__).with_name("simulated-starter.model")


@cache
def load_starter() -> Model:
    return load_model(STARTER_PATH)
