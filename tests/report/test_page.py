import html
import re
from dataclasses import replace

import cv2
import geopandas as gpd
import numpy as np
import pandas as pd
import pytest
import rasterio
import shapely
from affine import Affine
from matplotlib.colors import to_rgb

import geoboost
from geoboost.geo import CraterSet
from geoboost.geo.photos.result_photos import ResultPhotos
from geoboost.report.gallery import galleries
from geoboost.report.maps import save_picture
from geoboost.risk.palette import LEVEL_COLOURS
from geoboost.risk.settings import LEVELS

CRS = 25832
WEST, SOUTH = 500_000, 5_400_000
SHIFT_M = 30
MODEL = {
    "name": "farm.model",
    "sha256": "ab" * 32,
    "diameters_m": [5, 15],
    "cut": 0.4,
    "precision": 0.91,
    "recall": 0.83,
    "recall_curve": [[0, 0.9], [0.4, 0.83], [1, 0]],
    "trained_on": ["sortie-7.tif", "sortie-8.tif"],
    "simulated": False,
}


def frame(shapes, **columns):
    moved = shapely.transform(np.array(shapes, object), lambda xy: xy + np.array([WEST, SOUTH]))
    return gpd.GeoDataFrame(geometry=gpd.GeoSeries(moved), crs=CRS).assign(**columns)


@pytest.fixture(scope="module")
def survey(tmp_path_factory):
    """Black spots on one photo that lies SHIFT_M too far west, beside a broken, a coarse and an early photo."""
    path, xy = tmp_path_factory.mktemp("photos") / "a.tif", np.array([(100, 100), (130, 120), (250, 300), (300, 90)])
    grey = np.random.default_rng(0).integers(120, 200, (400, 400), np.uint8)
    for x, y in xy:
        cv2.circle(grey, (x, 400 - y), 5, 1, -1)
    with rasterio.open(
        path, "w", "GTiff", 400, 400, 1, CRS, Affine(1, 0, WEST - SHIFT_M, 0, -1, SOUTH + 400), "uint8"
    ) as file:
        file.write(grey, 1)
    columns = {"crater_id": range(4), "photo": "a.tif", "diameter_m": 10.0, "probability": [0.99, 0.9, 0.55, 0.45]}
    coverage = frame(
        [shapely.box(400 * i, 0, 400 * i + 400, 400) for i in range(4)],
        photo=["a.tif", "coarse.tif", "<i>torn.tif", "early.tif"],
        path=[str(path), "", "", ""],
        smallest_m=[5, 10, np.nan, 5],
        date=["1945-04-10", "1945-05-01", None, "1943-01-01"],
        status=["searched", "searched", "broken", "too_early"],
    )
    about = {
        "broken": [{"photo": "<i>torn.tif", "reason": "It is cut off."}],
        "shifts": [{"photo": "a.tif", "east_m": SHIFT_M, "north_m": 0, "shift_m": SHIFT_M}],
        "unaligned": [{"photos": ["a.tif", "coarse.tif"], "craters": [3, 2]}],
        "after": "1945-03-20",
    }
    return CraterSet(
        frame(shapely.points(xy), **columns, verdict=["crater", None, None, "not_crater"]),
        coverage,
        frame(shapely.points(xy - (SHIFT_M, 0)), **columns),
        {"model": MODEL, "min_probability": 0.4, "survey": about},
    )


def report_of(craterset, folder, **options):
    geoboost.risk_map(craterset, folder, **options)
    return (folder / "report.html").read_text(encoding="utf-8")


def words(page):
    return " ".join(html.unescape(re.sub(r"<style>.*</style>|<[^>]*>", " ", page, flags=re.DOTALL)).split())


def above_the_map(page):
    return words(page.partition("<img")[0])


@pytest.fixture(scope="module")
def page(survey, tmp_path_factory):
    sites = frame(
        [shapely.box(750, 0, 850, 50), shapely.box(900, 0, 950, 50)], Name=["<script>alert(1)</script>", None]
    )
    return report_of(survey, tmp_path_factory.mktemp("report"), site=sites)


@pytest.mark.parametrize(
    "statement",
    [
        "It found 83 % of the craters (recall)",
        "This rests on only 2 verdicts, which are few cases",
        "sortie-7.tif, sortie-8.tif",
        "Reviewed: 2 of 4 craters. 1 confirmed, 1 rejected",
        "The survey is incomplete. 1 photo could not be used: <i>torn.tif",
        "16 ha are only partly observed",
        "1 pair of photos could not be aligned",
        "Photos of 1945-04-10 to 1945-05-01. The last raid was on 1945-03-20",
        "1 photo may predate the last raid",
    ],
)
def test_the_first_page_says_what_the_map_rests_on(page, statement):
    assert statement in above_the_map(page)


