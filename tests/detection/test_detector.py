import numpy as np
import pytest
import rasterio
from affine import Affine
from rasterio.windows import Window

import geoboost
from geoboost.detection.detector import detect_photo
from geoboost.errors import PhotoError
from geoboost.geo import open_photo
from geoboost.simulator import Landscape, Shot, photograph


@pytest.fixture(scope="module")
def model(sample_model):
    return geoboost.load_model(sample_model)


@pytest.mark.parametrize("pixel_m", [0.45, 0.7, 1.1])
def test_windows_and_jobs_change_nothing(model, tmp_path, pixel_m):
    photograph(
        Landscape(3, craters_per_ha=8), Shot((0, 0, 300, 260), pixel_m, border=pixel_m < 1), tmp_path / "photo.tif"
    )
    photo = open_photo(tmp_path / "photo.tif")
    whole = detect_photo(model, photo, min_probability=0).rows
    assert (whole[:, 3] > 0.5).sum() > 20
    for window_px, jobs in ((61, 1), (150, 3)):
        np.testing.assert_array_equal(
            detect_photo(model, photo, min_probability=0, window_px=window_px, jobs=jobs).rows, whole
        )


@pytest.mark.parametrize("pixel_m", [0.25, 0.6, 1.0])
def test_a_model_finds_craters_at_other_resolutions_and_suns(model, tmp_path, pixel_m):
    truth = photograph(Landscape(5, craters_per_ha=5), Shot((0, 0, 350, 350), pixel_m, 310), tmp_path / "photo.tif")
    found = geoboost.detect(tmp_path / "photo.tif", model)
    assert geoboost.evaluate(found, truth).f1 > 0.8


def test_most_lone_craters_at_the_photos_edge_are_found(model, tmp_path):
    truth = photograph(Landscape(5, craters_per_ha=5), Shot((0, 0, 350, 350)), tmp_path / "photo.tif")
    found = []
    for crater in truth.cx[500_030:500_320, 5_400_030:5_400_320].geometry[:30]:
        with rasterio.open(tmp_path / "photo.tif") as photo:
            row, col = photo.index(crater.x, crater.y)
            transform = photo.transform @ Affine.translation(col - 30, row - 7)
            profile = photo.profile | {"width": 60, "height": 40, "transform": transform}
            with rasterio.open(tmp_path / "edge.tif", "w", **profile) as edge:
                edge.write(photo.read(window=Window(col - 30, row - 7, 60, 40)))
        x, y, *_ = detect_photo(model, open_photo(tmp_path / "edge.tif"), min_probability=model.cut).rows.T
        found.append((np.hypot(x - crater.x, y - crater.y) < 3).any())
    # These crops show no neighbour, which a faint crater needs: a tenth is missed even in the middle of such a crop.
    # The edge lies 4.5 m from the centre, so it cuts the larger bowls too.
    assert np.mean(found) > 0.65


def test_quiet_ground_gives_valid_empty_layers_and_a_zero_density(sample_model, tmp_path):
    photograph(Landscape(2), Shot((0, 0, 200, 200), after_raid=False), tmp_path / "quiet.tif")
    geoboost.run(tmp_path / "quiet.tif", sample_model, tmp_path / "result")
    result = geoboost.info(tmp_path / "result/craters.gpkg").summary()
    assert (result["kind"], result["craters"], round(result["searched_ha"])) == ("detections", 0, 4)
    with rasterio.open(tmp_path / "result/density.tif") as density:
        assert density.read(1, masked=True).max() == 0


def test_a_coarse_photo_states_the_smallest_crater_that_it_shows(model, tmp_path):
    photograph(Landscape(2), Shot((0, 0, 300, 300), 2.0), tmp_path / "coarse.tif")
    coverage = geoboost.detect(tmp_path / "coarse.tif", model).coverage
    assert coverage["smallest_m"].item() == pytest.approx(10, rel=0.01)


def test_a_photo_too_coarse_for_any_crater_is_refused_with_the_resolution_needed(model, tmp_path):
    photograph(Landscape(2), Shot((0, 0, 400, 400), 7.0), tmp_path / "coarse.tif")
    with pytest.raises(PhotoError, match=rf"too coarse.* {model.diameters_m[0] / 5:.3g} m a pixel or finer"):
        geoboost.detect(tmp_path / "coarse.tif", model)


def test_the_probability_map_shows_each_crater_and_no_border(model, sample_tiles, tmp_path):
    photo = sample_tiles / "test/test-1.tif"
    craters = geoboost.detect(photo, model, min_probability=0.5, probability_map=tmp_path / "map.tif").craters
    with rasterio.open(tmp_path / "map.tif") as raster:
        at_craters, values = np.ravel(list(raster.sample(craters.get_coordinates().to_numpy()))), raster.read(1)
    assert (at_craters >= craters["probability"] - 1e-6).all()
    assert np.isnan(values[0, 0])
    assert np.nanmedian(values) == 0
