import json
import signal
import sqlite3
from contextlib import closing
from dataclasses import replace

import geopandas as gpd
import numpy as np
import pytest
import shapely
from playwright.sync_api import expect

import geoboost
from geoboost.geo import read_craters, write_craters, write_layers
from geoboost.review.verdicts import read_verdicts
from tests.workbench.driving import (
    before_the_answer,
    click,
    drag,
    open_page,
    picture,
    press,
    served,
    state,
    wait_for_crater,
    wait_until_saved,
)
from tests.workbench.ground import at, layer_of, verdicts_in


def mapped(page, result):
    wait_until_saved(page)
    return geoboost.risk_map(result / "craters.gpkg").evidence


def test_verdicts_undo_and_an_added_crater_survive_a_killed_server(page, result):
    with served("review", result) as server:
        open_page(page, server.url)
        for row, key in enumerate("cnuc"):
            wait_for_crater(page, row)
            press(page, key)
        press(page, "z")
        wait_for_crater(page, 3)
        page.click("#sorties .chip[title='b.tif']")
        shown = picture(page)
        assert (shown["photo"], shown["x"]) == ("b.tif", 500_280)
        click(page, *at(260, 130))
        click(page, *at(300, 130))
        press(page, "z")
        wait_until_saved(page)
    judged = [("crater", "a.tif", 100), ("not_crater", "a.tif", 160), ("unsure", "a.tif", 220)]
    assert verdicts_in(result) == [*judged, ("crater", "b.tif", 280)]
    added = mapped(page, result).craters.query("source == 'analyst'")
    assert added.get_coordinates().to_numpy() == pytest.approx(np.array([at(260, 130)]), abs=0.5)

    click(page, *at(300, 130))
    expect(page.locator("#failure")).to_contain_text("geoboost has stopped")

    with served("review", result, "--json") as server:
        open_page(page, server.url)
        wait_for_crater(page, 3)
        expect(page.locator("#reviewed")).to_have_text("4 of 41 reviewed")
        press(page, "ArrowLeft")
        wait_for_crater(page, 2)
        press(page, "n")
        wait_for_crater(page, 3)
        press(page, "PageDown")
        wait_for_crater(page, 39)
        wait_until_saved(page)
        server.send_signal(signal.SIGINT)
        summary = json.loads(server.communicate(timeout=120)[0])
    assert [summary[name] for name in ("crater", "not_crater", "unsure", "left")] == [2, 2, 0, 37]


def test_n_right_after_adding_a_crater_is_about_that_crater(page, review, result):
    review(result)
    with before_the_answer(page):
        click(page, *at(130, 130))
        press(page, "n")
    wait_until_saved(page)
    assert verdicts_in(result) == [("not_crater", "a.tif", 130)]


def test_an_added_crater_marked_unsure_is_there_after_a_restart(page, review, result):
    review(result)
    click(page, *at(130, 130))
    press(page, "u")
    wait_until_saved(page)
    review(result)
    click(page, *at(130, 130))
    expect(page.locator("#facts")).to_have_text("Unsure · Added in review")
    assert len(mapped(page, result).craters) == 41


def test_a_circle_on_a_detection_corrects_it_and_unreviewed_takes_that_back(page, review, result):
    review(result)
    press(page, "o")
    drag(page, at(102, 100), at(110, 100))
    craters = mapped(page, result).craters.set_index("crater_id")
    assert len(craters) == 40
    assert craters.loc[0, "diameter_m"] == pytest.approx(16, abs=0.6)
    assert craters.geometry[0].x == pytest.approx(500_102, abs=0.5)
    assert read_verdicts(result)["diameter_m"].tolist() == [craters.loc[0, "diameter_m"]]
    press(page, "r")
    craters = mapped(page, result).craters.set_index("crater_id")
    assert (craters.loc[0, "diameter_m"], craters.geometry[0].x) == (10, 500_100)
    assert gpd.read_file(result / "verdicts.gpkg").empty


def test_a_detection_gets_another_kind_and_a_comment_that_reach_the_map(page, review, result):
    review(result)
    page.select_option("#mark [name=kind]", "suspected_dud")
    page.fill("#mark [name=comment]", "small dark hole")
    press(page, "Enter")
    evidence = mapped(page, result)
    assert len(evidence.craters) == 39
    assert evidence.findings[["kind", "comment"]].to_numpy().tolist() == [["suspected_dud", "small dark hole"]]
    press(page, "z", "z")
    evidence = mapped(page, result)
    assert (len(evidence.craters), len(evidence.findings)) == (40, 0)


def test_a_pan_across_the_crater_of_the_queue_does_not_move_it_nor_is_it_judged_out_of_view(page, review, result):
    review(result)
    drag(page, at(100, 100), at(40, 100))
    drag(page, at(200, 100), at(120, 100))
    assert picture(page)["x"] == pytest.approx(500_240, abs=1)
    press(page, "n")
    expect(page.locator("#saved")).to_contain_text("not in view")
    assert not (result / "verdicts.gpkg").exists()