def test_the_report_needs_nothing_else_and_runs_nothing(page):
    sources = re.findall(r'(?:src|href)="(.{5})', page)
    assert set(sources) == {"data:"}
    assert len(sources) == 7  # the survey, the sites, a sheet for each, and three craters
    assert not re.search(r"<script|<i>|url\(|@import", page)
    assert "<script>alert(1)</script>" in words(page)


def test_site_rows_name_what_was_not_observed(page):
    partly, unseen = (words(row) for row in re.findall(r'<tr class="warn">\s*<th><span.*?</tr>', page, re.DOTALL))
    assert "leave out the 50 %" in partly
    assert unseen.startswith("2 Not known – – 0.25 0 % – Not observed")


def test_no_ground_is_called_safe(page):
    assert "safe" not in words(page).lower()


def test_a_simulated_model_missing_dates_and_no_craters_are_said_plainly(survey, tmp_path):
    metadata = {"model": MODEL | {"simulated": True}, "min_probability": 0.4}
    quiet = CraterSet(survey.craters[:0], survey.coverage[:1].assign(date=None), None, metadata)
    first = above_the_map(report_of(quiet, tmp_path))
    assert "trained and measured on simulated photos" in first
    assert "dates are unknown" in first
    assert "No crater was found. That does not prove" in first


def test_an_unmeasured_model_and_a_lost_photo_still_give_a_report(survey, tmp_path, caplog):
    model = MODEL | dict.fromkeys(["precision", "recall", "recall_curve"])
    moved = replace(
        survey, coverage=survey.coverage[:1].assign(path=str(tmp_path / "gone.tif")), metadata={"model": model}
    )
    text = words(report_of(moved, tmp_path))
    assert "accuracy is unknown" in text
    assert "Not at hand for the pictures: a.tif" in text
    assert "gone.tif does not exist" in caplog.text


@pytest.mark.parametrize("count", [0, 1])
def test_a_bare_catalogue_says_that_its_coverage_is_unknown(tmp_path, count):
    page = report_of(frame([shapely.Point(0, 0)] * count), tmp_path)
    assert "The observed ground is unknown" in above_the_map(page)


def test_a_survey_of_broken_photos_alone_gives_no_figure(survey, tmp_path):
    nothing = replace(survey, craters=survey.craters[:0], coverage=survey.coverage[2:3])
    assert "no estimate" in above_the_map(report_of(nothing, tmp_path))


def test_chips_and_backdrop_show_the_crater_although_its_photo_was_shifted(survey):
    result_photos = ResultPhotos(survey)
    surest, doubtful = galleries(survey.craters, survey.sightings, result_photos)
    assert [chip.probability for chip in surest + doubtful] == [
        0.99,
        0.9,
        0.55,
    ]  # the rejected one is no longer in doubt
    assert all(chip.grey[75:85, 75:85].max() < chip.grey[:30, :30].min() / 5 for chip in surest + doubtful)
    mosaic = result_photos.mosaic(survey.coverage[:1], (WEST, SOUTH, WEST + 500, SOUTH + 400), (400, 500))
    assert mosaic[300, 100] < 0.1
    assert np.isnan(mosaic[:, 401:]).all()


def test_the_picture_shows_the_levels_in_their_colours(tmp_path):
    save_picture(geoboost.risk_map(frame(shapely.points([(0, 0)] * 20)), bandwidth_m=40), tmp_path / "map.png")
    pixels = pd.DataFrame(cv2.imread(str(tmp_path / "map.png"))[..., ::-1].reshape(-1, 3)).value_counts().head(8).index
    for level in LEVELS:
        assert np.abs(np.array(list(pixels)) - 255 * np.array(to_rgb(LEVEL_COLOURS[level]))).max(1).min() <= 1


def test_levels_darken_steadily_so_that_hue_is_not_needed():
    lightness = cv2.cvtColor(np.float32([[to_rgb(LEVEL_COLOURS[level]) for level in LEVELS]]), cv2.COLOR_RGB2Lab)[
        0, :, 0
    ]
    assert (np.diff(lightness) < -15).all()


def test_a_survey_that_observed_nothing_claims_no_hectares_and_knows_its_dates(survey, tmp_path):
    page = report_of(replace(survey, coverage=survey.coverage.iloc[:2].assign(status="too_early")), tmp_path)
    assert "No ground was observed" in above_the_map(page)
    assert "high risk unknown" in above_the_map(page)
    assert "other mapped ground unknown" in words(page)
    assert "dates are unknown" not in page


def test_a_map_that_lacks_most_craters_says_so_first(survey, page, tmp_path):
    metadata = survey.metadata | {"min_probability": 0.9, "model": MODEL | {"name": "not UTF-8 \udcfc"}}
    assert "Most craters are missing" in above_the_map(report_of(replace(survey, metadata=metadata), tmp_path))
    assert "Most craters are missing" not in page


def test_with_verdicts_the_precision_found_replaces_the_models_claim(page):
    assert "On this film, about" in above_the_map(page)
    assert "91 %" not in above_the_map(page)
