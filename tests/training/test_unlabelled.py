"""Learning without labels. The craters of these photos are drawn by other code than the planted ones."""

import logging
import shutil

import numpy as np
import pandas as pd
import pytest
import rasterio
from click.testing import CliRunner

import geoboost
from geoboost.cli import main
from geoboost.detection.model_file import model_to_bytes
from geoboost.errors import InputError, OutputError
from geoboost.review.verdicts import store_verdicts
from geoboost.simulator import Landscape, Shot, photograph
from geoboost.training.make_starter import make_starter
from geoboost.training.starter import STARTER_PATH
from tests.shortcuts import brief_report, report_without_maps, small_training


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    return tmp_path_factory.mktemp("photos")


@pytest.fixture(scope="module")
def carpet(home):
    landscape = Landscape(8, craters_per_ha=25, diameters_m=(6, 14))
    return photograph(landscape, Shot((0, 0, 400, 400), 0.8, 220), home / "carpet.tif")


@pytest.fixture(scope="module")
@report_without_maps()
def first_run(home, carpet):
    photograph(Landscape(9), Shot((2000, 0, 2900, 900), 0.8, after_raid=False), home / "quiet.tif")
    (home / "broken.tif").write_bytes((home / "carpet.tif").read_bytes()[:20_000])
    return geoboost.run(home / "*.tif", output=home / "result", jobs=2)


def test_one_run_finds_a_carpet_and_leaves_quiet_ground_quiet(first_run, carpet):
    craters = first_run.survey.craters
    assert geoboost.evaluate(first_run.survey, carpet).f1 > 0.85
    assert (craters["photo"] == "quiet.tif").sum() <= 3
    assert 0.85 < first_run.risk.summary()["estimated_craters"] / len(carpet) < 1.4
    assert [fault["photo"] for fault in first_run.survey.broken] == ["broken.tif"]


def test_figures_from_planted_craters_are_called_that(first_run, home):
    assert "measured on planted craters" in first_run.text()
    assert "measured on planted craters" in geoboost.info(home / "result/learnt.model").text()
    assert "a computer had planted" in (home / "result/report.html").read_text(encoding="utf-8")


def test_large_craters_are_found_too(first_run, home, tmp_path):
    landscape = Landscape(3, craters_per_ha=1, diameters_m=(20, 30))
    truth = photograph(landscape, Shot((0, 0, 600, 600), 0.8), tmp_path / "large.tif")
    assert geoboost.evaluate(geoboost.detect(tmp_path / "large.tif", home / "result/learnt.model"), truth).f1 > 0.8


@pytest.fixture(scope="module")
@small_training()
@brief_report()
def small_run(tmp_path_factory):
    """Its photos lie beside its result folder."""
    folder = tmp_path_factory.mktemp("small")
    photograph(Landscape(8, craters_per_ha=10), Shot((0, 0, 250, 250), 1.0), folder / "bombed.tif")
    photograph(Landscape(9), Shot((2000, 0, 2250, 250), 1.0, after_raid=False), folder / "quiet.tif")
    (folder / "broken.tif").write_bytes((folder / "bombed.tif").read_bytes()[:20_000])
    return geoboost.run(folder / "*.tif", output=folder / "result", jobs=2)


@small_training()
def test_order_and_jobs_do_not_change_what_is_learnt(small_run):
    photos = [small_run.output.with_name(f"{name}.tif") for name in ("quiet", "broken", "bombed")]
    survey = geoboost.detect(photos, jobs=1)
    assert survey.metadata["model"]["sha256"] == geoboost.load_model(small_run.output / "learnt.model").sha256
    pd.testing.assert_frame_equal(survey.craters, small_run.survey.craters)


@small_training()
@brief_report()
def test_a_run_keeps_its_model_until_it_is_told_to_learn_anew(small_run, tmp_path, caplog):
    home = small_run.output.parent
    result = shutil.copytree(home / "result", tmp_path / "result")
    photograph(Landscape(10), Shot((5000, 0, 5200, 200), 0.8), tmp_path / "later.tif")
    photos = [home / "bombed.tif", home / "quiet.tif", tmp_path / "later.tif"]
    with caplog.at_level(logging.WARNING):
        assert geoboost.run(photos, None, result).survey.reused == 2
    assert "learnt before later.tif came" in caplog.text
    assert (result / "learnt.model").read_bytes() == (home / "result/learnt.model").read_bytes()
    with pytest.raises(OutputError, match="another --model"):
        geoboost.run(photos, STARTER_PATH, result)

    store_verdicts(result, small_run.survey.sightings.iloc[:1].assign(verdict="crater", path="elsewhere"))
    geoboost.run(photos, None, result, overwrite=True)
    record = geoboost.load_model(result / "learnt.model").record
    assert (len(record.trained_on), record.verdicts) == (3, 1)


def test_a_model_of_the_users_in_the_folder_is_not_replaced_unasked(home, carpet, tmp_path):
    (tmp_path / "learnt.model").write_text("mine")
    with pytest.raises(OutputError, match="exists"):
        geoboost.run(home / "carpet.tif", None, tmp_path)
    assert (tmp_path / "learnt.model").read_text() == "mine"


@small_training()
def test_one_label_and_the_verdicts_of_two_folders_are_all_used(home, carpet, tmp_path):
    on_photo = carpet.assign(photo="carpet.tif", path=str(home / "carpet.tif"))
    for name, rows, verdict in (("first", [1, 2], "crater"), ("second", [2, 3], "not_crater")):
        (tmp_path / name).mkdir()
        store_verdicts(tmp_path / name, on_photo.iloc[rows].assign(verdict=verdict))
    carpet.iloc[:1].assign(diameter_m=np.nan).to_file(tmp_path / "one.gpkg")
    options = ["--labels", tmp_path / "one.gpkg", "--reviewed", tmp_path / "first", "--reviewed", tmp_path / "second"]
    arguments = ["train", home / "carpet.tif", *options, "-o", tmp_path / "a.model"]
    printed = CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False).stdout
    assert "Learnt from 1 label, 3 verdicts and" in printed
    assert geoboost.evaluate(geoboost.detect(home / "carpet.tif", tmp_path / "a.model"), carpet).f1 > 0.8


def test_a_blank_photo_is_refused_with_its_cause(home, carpet, tmp_path):
    with rasterio.open(home / "carpet.tif") as photo, rasterio.open(tmp_path / "a.tif", "w", **photo.profile) as blank:
        blank.write(np.zeros_like(photo.read()))
    with pytest.raises(InputError, match=r"No photo can be learnt from.*is blank"):
        geoboost.detect(tmp_path / "a.tif")


def test_the_starter_says_that_it_is_simulated_and_finds_craters(home, carpet):
    assert "simulated photos" in geoboost.info(STARTER_PATH).text()
    found = geoboost.detect(home / "carpet.tif", STARTER_PATH, min_probability=0.02)
    assert geoboost.evaluate(found, carpet).average_precision > 0.85


@small_training()
def test_the_starter_follows_from_its_seed():
    first, second = (model_to_bytes(make_starter(photos=2, craters=150)) for _ in range(2))
    assert first == second
