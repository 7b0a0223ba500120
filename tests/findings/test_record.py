import shutil

import geopandas as gpd
import pandas as pd
import pyogrio
import pytest
import shapely

import geoboost
from geoboost.geo import read_craters
from geoboost.review.editable import Edit, EditableFile, column_edits
from geoboost.review.verdicts import read_verdicts
from geoboost.workflow import review as workflow
from tests.findings.survey import CRS, detect, effect, queue_of
from tests.shortcuts import report_without_maps, small_training

COUNTS = {"crater": 2, "not_crater": 5, "unsure": 1, "added": 1}
DRAWN_AT = shapely.Point(500_060, 5_400_290)


def written(home):
    return gpd.read_file(home / "result/craters.gpkg", layer="craters")


def draw(home, layer="craters", **columns):
    row = gpd.GeoDataFrame([columns], geometry=[DRAWN_AT], crs=CRS)
    EditableFile(home / "result/craters.gpkg").apply([Edit(layer, row)])


def test_the_file_shows_the_review_and_an_added_crater_has_no_probability(home):
    craters = written(home)
    assert craters["verdict"].value_counts().to_dict() == {"not_crater": 5, "crater": 3, "unsure": 1}
    assert craters.loc[craters["probability"].isna(), "source"].tolist() == ["analyst"]
    assert craters["crater_id"].is_unique


def test_a_copy_gives_the_same_map_without_the_verdicts_and_the_photos(home, tmp_path):
    here = geoboost.risk_map(home / "result/craters.gpkg").summary()
    copy = shutil.copy(home / "result/craters.gpkg", tmp_path)
    shutil.rmtree(home)
    there = geoboost.risk_map(copy).summary()
    assert there["verdicts"] == here["verdicts"] == COUNTS
    assert there["expected_duds"] == pytest.approx(here["expected_duds"])


def test_detections_without_sightings_are_not_taken_for_drawn_rows(home):
    """A GRASS map keeps few of them."""
    path = home / "result/craters.gpkg"
    before = geoboost.risk_map(path)
    gpd.read_file(path, layer="sightings").iloc[:0].to_file(path, layer="sightings")
    after = geoboost.risk_map(path)
    assert after.evidence.verdicts == before.evidence.verdicts
    assert after.evidence.craters["weight"].tolist() == before.evidence.craters["weight"].tolist()


def test_a_copy_that_is_all_that_is_left_hands_its_verdicts_on(home, sample_model):
    before = effect(written(home))
    (home / "result/verdicts.gpkg").unlink()
    assert effect(detect(home / "photos", sample_model, home / "result")) == before
    assert len(read_verdicts(home / "result")) == 9


def test_mapping_again_in_the_folder_brings_the_file_up_to_date(home):
    marks = workflow.reviewing_job(home / "result/craters.gpkg").marks
    rejected = next(mark for mark in marks.by_id.values() if mark.verdict == "not_crater")
    added = next(mark for mark in marks.by_id.values() if mark.origin.found is None)
    marks.change(rejected.photo, rejected.id, {"verdict": None})
    marks.remove(added.photo, added.id)
    risk = geoboost.risk_map(home / "result/craters.gpkg", home / "result", report=False)
    assert risk.evidence.verdicts == COUNTS | {"not_crater": 4, "added": 0}
    assert written(home)["verdict"].value_counts().to_dict() == {"not_crater": 4, "crater": 2, "unsure": 1}


def test_closing_the_review_page_brings_the_file_up_to_date(home, monkeypatch):
    def one_click(server, serving):
        queue, judge = queue_of(home / "result")
        judge(queue[10], "not_crater")

    monkeypatch.setattr(workflow, "_serve", one_click)
    workflow.review(home / "result", workflow.Serving(print))
    assert (written(home)["verdict"] == "not_crater").sum() == 6


def test_an_added_crater_that_is_marked_unsure_stays(home, sample_model):
    queue, judge = queue_of(home / "result")
    judge(queue[-1], "unsure")
    assert queue_of(home / "result")[0][-1].verdict == "unsure"
    assert detect(home / "photos", sample_model, home / "result").query("source == 'analyst'")["verdict"].tolist() == [
        "unsure"
    ]
    assert geoboost.risk_map(home / "result/craters.gpkg").evidence.verdicts["added"] == 1


