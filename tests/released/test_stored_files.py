"""What users stored with release 0.1.0 (commit 438dbc6) opens whole. It wrote these files from the sample tiles."""

import shutil
from pathlib import Path

import pytest

import geoboost
from geoboost.geo import read_craters, read_labels, read_vector
from geoboost.review.editable import EditableFile, column_edits
from geoboost.review.verdicts import read_verdicts
from geoboost.workflow.review import labelling_job, reviewing_job
from tests.shortcuts import report_without_maps, small_training

HERE = Path(__file__).parent
VERDICTS = {"crater": 3, "not_crater": 2, "unsure": 1, "added": 1}
EXPECTED_DUDS = 25.02


@pytest.fixture
def stored(tmp_path):
    shutil.unpack_archive(HERE / "0.1.0.tar.xz", tmp_path, filter="data")
    return tmp_path


def test_labels_keep_their_sizes_photo_and_square(stored):
    labels = read_labels(stored / "labels.gpkg")
    assert (len(labels.craters), labels.craters["diameter_m"].isna().sum()) == (22, 1)
    assert labels.craters["diameter_m"].sum() == pytest.approx(165.44)
    assert set(labels.craters["photo"]) == {"train-1.tif"}
    assert labels.area.area == pytest.approx(160_000)


def test_labelling_carries_on_in_them(stored, sample_tiles):
    marks = labelling_job(sorted((sample_tiles / "train").glob("*.tif")), stored / "labels.gpkg").marks
    assert [mark.photo for mark in marks.by_id.values()] == ["train-1.tif"] * 23


@small_training()
def test_labels_and_verdicts_are_learnt_from(stored, sample_tiles):
    photos = [sample_tiles / "train/train-1.tif", sample_tiles / "test"]
    record = geoboost.train(photos, stored / "labels.gpkg", reviewed=stored / "result").model.record
    assert any(name.endswith("test-1.tif") for name in record.trained_on)
    assert (record.labels, record.verdicts) == (22, 6)


def test_verdicts_are_all_there(stored):
    counts = read_verdicts(stored / "result")["verdict"].value_counts().to_dict()
    assert counts == {"crater": 4, "not_crater": 2, "unsure": 1}


def test_reviewing_carries_on_in_a_result(stored, sample_tiles):
    file = EditableFile(stored / "result/craters.gpkg")
    paths = file.read("coverage")["photo"].map(lambda name: str(sample_tiles / "test" / name))
    file.apply(column_edits("coverage", paths.to_frame("path")))
    job = reviewing_job(file.path)
    assert job.marks.counts() == {"crater": 4, "not_crater": 2, "unsure": 1, "left": 108}
    assert job.sites.names == ["1 plot"]


def test_a_result_has_all_its_layers(stored):
    result = read_craters(stored / "result/craters.gpkg")
    assert (len(result.craters), len(result.sightings), len(result.coverage)) == (114, 120, 2)
    assert result.metadata["model"]["name"] == "format-1.model"
    assert read_vector(stored / "result/zones.gpkg", ("sites",))["name"].tolist() == ["plot"]


@pytest.mark.parametrize("as_in_grass", [False, True])
def test_a_result_is_mapped_again_with_its_verdicts(stored, as_in_grass):
    if as_in_grass:  # whose maps keep few sightings
        path = stored / "result/craters.gpkg"
        read_vector(path, ("sightings",)).iloc[:0].to_file(path, layer="sightings")
    figures = geoboost.risk_map(stored / "result/craters.gpkg", stored / "result", overwrite=True).summary()
    assert figures["verdicts"] == VERDICTS
    assert figures["expected_duds"] == pytest.approx(EXPECTED_DUDS, rel=0.01)


@report_without_maps()
def test_a_run_in_the_folder_keeps_its_verdicts(stored, sample_tiles):
    result = geoboost.run(sample_tiles / "test", HERE / "format-1.model", stored / "result", overwrite=True)
    assert result.risk.summary()["verdicts"] == VERDICTS
    # The craters count as they did. The map now adds those that the woods hide.
    found = result.risk.evidence.craters["weight"].sum() * result.risk.settings.duds_per_crater
    assert found == pytest.approx(EXPECTED_DUDS, rel=0.03)
    assert found < result.risk.summary()["expected_duds"] < 1.15 * found
