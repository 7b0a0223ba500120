"""Whole trainings on small simulated photos, with labels as they really come."""

import geopandas as gpd
import numpy as np
import pandas as pd
import pytest
import shapely

import geoboost
from geoboost.errors import InputError, OutputError
from geoboost.simulator import Landscape, Shot, photograph
from geoboost.training.starter import STARTER_PATH
from tests.shortcuts import small_training

GROUND = Landscape(21, craters_per_ha=5, diameters_m=(7, 14))
SHOT = Shot((0, 0, 450, 450), 1.0)


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    return tmp_path_factory.mktemp("photos")


@pytest.fixture(scope="module")
def truth(home):
    return photograph(GROUND, SHOT, home / "photo.tif")


@pytest.fixture(scope="module")
def skill(home):
    """Average precision on other ground under another sun."""
    other = photograph(GROUND, Shot((2000, 0, 2400, 400), 0.8, 260), home / "other.tif")
    return lambda training: (
        geoboost.evaluate(
            geoboost.detect(home / "other.tif", training.model, min_probability=0.02), other
        ).average_precision
    )


@small_training()
def test_the_audit_names_wrong_clicks_missed_craters_and_moved_labels(home, truth, skill):
    # Some craters of this photo are too faint for a detector, and no audit can name those.
    clear = geoboost.detect(home / "photo.tif", STARTER_PATH, min_probability=0.9).craters
    missed = truth[truth.dwithin(clear.union_all(), 2)].iloc[::3]
    labels = truth.drop(missed.index)
    off = labels.index[::8]
    labels.loc[off, "geometry"] = labels.loc[off].translate(2.6)
    strays = gpd.GeoSeries([truth.union_all().envelope], crs=truth.crs).sample_points(15, rng=0).explode()
    strays = strays[strays.distance(truth.union_all()) > 12].to_frame("geometry").assign(diameter_m=10.0)
    training = geoboost.train(home / "photo.tif", pd.concat([labels, strays]), home / "sloppy.model")
    audit = gpd.read_file(home / "sloppy.audit.gpkg", layer="audit")

    def share_found(points, finding):
        return (points.distance(audit[audit["finding"] == finding].union_all()) < 4).mean()

    assert share_found(strays, "dropped") > 0.8
    assert share_found(truth, "dropped") < 0.1
    assert share_found(missed, "unlabelled") > 0.8
    assert share_found(truth.loc[off], "moved") > 0.5
    assert "dropped" in gpd.read_file(home / "sloppy.audit.gpkg", layer="layer_styles")["styleQML"].item()
    assert audit["hardness"].is_monotonic_decreasing
    assert skill(training) > 0.85
    # Measured against the labels as they were given, the strays must count as missed.
    assert training.model.record.recall < len(labels) / (len(labels) + len(strays)) + 0.01


@small_training()
def test_bare_points_that_lie_off_are_aligned_and_sized_and_a_photo_from_before_the_raid_is_left_out(
    home, truth, skill
):
    photograph(GROUND, Shot(SHOT.bounds, 1.0, 200, after_raid=False), home / "before.tif")
    photograph(GROUND, Shot((5000, 0, 5100, 100), 1.0), home / "elsewhere.tif")
    table = truth.translate(24, -18).to_frame("geometry")
    training = geoboost.train([home / f"{name}.tif" for name in ("photo", "before", "elsewhere")], table)
    assert training.shifts_m == {"photo.tif": pytest.approx(30, abs=2)}
    assert set(training.left_out) == {"before.tif"}
    assert training.model.context.typical_m == pytest.approx(truth["diameter_m"].median(), rel=0.2)
    assert skill(training) > 0.85


@small_training()
def test_craters_beyond_a_labelled_corner_are_not_learnt_as_background(home, skill):
    truth = photograph(GROUND, Shot((0, 0, 800, 800), 1.0), home / "large.tif")
    training = geoboost.train(home / "large.tif", truth.cx[:500_350, :5_400_350])
    assert 10 < training.model.record.labelled_ha < 25
    found = geoboost.detect(home / "large.tif", training.model)
    assert geoboost.evaluate(found, truth).recall > 0.8
    assert skill(training) > 0.85


def test_a_model_from_small_craters_finds_large_ones(sample_model, tmp_path):
    landscape = Landscape(3, craters_per_ha=1, diameters_m=(20, 30))
    truth = photograph(landscape, Shot((0, 0, 700, 700), 0.8), tmp_path / "large.tif")
    scores = geoboost.evaluate(geoboost.detect(tmp_path / "large.tif", sample_model), truth)
    assert min(scores.precision, scores.recall) > 0.8


