import shutil
import sqlite3
from contextlib import closing

import cv2
import geopandas as gpd
import numpy as np
import pytest
import shapely
from playwright.sync_api import expect

import geoboost
from geoboost.geo import read_labels
from tests.shortcuts import small_training
from tests.workbench.driving import (
    before_the_answer,
    click,
    drag,
    go_to,
    on_screen,
    open_page,
    picture,
    press,
    screen,
    served,
    wait_until_saved,
)
from tests.workbench.ground import CRS, SPOT, at, layer_of, write_photo


def white_spot(page):
    """Where the screen shows the photo's spot, found from the pixels alone."""
    picture(page)
    blurred = cv2.GaussianBlur(screen(page)[100:-60].min(axis=2).astype(np.float32), None, 6)
    rows, cols = np.nonzero(blurred > 0.97 * blurred.max())
    corner = page.locator("#viewer").bounding_box()
    return corner["x"] + cols.mean() + 0.5, corner["y"] + 100 + rows.mean() + 0.5


def stored(page, output, layer="craters"):
    wait_until_saved(page)
    return gpd.read_file(output, layer=layer)


def is_coloured_at(page, x, y):
    """Photos are grey, so any colour is a mark."""
    corner = page.locator("#viewer").bounding_box()
    col, row = np.subtract(on_screen(page, x, y), (corner["x"], corner["y"])).astype(int)
    return np.ptp(screen(page)[row - 8 : row + 9, col - 8 : col + 9], axis=2).max() > 50


def test_a_click_lands_on_the_ground_under_it_and_survives_a_killed_server(page, tmp_path):
    photo, output = write_photo(tmp_path / "<b>spot & é.tif", [SPOT]), tmp_path / "new" / "labels.gpkg"
    with served("label", photo, "-o", output) as server:
        open_page(page, server.url)
        whole = picture(page)
        assert page.inner_text("#photos button span") == photo.name
        page.mouse.move(*white_spot(page))
        page.mouse.wheel(0, -240)
        page.wait_for_function("() => document.querySelectorAll('#viewer img').length == 2")
        assert picture(page)["width_m"] == pytest.approx(whole["width_m"] / 2)
        x, y = white_spot(page)
        page.mouse.move(x + 99, y)
        page.mouse.down()
        page.mouse.move(x + 150, y)  # pans, and marks nothing
        page.mouse.up()
        assert white_spot(page) == pytest.approx((x + 51, y), abs=1.5)
        page.mouse.dblclick(x + 51, y)
        page.mouse.click(x + 200, y + 50)
        press(page, "z")
        wait_until_saved(page)
    (label,) = read_labels(output, CRS).craters.itertuples()
    assert (label.geometry.x, label.geometry.y) == pytest.approx(SPOT, abs=1)
    assert label.photo == photo.name
    assert np.isnan(label.diameter_m)


@small_training()
def test_circles_and_a_square_train_a_model(page, label, sample_tiles, tmp_path):
    photo = sample_tiles / "train" / "train-1.tif"
    output = label(photo)
    shown = picture(page)
    square = shapely.Point(shown["x"], shown["y"]).buffer(0.25 * shown["height_m"]).envelope
    truth = gpd.read_file(sample_tiles / "train" / "truth.gpkg", layer="craters").clip(square)
    press(page, "s")
    drag(page, square.bounds[:2], square.bounds[2:])
    press(page, "c")
    for centre, diameter_m in zip(truth.geometry, truth["diameter_m"], strict=True):
        drag(page, (centre.x, centre.y), (centre.x + diameter_m / 2, centre.y))
    wait_until_saved(page)
    labels = read_labels(output, truth.crs)
    assert labels.area.symmetric_difference(square).area < 0.02 * square.area
    assert labels.craters.distance(truth, align=False).max() < 2
    geoboost.train([photo], output, tmp_path / "craters.model", jobs=1)
    geoboost.detect([sample_tiles / "test"], tmp_path / "craters.model", tmp_path / "found.gpkg", jobs=1)
    assert geoboost.evaluate(tmp_path / "found.gpkg", sample_tiles / "test" / "truth.gpkg").f1 > 0.5


