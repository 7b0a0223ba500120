import mimetypes

import cv2
import numpy as np
import pytest
from playwright.sync_api import expect

from tests.workbench.driving import (
    click,
    go_to,
    on_screen,
    open_page,
    picture,
    press,
    screen,
    state,
    wait_for_crater,
    wait_until_saved,
)
from tests.workbench.ground import EAST, SPOT, at, verdicts_in, write_grey, write_photo


def greys_in(page, south_west, north_east):
    corner = page.locator("#viewer").bounding_box()
    (left, bottom), (right, top) = (
        np.subtract(on_screen(page, *point), (corner["x"], corner["y"])).astype(int)
        for point in (south_west, north_east)
    )
    return screen(page)[top:bottom, left:right, 0]


def fields(side_px, mean, spread):
    texture = cv2.GaussianBlur(np.random.default_rng(0).normal(size=(side_px, side_px)), None, 2)
    return mean + spread * texture / texture.std()


@pytest.fixture
def stack(label, tmp_path):
    """Three photos of one place, whose names are not in the order of their dates, and one of another place."""
    dates = {"late.tif": "1947-07-23", "early.tif": "1943-10-13", "middle.tif": "1945-03-19", "far.tif": "1944-01-01"}
    label(*(write_photo(tmp_path / name, [], EAST + 9000 * (name == "far.tif")) for name in dates), dates=dates)


def test_the_photos_of_the_view_come_by_date_and_switching_keeps_the_place(page, stack):
    expect(page.locator("#photos span")).to_have_text(["early.tif", "middle.tif", "late.tif"])
    before = go_to(page, "500180, 5400420")
    assert (before["x"], before["y"]) == SPOT
    for key, name in zip("...,", ["middle.tif", "late.tif", "early.tif", "late.tif"], strict=True):
        press(page, key)
        assert picture(page) == before | {"photo": name}


def test_the_filter_finds_a_photo_of_other_ground_and_takes_no_key_for_a_command(page, stack):
    press(page, "f")
    page.keyboard.type("FAR 1944")
    expect(page.locator("#photo-lists span")).to_have_text(["far.tif"])
    press(page, "Enter")
    shown = picture(page)
    assert (shown["photo"], shown["x"]) == ("far.tif", pytest.approx(EAST + 9300))


def test_two_photos_blink_and_nothing_is_marked_meanwhile(page, stack, tmp_path):
    page.click("#photos button:has-text('late.tif')")
    spot = on_screen(page, *SPOT)
    press(page, "b")
    for name in ("early.tif", "late.tif", "early.tif"):
        page.wait_for_function("(name) => document.querySelector('#caption').textContent.includes(name)", arg=name)
    page.mouse.click(*spot)
    expect(page.locator("#saved")).to_contain_text("stop blinking")
    press(page, "b")
    assert picture(page)["photo"] == "late.tif"
    assert not (tmp_path / "labels.gpkg").exists()


def test_a_reload_keeps_the_photo_and_the_place(page, stack):
    press(page, ".")
    before = go_to(page, "500180 5400420")
    page.reload()
    open_page(page)
    assert picture(page) == before


def test_a_reload_keeps_the_place_in_the_queue(page, review, result):
    review(result)
    page.click("#chips [data-row='7']")
    wait_for_crater(page, 7)
    page.reload()
    open_page(page)
    wait_for_crater(page, 7)


def test_the_coordinates_under_the_pointer_are_shown(page, label, photo):
    label(photo)
    page.mouse.move(*on_screen(page, *SPOT))
    assert [float(number) for number in page.inner_text("#coordinates").split()] == pytest.approx(SPOT, abs=1.5)
    expect(page.locator("#crs")).to_contain_text("UTM zone 32N")


def test_the_dark_corner_of_a_16_bit_scan_is_not_black(page, label, tmp_path):
    rows, cols = np.mgrid[-1:1:1200j, -1:1:1200j]
    light = 1 - 0.42 * (rows**2 + cols**2)
    label(write_grey(tmp_path / "a.tif", (fields(1200, 30_000, 2000) * light).astype(np.uint16)))
    assert (greys_in(page, at(10, 70), at(1190, 1130)) < 4).mean() < 0.01
    go_to(page, "500130 5400130")
    press(page, "+")
    corner = greys_in(page, at(80, 80), at(180, 180))
    assert 70 < np.median(corner) < 180
    assert corner.std() > 15


def test_the_ground_inside_a_black_collar_is_not_white(page, label, tmp_path):
    grey = np.random.default_rng(0).integers(1, 8, (900, 900)).astype(np.uint8)
    grey[150:750, 150:750] = fields(600, 190, 9)
    label(write_grey(tmp_path / "a.tif", grey))
    ground = greys_in(page, at(200, 200), at(700, 700))
    assert 100 < np.median(ground) < 160
    assert ground.std() > 20


def test_brightness_and_contrast_are_set_and_set_back(page, label, tmp_path):
    label(write_grey(tmp_path / "a.tif", fields(600, 120, 9).astype(np.uint8)))

    def greys_with(tone):
        page.wait_for_function("([name, value]) => store.state.picture[name] == value", arg=tone)
        return greys_in(page, at(100, 100), at(500, 500))

    plain = greys_with(["brightness", 0])
    page.fill("#contrast", "-1")
    assert greys_with(["contrast", 0.5]).std() == pytest.approx(plain.std() / 2, rel=0.1)
    page.fill("#brightness", "0.5")
    assert greys_with(["brightness", 0.5]).mean() == pytest.approx(plain.mean() + 64, abs=4)
    page.click("#tone [type=reset]")
    assert (greys_with(["brightness", 0]) == plain).all()


def test_a_missing_photo_is_named_and_saving_is_not_blamed(page, review, result):
    (result.parent / "b.tif").unlink()
    review(result)
    press(page, ".")
    expect(page.locator("#problem")).to_contain_text("b.tif is no longer there")
    press(page, "n")
    assert not state(page, "pending")
    press(page, ",")
    click(page, *at(130, 130))
    wait_until_saved(page)
    assert verdicts_in(result) == [("crater", "a.tif", 130)]
    expect(page.locator("#failure")).to_be_hidden()


def test_the_page_works_where_the_system_calls_scripts_plain_text(page, label, photo, monkeypatch):
    monkeypatch.setattr(mimetypes, "guess_type", lambda *_, **__: ("text/plain", None))
    label(photo)
    assert greys_in(page, at(100, 100), at(500, 500)).std() > 5