@small_training()
def test_a_dozen_clicks_in_one_place_make_a_model_without_an_area(home, truth, skill):
    dozen = truth.loc[truth.distance(truth.geometry.iloc[40]).nsmallest(14).index]
    assert skill(geoboost.train(home / "photo.tif", dozen)) > 0.7


@pytest.fixture(scope="module")
def strip_and_verdicts(home, truth):
    """The arguments of a training on a labelled strip, and on verdicts elsewhere of which one is wrong."""
    area = gpd.GeoDataFrame(geometry=[shapely.box(500_000, 5_400_000, 500_200, 5_400_450)], crs=truth.crs)
    confirmed = photograph(GROUND, Shot((3000, 0, 3300, 300), 1.0), home / "reviewed.tif").iloc[:12]
    confirmed.loc[confirmed.index[0], "geometry"] = shapely.Point(503_010, 5_400_010)
    verdicts = confirmed.assign(verdict="crater", photo="reviewed.tif", path=str(home / "reviewed.tif"))
    labels = truth[truth.within(area.union_all())]
    return {"photos": home / "photo.tif", "labels": labels, "area": area, "reviewed": verdicts, "diameters": (6, 15)}


@pytest.fixture(scope="module")
@small_training()
def reviewed_training(strip_and_verdicts):
    return geoboost.train(**strip_and_verdicts, jobs=1)


@small_training()
def test_the_same_seed_gives_the_same_model_at_any_number_of_jobs(strip_and_verdicts, reviewed_training):
    assert geoboost.train(**strip_and_verdicts, jobs=3).model.sha256 == reviewed_training.model.sha256


def test_verdicts_are_samples_wherever_they_lie_and_are_never_shaved(strip_and_verdicts, reviewed_training):
    assert reviewed_training.model.record.labels == len(strip_and_verdicts["labels"])
    assert reviewed_training.model.record.verdicts == 12
    assert reviewed_training.model.record.labelled_ha == pytest.approx(9, abs=0.1)
    assert set(reviewed_training.audit.query("photo == 'reviewed.tif'")["finding"]) <= {"moved"}


@pytest.mark.parametrize("learner", ["discrete-adaboost", "logitboost"])
@small_training()
def test_other_learners_train_without_shaving(home, truth, skill, learner):
    training = geoboost.train(home / "photo.tif", truth, learner=learner)
    assert training.audit.empty
    assert skill(training) > 0.8


@pytest.mark.parametrize(
    ("change", "options", "message"),
    [
        (lambda labels: labels, {"diameters": (20, 40)}, "there are 0 of 20 to 40 m"),
        (lambda labels: labels, {"diameters": (12, 6)}, "no usable range"),
        (lambda labels: labels.assign(diameter_m=np.float64(0.011)), {}, "in metres"),
        (lambda labels: labels.assign(diameter_m=labels.diameter_m * 3.28), {}, "not radii or feet"),
        (lambda labels: labels.assign(diameter_m=labels.diameter_m * 100), {}, "in metres"),
        (lambda labels: labels.assign(photo="another.tif"), {}, "says another.tif"),
        (
            lambda labels: labels.set_geometry(
                gpd.points_from_xy(labels.geometry.x, labels.geometry.y.sample(frac=1, random_state=0), crs=labels.crs)
            ),
            {},
            "of no use",
        ),
        (lambda labels: labels, {"seed": -1}, "seed"),
        (lambda labels: labels, {"learner": "magic"}, "Choose one of"),
        (
            lambda labels: labels,
            {"area": gpd.GeoDataFrame(geometry=[shapely.box(600_000, 5_400_000, 600_009, 5_400_009)], crs=25832)},
            "labelled area",
        ),
    ],
)
@small_training()
def test_what_cannot_be_learnt_from_is_refused(home, truth, change, options, message):
    with pytest.raises(InputError, match=message):
        geoboost.train(home / "photo.tif", change(truth), **options)


@pytest.mark.parametrize(
    ("columns", "message"),
    [({"verdict": "maybe", "photo": "", "path": ""}, "the verdict 'maybe'"), ({"verdict": "crater"}, "no column")],
)
def test_faulty_verdicts_in_a_geodataframe_are_named(home, truth, columns, message):
    with pytest.raises(InputError, match=message):
        geoboost.train(home / "photo.tif", truth, reviewed=truth.assign(**columns))


def test_the_audit_never_replaces_the_labels(home, truth, tmp_path):
    truth.to_file(tmp_path / "m.audit.gpkg")
    with pytest.raises(OutputError, match="is an input"):
        geoboost.train(home / "photo.tif", tmp_path / "m.audit.gpkg", tmp_path / "m.model", overwrite=True)
