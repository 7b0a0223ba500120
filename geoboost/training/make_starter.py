"""`python -m geoboost.training.make_starter [FILE]` makes the starter model from simulated data alone."""

import argparse
from dataclasses import replace
from pathlib import Path

import shapely

from geoboost.detection.model import Model, Scale
from geoboost.detection.model_file import model_to_bytes
from geoboost.geo import atomic
from geoboost.geo.host_settings import one_opencv_thread
from geoboost.labels.sizing import BOMB_CRATERS_M, TYPICAL_M
from geoboost.progress import silent
from geoboost.training.effort import Effort
from geoboost.training.planting import Planter, sizes_to_plant
from geoboost.training.preparation import Prepared
from geoboost.training.simulated import simulated_scenes
from geoboost.training.starter import STARTER_PATH
from geoboost.training.trainer import Material, fit_model

# It must know all kinds of ground and crater, and it is made only once, so it gets five times a survey's examples.
_PHOTOS = 100
_PLANTED = 30_000


@one_opencv_thread
def make_starter(photos: int = _PHOTOS, craters: int = _PLANTED) -> Model:
    seed = 0
    effort = Effort(seed, None, silent)
    scale = Scale(*BOMB_CRATERS_M, pixel_m=0.5)
    quiet = simulated_scenes(photos, scale, effort)
    planted = Planter(sizes_to_plant(craters, scale, TYPICAL_M, seed), seed).planted_scenes(quiet, None)
    material = Material(quiet, quiet, [replace(scene, crater_weight=1.0) for scene in planted])
    unlabelled = [replace(scene, labelled=shapely.Polygon()) for scene in quiet]
    return fit_model(Prepared(scale, TYPICAL_M, unlabelled, {}), material, "adaboost", effort)[0]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description="Make the starter model from simulated data.")
    parser.add_argument("file", nargs="?", type=Path, default=STARTER_PATH)
    with atomic(parser.parse_args().file) as temporary:
        temporary.write_bytes(model_to_bytes(make_starter()))
