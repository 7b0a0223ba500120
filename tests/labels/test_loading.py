import numpy as np
import rasterio
from rasterio.transform import from_origin

from geoboost.detection.model import Scale
from geoboost.geo import open_photo
from geoboost.labels import loading
from geoboost.labels.table import LabelTable, no_labels
from geoboost.progress import silent


def test_ground_that_only_touches_a_sampled_window_is_no_part_of_the_scene(tmp_path, monkeypatch):
    """As on a rectified scan, whose border runs in steps along the windows' edges."""
    grey = np.random.default_rng(0).integers(1, 255, (1024, 1024), np.uint8)
    for top in range(0, 1024, 256):
        for left in range(0, 1024, 256):
            grey[top : top + 128, left : left + 128] = 0
    place = {"crs": 25832, "transform": from_origin(500_000, 5_400_000, 1, 1)}
    with rasterio.open(tmp_path / "a.tif", "w", "GTiff", 1024, 1024, 1, dtype="uint8", nodata=0, **place) as file:
        file.write(grey, 1)
    monkeypatch.setattr(loading, "SAMPLED_SQUARES", 6000)
    photo = open_photo(tmp_path / "a.tif")
    table = LabelTable.of(no_labels(photo.crs), None, None)
    (scene,) = loading.load_scenes([photo], table, Scale(5, 16, 1.0), 1, silent)
    assert scene.coverage.geom_type.endswith("Polygon")
    assert scene.coverage.area > 0 == scene.labelled.area
