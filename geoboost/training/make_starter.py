"""`python -m geoboost.training.make_starter [FILE]` makes the starter model from simulated data alone."""

import argparse
import tempfile
from dataclasses import replace
from pathlib import Path

from geoboost.detection.model import Model, Scale
from geoboost.detection.model_file import model_to_bytes
from geoboost.geo import atomic, open_photos, result_crs
from geoboost.geo.host_settings import one_opencv_thread
from geoboost.labels.loading import load_scenes
from geoboost.labels.scene import Scene
from geoboost.labels.sizing import BOMB_CRATERS_M, TYPICAL_M
from geoboost.labels.table import LabelTable, no_labels
from geoboost.progress import silent
from geoboost.simulator.quiet import write_quiet_photo
from geoboost.training.effort import Effort
from geoboost.training.planting import Planter
from geoboost.training.preparation import Prepared
from geoboost.training.starter import STARTER_PATH
from geoboost.training.trainer import Material, fit_model

_PHOTOS = 100
_PLANTED = 30_000


@one_opencv_thread
def make_starter(photos: int = _PHOTOS, craters: int = _PLANTED, seed: int = 0) -> Model:
    effort = Effort(seed, None, silent)
    scale = Scale(*BOMB_CRATERS_M, pixel_m=0.5)
    scenes = []
    with tempfile.TemporaryDirectory() as folder:
        for number in range(photos):
            write_quiet_photo(number, seed, Path(folder, f"simulated-{number:03}.tif"))
        opened = open_photos(folder)
        for photo in opened:  # one by one, since a survey's ground is only sampled
            (scene,) = load_scenes([photo], LabelTable.of(no_labels(result_crs(opened)), None, None), scale, 1, silent)
            assert isinstance(scene, Scene)
            scenes.append(scene)
    quiet = [replace(scene, labelled=scene.coverage) for scene in scenes]
    planted = Planter(TYPICAL_M, scale.largest_m, seed).planted_scenes(quiet, craters, None)
    material = Material(quiet, quiet, [replace(scene, crater_weight=1.0) for scene in planted])
    return fit_model(Prepared(scale, TYPICAL_M, scenes, {}), material, "adaboost", effort)[0]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description="Make the starter model from simulated data.")
    parser.add_argument("file", nargs="?", type=Path, default=STARTER_PATH)
    with atomic(parser.parse_args().file) as temporary:
        temporary.write_bytes(model_to_bytes(make_starter()))
