from pathlib import Path

import cv2
import geopandas as gpd
import numpy as np
import pytest
from geoboost.review.labelling import Labelling
from tests.review.driving import drag, on_screen, picture, served, wait_until_saved

import geoboost
from geoboost.errors import InputError
from geoboost.geo import read_labels


def white_spot(page):
    """Where the screen shows the photo's spot, found from the pixels alone."""
    viewer = page.locator("#viewer")
    screen = cv2.imdecode(np.frombuffer(viewer.screenshot(), np.uint8), cv2.IMREAD_GRAYSCALE)[100:-60]
    blurred = cv2.GaussianBlur(screen.astype(np.float32), None, 6)
    rows, cols = np.nonzero(blurred > 0.97 * blurred.max())
    corner = viewer.bounding_box()
    return corner["x"] + cols.mean() + 0.5, corner["y"] + 100 + rows.mean() + 0.5


def test_a_click_lands_on_the_ground_under_it_and_survives_a_killed_server(page, spotted_photo, tmp_path):
    output = tmp_path / "new" / "labels.gpkg"
    with served("label", spotted_photo, "-o", output) as server:
        page.goto(server.url)
        whole = picture(page)
        assert page.inner_text("#photos button") == spotted_photo.name
        page.mouse.move(*white_spot(page))
        page.mouse.wheel(0, -240)
        page.wait_for_function("() => document.querySelectorAll('#viewer img').length == 2")
        assert float(picture(page)["width_m"]) < float(whole["width_m"])
        x, y = white_spot(page)
        page.mouse.dblclick(x, y)
        drag(page, (x + 99, y), (x + 150, y))  # pans, and marks nothing
        assert white_spot(page) == pytest.approx((x + 51, y), abs=1)
        page.mouse.click(x + 200, y + 50)
        page.keyboard.press("z")
        wait_until_saved(page)
    (label,) = read_labels(output, 25832).craters.itertuples()
    assert (label.geometry.x, label.geometry.y) == pytest.approx((500_180, 5_400_420), abs=0.5)
    assert label.photo == spotted_photo.name
    assert np.isnan(label.diameter_m)

    with served("label", spotted_photo, "-o", output) as server:
        page.goto(server.url)
        page.wait_for_selector("#counts:has-text('Craters: 1')")
        page.mouse.click(*on_screen(picture(page), 500_180, 5_400_420), button="right")
        wait_until_saved(page)
        assert gpd.read_file(output).empty
        page.keyboard.press("z")
        wait_until_saved(page)
    assert gpd.read_file(output).geometry.tolist() == [label.geometry]


def test_circles_and_a_square_train_a_model(page, sample_tiles, tmp_path):
    photo, output = sample_tiles / "train" / "train-1.tif", tmp_path / "labels.gpkg"
    with served("label", photo, "-o", output) as server:
        page.goto(server.url)
        shown = picture(page)
        square = gpd.points_from_xy([shown["x"]], [shown["y"]])[0].buffer(0.3 * float(shown["width_m"])).envelope
        truth = gpd.read_file(sample_tiles / "train" / "truth.gpkg", layer="craters").clip(square)
        page.keyboard.press("s")
        drag(page, on_screen(shown, *square.bounds[:2]), on_screen(shown, *square.bounds[2:]))
        page.keyboard.press("c")
        for centre, diameter_m in zip(truth.geometry, truth["diameter_m"], strict=True):
            drag(page, on_screen(shown, centre.x, centre.y), on_screen(shown, centre.x + diameter_m / 2, centre.y))
        wait_until_saved(page)
    labels = read_labels(output, truth.crs)
    assert labels.area.symmetric_difference(square).area < 0.02 * square.area
    assert labels.craters.distance(truth, align=False).max() < 2
    geoboost.train([photo], output, tmp_path / "craters.model", jobs=1)
    geoboost.detect([sample_tiles / "test"], tmp_path / "craters.model", tmp_path / "found.gpkg", jobs=1)
    assert geoboost.evaluate(tmp_path / "found.gpkg", sample_tiles / "test" / "truth.gpkg").f1 > 0.5


def test_detections_are_not_taken_for_an_earlier_sitting(result: Path):
    with pytest.raises(InputError, match="stays as it is"):
        Labelling(result / "craters.gpkg", pictures=None)
