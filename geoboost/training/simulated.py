"""Scenes of simulated ground without craters."""

import tempfile
from dataclasses import replace
from pathlib import Path

from geoboost.detection.model import Scale
from geoboost.errors import PhotoError
from geoboost.geo import open_photo
from geoboost.labels.loading import load_scenes
from geoboost.labels.scene import Scene
from geoboost.labels.table import LabelTable, no_labels
from geoboost.progress import silent
from geoboost.simulator.quiet import write_quiet_photo
from geoboost.threads import ordered_map
from geoboost.training.effort import Effort


def simulated_scenes(count: int, scale: Scale, effort: Effort) -> list[Scene]:
    """Of those photos, the ones that are fine enough for `scale`."""
    with tempfile.TemporaryDirectory() as folder:

        def draw(number: int) -> Scene | PhotoError | None:
            path = Path(folder, f"simulated-{number:03}.tif")
            write_quiet_photo(number, effort.seed, path)
            photo = open_photo(path)
            if not len(scale.levels_on(photo.pixel_m)):
                return None
            return load_scenes([photo], LabelTable.of(no_labels(photo.crs), None, None), scale, 1, silent)[0]

        scenes = [scene for scene in ordered_map(draw, range(count), effort.jobs) if isinstance(scene, Scene)]
    return [replace(scene, labelled=scene.coverage) for scene in scenes]