def test_an_audit_lists_a_label_once_with_the_hardest_first_and_its_verdict_can_be_changed(page, review, result):
    home = result.parent
    audit = read_craters(result / "craters.gpkg").craters.iloc[:3].drop(columns=["crater_id", "seen_in"])
    audit = audit.assign(finding=["moved", "unlabelled", "dropped"], hardness=[3, 1, 2], path=str(home / "a.tif"))
    again = audit.iloc[[2]].assign(photo="b.tif", path=str(home / "b.tif"))
    write_layers(home / "craters.audit.gpkg", {"audit": gpd.pd.concat([audit, again], ignore_index=True)})
    review(home / "craters.audit.gpkg")
    expect(page.locator("#chips .chip")).to_have_text(["dropped", "unlabelled", "moved"])
    press(page, "c")
    wait_until_saved(page)
    assert verdicts_in(home) == [("crater", "a.tif", 400)]

    # The next training leaves what was judged out of its audit.
    write_layers(home / "craters.audit.gpkg", {"audit": audit.iloc[:2]})
    review(home / "craters.audit.gpkg")
    page.click("#chips .chip:has-text('earlier')")
    wait_for_crater(page, 2)
    press(page, "n")
    wait_until_saved(page)
    assert verdicts_in(home) == [("not_crater", "a.tif", 400)]


def test_a_click_off_the_searched_ground_adds_no_crater(page, review, result):
    found = read_craters(result / "craters.gpkg")
    write_craters(replace(found, coverage=found.coverage.clip((500_085, 0, 501_000, 6e6))), result / "craters.gpkg")
    review(result)
    click(page, *at(75, 120))
    expect(page.locator("#saved")).to_contain_text("Not marked")
    click(page, *at(125, 120))
    wait_until_saved(page)
    assert verdicts_in(result) == [("crater", "a.tif", 125)]


def test_clicks_wait_for_another_programs_lock(page, review, result):
    review(result)
    press(page, "c")
    wait_until_saved(page)
    with closing(sqlite3.connect(result / "verdicts.gpkg")) as other:
        other.execute("BEGIN EXCLUSIVE")
        for row in (1, 2):
            wait_for_crater(page, row)
            press(page, "n")
        expect(page.locator("#saved")).to_contain_text("Another program is using")
    wait_until_saved(page)
    assert [verdict for verdict, *_ in verdicts_in(result)] == ["crater", "not_crater", "not_crater"]


def test_a_site_is_swept_on_each_photo_though_nothing_was_detected(page, review, result):
    found = read_craters(result / "craters.gpkg")
    write_craters(replace(found, craters=found.craters[:0], sightings=found.sightings[:0]), result / "craters.gpkg")
    site = layer_of([shapely.box(*at(255, 255), *at(345, 345))], name=["Yard"])
    review(result, site=site)
    expect(page.locator("#swept-photos small")).to_have_text(["0 of 4", "0 of 4"])
    press(page, "Enter")
    seen = []
    for number in range(8):
        shown = picture(page)
        seen.append((shown["photo"], shown["x"] - 500_000, shown["y"] - 5_400_000))
        if number == 0:
            click(page, *at(270, 330))
        press(page, "x" if number == 7 else "Enter")
    squares = [(250, 350), (350, 350), (350, 250), (250, 250)]
    assert seen == [(photo, *square) for photo in ("a.tif", "b.tif") for square in squares]
    expect(page.locator("#sweep-outcome")).to_contain_text("swept on every photo")
    wait_until_saved(page)

    review(result, site=site)
    page.click("[data-tab=sweep]")
    expect(page.locator("#swept-photos small")).to_have_text(["4 of 4", "4 of 4"])
    risk = geoboost.risk_map(result / "craters.gpkg", result, site=site)
    assert (risk.sites["swept_share"].item(), risk.evidence.sweeps.missed) == (1, 1)
    assert "searched square by square" in (result / "report.html").read_text(encoding="utf-8")


def test_woods_that_are_drawn_on_one_photo_obscure_the_ground_on_all(page, review, result):
    review(result)
    press(page, "v")
    for corner in [at(60, 60), at(160, 60), at(160, 160), at(60, 160)]:
        click(page, *corner)
    press(page, "Enter")
    assert mapped(page, result).grounds.obscured.area == pytest.approx(10_000, rel=0.02)


def test_a_square_that_is_not_in_view_is_shown_and_not_swept(page, review, result):
    review(result, site=layer_of([shapely.box(*at(255, 255), *at(345, 345))]))
    page.click("[data-tab=sweep]")
    expect(page.locator("#swept-photos small")).to_have_text(["0 of 4", "0 of 4"])
    press(page, "Enter")
    square = state(page, "view")
    press(page, "-")
    picture(page)
    press(page, "Enter")
    assert state(page, "view") == square
    assert not (result / "verdicts.gpkg").exists()
