"""From the page to a new map: "Update the map", and control points for a scan that was not placed."""

import shutil

import cv2
import geopandas as gpd
import numpy as np
import pytest
from playwright.sync_api import expect

import geoboost
from geoboost.geo import open_photo, read_metadata
from geoboost.progress import silent
from geoboost.simulator import Landscape, Shot, photograph
from geoboost.workflow.review import reviewing_job
from tests.shortcuts import brief_report, report_without_maps, short_search, small_training
from tests.workbench.driving import open_page, picture, press, wait_for_crater, wait_until_saved
from tests.workbench.ground import CRS, SPOT, at, layer_of, write_photo

GROUND = Landscape(seed=7, craters_per_ha=4)


@pytest.fixture
def frame(tmp_path):
    photograph(GROUND, Shot((0, 0, 330, 330), 0.75, 150), tmp_path / "frame.tif")
    return tmp_path / "frame.tif"


def click_pairs(page, pairs, scan_px, ground_bounds):
    """Each side shows its whole picture, in the middle. The scan has been turned once, anticlockwise."""
    west, south, east, north = ground_bounds
    for (col, row), (x, y) in pairs:
        shares = [(row / scan_px, 1 - col / scan_px), ((x - west) / (east - west), (north - y) / (north - south))]
        for side, share in zip(("scan", "ground"), shares, strict=True):
            box = page.locator(f"#placing-{side}").bounding_box()
            middle = np.array([box["x"] + box["width"] / 2, box["y"] + box["height"] / 2])
            page.mouse.click(*middle + (np.array(share) - 0.5) * min(box["width"], box["height"]) / 1.04)


def test_three_pairs_of_clicks_place_a_scan_and_a_wrong_pair_is_refused(page, label, photo, tmp_path):
    cv2.imwrite(str(tmp_path / "raw.png"), cv2.imread(str(write_photo(tmp_path / "source.tif", [SPOT])), 0))
    label(photo, tmp_path / "raw.png")
    page.click("[data-tab=unplaced]")
    page.click("#unplaced button")
    page.click("#turn")
    pairs = [((100, 100), at(100, 500)), ((500, 150), at(500, 450)), ((200, 500), at(200, 100))]
    bounds = (*at(0, 0), *at(600, 600))
    click_pairs(page, [*pairs[:2], ((200, 500), at(200, 350))], 600, bounds)
    page.click("#save-points")
    expect(page.locator("#placing-step")).to_contain_text("probably wrong")
    page.click("#take-back")
    click_pairs(page, pairs[2:], 600, bounds)
    page.click("#save-points")
    expect(page.locator("#placing-step")).to_contain_text("Saved")
    assert open_photo(tmp_path / "raw.png").footprint(CRS).bounds == pytest.approx(bounds, abs=3)
    page.click("#placing button:text-is('Close')")
    expect(page.locator("#photos span")).to_have_text(["a.tif", "raw.png"])


@pytest.mark.parametrize(("points", "is_placed"), [(3, False), (5, True)])
@brief_report()
@short_search()
def test_a_scan_that_matches_nothing_needs_five_exact_points(points, is_placed, frame, sample_model, tmp_path):
    photograph(Landscape(seed=8), Shot((0, 0, 300, 300), 0.75, 150), tmp_path / "other.tif")
    cv2.imwrite(str(tmp_path / "raw.png"), cv2.imread(str(tmp_path / "other.tif"), 0))
    geoboost.run([frame, tmp_path / "raw.png"], sample_model, tmp_path / "result", reference=frame)
    job = reviewing_job(tmp_path / "result" / "craters.gpkg")
    pixels = np.array([(40, 40), (360, 60), (80, 350), (350, 340), (200, 180)], float)[:points]
    ground = at(350, 300) + 0.75 * pixels * (1, -1)
    job.marks.pictures.unplaced["raw.png"].save(pixels, ground, job.marks.pictures.crs)
    job.updater.run(False, silent)
    job = reviewing_job(tmp_path / "result" / "craters.gpkg")
    assert ("raw.png" in job.marks.pictures.photos) == is_placed
    assert [len(scan["pixels"]) for scan in job.describe()["unplaced"]] == ([] if is_placed else [3])


@small_training()
@report_without_maps()
def test_the_update_learns_with_the_results_own_options_and_leaves_the_users_model(
    page, review, frame, sample_model, tmp_path, monkeypatch
):
    model = shutil.copy(sample_model, tmp_path / "mine.model")
    layer_of([open_photo(frame).footprint(CRS).centroid], name=["Well"]).to_file(tmp_path / "site.gpkg")
    monkeypatch.chdir(tmp_path)
    geoboost.run("frame.tif", "mine.model", "result", site="site.gpkg", dud_rate=0.2, dates={"frame.tif": "1945-03-19"})
    monkeypatch.chdir(tmp_path.parent)
    result = tmp_path / "result"
    review(result)
    for row in range(3):
        wait_for_crater(page, row)
        press(page, "n")
    wait_until_saved(page)
    page.click("#update")
    expect(page.locator("#update-note")).to_contain_text("mine.model")
    page.click("#learn")
    expect(page.locator("#update-progress")).to_be_visible()
    page.reload()
    expect(page.locator("#update-text")).to_contain_text("Expected duds", timeout=300_000)
    with page.expect_event("load"):
        page.click("#close-update")
    open_page(page)
    picture(page)
    expect(page.locator("header [data-verdict=not_crater] small")).to_have_text("3")
    expect(page.locator("#caption")).to_contain_text("1945-03-19")
    assert model.read_bytes() == sample_model.read_bytes()
    record = geoboost.load_model(result / "learnt.model").record
    assert record.verdicts == 3
    assert record.recall > 0.5, "though the photo is smaller than a block of the cross-validation"
    assert read_metadata(result / "zones.gpkg")["settings"]["dud_rate"] == 0.2
    assert gpd.read_file(result / "zones.gpkg", layer="sites")["name"].tolist() == ["Well"]
    assert "Well" in page.request.get(page.url.split("#")[0] + "report.html").text()


@brief_report()
def test_a_model_of_the_users_under_the_name_of_the_learnt_one_is_not_replaced(frame, sample_model, tmp_path):
    (tmp_path / "result").mkdir()
    model = shutil.copy(sample_model, tmp_path / "result" / "learnt.model")
    geoboost.run(frame, model, tmp_path / "result")
    site = layer_of([open_photo(frame).footprint(CRS).centroid], name=["Well"])
    updater = reviewing_job(tmp_path / "result" / "craters.gpkg", site=site).updater
    assert not updater.can_learn
    assert "Sites: 1" in updater.run(True, silent)
    assert model.read_bytes() == sample_model.read_bytes()
