import numpy as np
import pytest
import rasterio

from geoboost.geo import open_photo
from geoboost.survey.search import PhotoTask
from geoboost.survey.store import Store
from tests.survey.scenes import raid, seen

pytestmark = pytest.mark.filterwarnings("ignore::rasterio.errors.NotGeoreferencedWarning")


@pytest.fixture
def scan(tmp_path):
    """A photo that is placed by a world file and states no CRS."""
    with rasterio.open(tmp_path / "scan.png", "w", "PNG", 50, 50, 1, dtype="uint8") as file:
        file.write(np.ones((1, 50, 50), np.uint8))
    (tmp_path / "scan.pgw").write_text("1\n0\n0\n-1\n500000\n5400000\n")
    return tmp_path / "scan.png"


def load(store, scan, crs="EPSG:25832"):
    task = PhotoTask(open_photo(scan, crs=crs))
    return store.load(task, store.fingerprint(task))


def test_detections_are_kept_exactly_until_the_model_the_crs_or_a_sidecar_changes(scan, tmp_path):
    store, task, found = Store(tmp_path, "first model"), PhotoTask(open_photo(scan, crs="EPSG:25832")), seen(raid())
    store.save(task, store.fingerprint(task), found)
    kept = load(store, scan)
    assert np.array_equal(kept.rows, found.rows)
    assert (kept.coverage, kept.smallest_m) == (found.coverage, found.smallest_m)
    assert load(Store(tmp_path, "second model"), scan) is None
    assert load(store, scan, "EPSG:25833") is None
    scan.with_suffix(".pgw").write_text("1\n0\n0\n-1\n500030\n5400000\n")
    assert load(store, scan) is None
