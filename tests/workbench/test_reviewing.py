import json
import signal
import sqlite3
from contextlib import closing
from dataclasses import replace

import numpy as np
import pytest
from playwright.sync_api import expect
from tests.review.driving import on_screen, picture, served, wait_until_saved

from geoboost.geo import read_craters, write_craters, write_layers
from geoboost.review.verdicts import apply_verdicts, read_verdicts

expect.set_options(timeout=60_000)


def stored(folder):
    verdicts = read_verdicts(folder)
    return [(row.verdict, row.photo, round(row.geometry.x - 500_000)) for row in verdicts.itertuples()]


def wait_for_crater(page, number):
    page.wait_for_selector(f"#chips [data-number='{number}'][aria-pressed=true]")


def test_verdicts_undo_and_an_added_crater_survive_a_killed_server(page, result):
    with served("review", result) as server:
        page.goto(server.url)
        for number, key in enumerate("cnuc"):
            wait_for_crater(page, number)
            page.keyboard.press(key)
        page.keyboard.press("z")
        wait_for_crater(page, 3)
        page.click("#views .chip[title='b.tif']")
        shown = picture(page)
        assert (shown["photo"], float(shown["x"])) == ("b.tif", 500_300)
        page.mouse.click(*on_screen(shown, 500_280, 5_400_130))
        page.mouse.click(*on_screen(shown, 500_320, 5_400_130))
        wait_until_saved(page)
        page.keyboard.press("z")
        wait_until_saved(page)
    judged = [("crater", "a.tif", 100), ("not_crater", "a.tif", 160), ("unsure", "a.tif", 220)]
    assert stored(result) == [*judged, ("crater", "b.tif", 280)]
    craters = apply_verdicts(read_craters(result / "craters.gpkg"), read_verdicts(result)).craters
    assert craters[craters["added"]].get_coordinates().to_numpy() == pytest.approx(
        np.array([[500_260, 5_400_130]]), abs=0.5
    )

    page.keyboard.press("c")
    expect(page.locator("#failure")).to_contain_text("was not saved")

    with served("review", result, "--json") as server:
        page.goto(server.url)
        wait_for_crater(page, 3)
        expect(page.locator("#counts")).to_have_text("4 of 41 reviewed")
        page.keyboard.press("ArrowLeft")
        wait_for_crater(page, 2)
        page.keyboard.press("n")
        wait_for_crater(page, 3)
        page.keyboard.press("PageDown")
        wait_for_crater(page, 39)
        wait_until_saved(page)
        server.send_signal(signal.SIGINT)
        summary = json.loads(server.communicate(timeout=120)[0])
    assert [summary[name] for name in ("crater", "not_crater", "unsure", "left")] == [2, 2, 0, 37]
    assert len(stored(result)) == 4


def test_a_label_audit_shows_the_hardest_label_first(page, result, tmp_path):
    audit = read_craters(result / "craters.gpkg").craters.iloc[:3].drop(columns=["crater_id", "seen_in"])
    audit = audit.assign(finding=["moved", "unlabelled", "dropped"], hardness=[3, 1, 2], path=str(tmp_path / "a.tif"))
    write_layers(tmp_path / "craters.audit.gpkg", {"audit": audit})
    (tmp_path / "craters.model").touch()
    with served("review", tmp_path / "craters.model") as server:
        page.goto(server.url)
        expect(page.locator("#chips .chip")).to_have_text(["dropped", "unlabelled", "moved"])
        page.keyboard.press("c")
        wait_until_saved(page)
    assert stored(tmp_path) == [("crater", "a.tif", 400)]


def test_a_click_off_the_searched_ground_adds_no_crater(page, result):
    found = read_craters(result / "craters.gpkg")
    write_craters(replace(found, coverage=found.coverage.clip((500_085, 0, 501_000, 6e6))), result / "craters.gpkg")
    with served("review", result) as server:
        page.goto(server.url)
        wait_for_crater(page, 0)
        shown = picture(page)
        page.mouse.click(*on_screen(shown, 500_075, 5_400_120))
        expect(page.locator("#saved")).to_contain_text("Not added")
        page.mouse.click(*on_screen(shown, 500_125, 5_400_120))
        wait_until_saved(page)
    assert stored(result) == [("crater", "a.tif", 125)]


def test_clicks_wait_for_another_programs_lock(page, result):
    with served("review", result) as server:
        page.goto(server.url)
        wait_for_crater(page, 0)
        page.keyboard.press("c")
        wait_until_saved(page)
        with closing(sqlite3.connect(result / "verdicts.gpkg")) as other:
            other.execute("BEGIN EXCLUSIVE")
            for number in (1, 2):
                wait_for_crater(page, number)
                page.keyboard.press("n")
            expect(page.locator("#saved")).to_contain_text("Another program is using")
        wait_until_saved(page)
    assert [verdict for verdict, *_ in stored(result)] == ["crater", "not_crater", "not_crater"]