def test_ids_hold_when_the_cut_changes_and_are_never_given_twice(home, sample_model):
    before = written(home)
    path = home / "result/craters.gpkg"
    fewer = geoboost.detect(
        home / "photos", sample_model, path, min_probability=before["probability"].median(), overwrite=True
    ).craters
    after = detect(home / "photos", sample_model, home / "result")
    kept = after.merge(before, on="crater_id")
    assert set(kept["crater_id"]) == set(fewer["crater_id"])
    assert shapely.distance(kept["geometry_x"], kept["geometry_y"]).max() < 0.5
    assert after.loc[~after["crater_id"].isin(before["crater_id"]), "crater_id"].min() > before["crater_id"].max()


@pytest.mark.parametrize(
    "columns", [{"diameter_m": 7.0}, {"crater_id": 1, "probability": 0.99, "diameter_m": 7.0}], ids=["new", "pasted"]
)
def test_a_row_drawn_in_a_gis_becomes_an_added_crater(columns, home, sample_model):
    count = len(written(home))
    draw(home, **columns, comment="seen in the field")
    assert geoboost.risk_map(home / "result/craters.gpkg").evidence.verdicts["added"] == 2
    for _ in range(2):
        craters = detect(home / "photos", sample_model, home / "result")
        (row,) = craters[craters.dwithin(DRAWN_AT, 0.5)].itertuples()
        assert (row.source, row.verdict, row.comment, pd.isna(row.probability)) == (
            "analyst",
            "crater",
            "seen in the field",
            True,
        )
        assert (len(craters), len(read_verdicts(home / "result"))) == (count + 1, 10)


def test_a_verdict_and_a_column_typed_in_a_gis_are_kept(home, sample_model):
    file = EditableFile(home / "result/craters.gpkg")
    row = file.read("craters").query("verdict.isna()").iloc[[0]]
    file.apply(column_edits("craters", pd.DataFrame({"verdict": "not_crater", "parcel": "12/4"}, row.index)))
    for _ in range(2):
        after = (
            detect(home / "photos", sample_model, home / "result").set_index("crater_id").loc[row["crater_id"].item()]
        )
        assert (after["verdict"], after["parcel"]) == ("not_crater", "12/4")


def test_a_finding_drawn_in_a_gis_is_kept(home, sample_model):
    known = gpd.GeoDataFrame({"kind": ["other"]}, geometry=[shapely.Point(500_100, 5_400_100)], crs=CRS)
    geoboost.risk_map(home / "result/craters.gpkg", home / "result", known=known, report=False)
    draw(home, "findings", kind="suspected_dud")
    for _ in range(2):
        detect(home / "photos", sample_model, home / "result")
        assert read_craters(home / "result/craters.gpkg").findings[["kind", "source"]].to_numpy().tolist() == [
            ["suspected_dud", "analyst"]
        ]


def test_a_file_with_a_faulty_edit_is_named_and_not_replaced(home, sample_model):
    draw(home, verdict="maybe")
    with pytest.raises(geoboost.GeoboostError, match="maybe"):
        detect(home / "photos", sample_model, home / "result")
    assert "maybe" in pyogrio.read_dataframe(home / "result/craters.gpkg", layer="craters")["verdict"].tolist()


def test_evaluate_scores_the_detections_alone(home):
    craters = written(home)
    assert (
        geoboost.evaluate(home / "result/craters.gpkg", craters[["diameter_m", "geometry"]]).detections
        == len(craters) - 1
    )


@small_training()
@report_without_maps()
def test_the_first_page_gives_the_precision_of_the_review_but_not_of_verdicts_that_trained_the_model(home):
    def first_page(model):
        geoboost.run(home / "photos", model, home / "result", overwrite=True)
        return " ".join((home / "result/report.html").read_text(encoding="utf-8").split())

    model = geoboost.train(home / "photos", reviewed=home / "result").model
    assert "cannot score it" in first_page(model)
    queue, judge = queue_of(home / "result")
    for crater in [crater for crater in queue if not crater.verdict][:3]:
        judge(crater, "not_crater")
    assert "This rests on only 3 verdicts" in first_page(model)