def test_a_crater_that_was_just_clicked_is_right_clicked_away_and_its_square_stays(page, label, photo):
    output = label(photo)
    press(page, "s")
    drag(page, at(100, 100), at(300, 300))
    press(page, "p")
    with before_the_answer(page):
        click(page, *at(103, 200))
        click(page, *at(103, 200), button="right")
    assert (len(stored(page, output)), len(stored(page, output, "area"))) == (0, 1)
    click(page, *at(103, 200), button="right")
    assert stored(page, output, "area").empty


def test_three_clicks_on_one_crater_store_one_row(page, label, photo):
    output = label(photo)
    for slip_m in (0, 1, -2):
        click(page, SPOT[0] + slip_m, SPOT[1])
    assert len(stored(page, output)) == 1


def test_a_circle_on_a_crater_gives_it_its_size(page, label, photo):
    output = label(photo)
    go_to(page, "{} {}".format(*SPOT))
    click(page, *SPOT)
    press(page, "o")
    for radius_m in (4, 12):
        drag(page, SPOT, (SPOT[0], SPOT[1] + radius_m))
        assert stored(page, output)["diameter_m"].tolist() == [pytest.approx(2 * radius_m, abs=1)]


def test_a_mark_is_moved_resized_and_described_and_all_of_it_is_undone(page, label, photo, tmp_path):
    point = shapely.Point(SPOT)
    layer_of([point], photo="a.tif", diameter_m=[20.0], surveyor="north team").to_file(tmp_path / "labels.gpkg")
    output = label(photo)
    go_to(page, "{} {}".format(*SPOT))
    click(page, *SPOT)
    drag(page, SPOT, at(200, 400))
    drag(page, at(210, 400), at(215, 400))
    press(page, "u")
    page.select_option("#mark [name=kind]", "suspected_dud")
    page.fill("#mark [name=comment]", "<i>by the oak</i>")
    press(page, "Enter")
    (row,) = stored(page, output, "labels").itertuples()
    assert (row.geometry.x, row.geometry.y) == pytest.approx(at(200, 400), abs=1)
    assert row.diameter_m == pytest.approx(30, abs=2)
    assert (row.kind, row.comment, row.sure, row.surveyor) == ("suspected_dud", "<i>by the oak</i>", 0, "north team")
    press(page, "Delete")
    assert stored(page, output, "labels").empty
    press(page, *"zzzzzz")
    (row,) = stored(page, output, "labels").itertuples()
    assert (row.geometry, row.diameter_m, row.surveyor) == (point, 20, "north team")
    press(page, *"yyyy")
    assert stored(page, output, "labels")["kind"].tolist() == ["suspected_dud"]


def test_undo_holds_across_photos_and_shows_what_it_took_back(page, label, photo, tmp_path):
    output = label(photo, write_photo(tmp_path / "b.tif", []))
    click(page, *SPOT)
    press(page, "PageDown")
    assert picture(page)["photo"] == "b.tif"
    click(page, *at(300, 300))
    press(page, "z")
    assert stored(page, output)["photo"].tolist() == ["a.tif"]
    press(page, "z")
    assert stored(page, output).empty
    assert picture(page)["photo"] == "a.tif"
    press(page, "y", "y")
    assert stored(page, output)["photo"].tolist() == ["a.tif", "b.tif"]


@pytest.mark.parametrize("hide", [lambda page: press(page, "h"), lambda page: page.uncheck("#layers [name=findings]")])
def test_hidden_marks_are_not_edited(page, label, photo, hide):
    output = label(photo)
    click(page, *SPOT)
    before = stored(page, output)
    hide(page)
    assert not is_coloured_at(page, *SPOT)
    click(page, *SPOT, button="right")
    click(page, *at(300, 300))
    drag(page, SPOT, at(200, 400))
    press(page, "u", "Delete")
    expect(page.locator("#saved")).to_contain_text("hidden")
    assert stored(page, output).equals(before)


def test_clicks_and_squares_off_the_photo_are_not_stored(page, label, photo):
    output = label(photo)
    press(page, "-")
    click(page, *at(-50, 300))
    expect(page.locator("#saved")).to_contain_text("off the photo")
    press(page, "s")
    drag(page, at(-200, 100), at(-50, 300))
    wait_until_saved(page)
    assert not output.exists()
    assert not is_coloured_at(page, *at(-50, 300))


def test_a_triangle_is_drawn_as_one(page, label, photo, tmp_path):
    triangle = shapely.Polygon([at(100, 100), at(400, 100), at(100, 400)])
    layer_of([triangle], photo=["a.tif"]).to_file(tmp_path / "labels.gpkg", layer="area")
    output = label(photo)
    assert is_coloured_at(page, *at(250, 250))
    assert not is_coloured_at(page, *at(400, 400))
    press(page, "e")
    click(page, *at(150, 150))
    drag(page, at(400, 100), at(500, 100))
    assert stored(page, output, "area").area.item() == pytest.approx(400 * 300 / 2, rel=0.01)


def test_labels_whose_photo_is_empty_or_lacks_its_extension_are_shown(page, label, photo, tmp_path):
    places = [at(100, 100), at(200, 200), at(300, 300), at(400, 400)]
    labels = layer_of(shapely.points(places), photo=[None, "", "a", "another.tif"])
    labels.to_file(tmp_path / "labels.gpkg", layer="craters")
    label(photo)
    assert [is_coloured_at(page, *place) for place in places] == [True, True, True, False]


def test_a_cover_polygon_is_drawn_corner_by_corner(page, label, photo):
    output = label(photo)
    press(page, "v")
    page.select_option("#new-cover", "hidden")
    for corner in [at(100, 100), at(300, 100), at(500, 500)]:
        click(page, *corner)
    click(page, *at(500, 500), button="right")
    page.mouse.dblclick(*on_screen(page, *at(100, 300)))
    (row,) = stored(page, output, "cover").itertuples()
    assert (row.cover, row.photo, row.geometry.area) == ("hidden", "a.tif", pytest.approx(20_000, rel=0.02))


def test_a_file_that_was_moved_away_is_waited_for_and_not_started_again(page, label, photo, tmp_path):
    output = label(photo)
    click(page, *SPOT)
    wait_until_saved(page)
    output.rename(tmp_path / "away.gpkg")
    click(page, *at(300, 300))
    expect(page.locator("#saved")).to_contain_text("has been moved or deleted")
    assert not output.exists()
    (tmp_path / "away.gpkg").rename(output)
    assert len(stored(page, output)) == 2


def test_an_error_of_the_file_is_told_without_sql(page, label, photo):
    output = label(photo)
    click(page, *SPOT)
    wait_until_saved(page)
    with closing(sqlite3.connect(output)) as database, database:
        database.execute("CREATE UNIQUE INDEX one_a_photo ON craters (photo)")
    click(page, *at(300, 300))
    expect(page.locator("#failure")).to_contain_text("not saved")
    expect(page.locator("#failure")).to_contain_text("does not allow the new value")
    expect(page.locator("#failure")).not_to_contain_text("UNIQUE")


def test_a_catalogue_is_unharmed_by_opening_it_and_by_marks_that_are_taken_back(page, label, sample_tiles, tmp_path):
    catalogue = sample_tiles / "train" / "labels.gpkg"
    output = label(*sorted((sample_tiles / "train").glob("*.tif")), output=shutil.copy(catalogue, tmp_path / "c.gpkg"))
    before = gpd.read_file(catalogue)
    shown = picture(page)
    nearest = before.geometry[before.distance(shapely.Point(shown["x"], shown["y"])).idxmin()].centroid
    assert is_coloured_at(page, nearest.x, nearest.y)
    assert output.read_bytes() == catalogue.read_bytes()
    click(page, nearest.x, nearest.y, button="right")
    assert len(stored(page, output, None)) == len(before) - 1
    press(page, "z")
    assert stored(page, output, None).equals(before)
