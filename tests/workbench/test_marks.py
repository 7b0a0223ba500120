"""Whatever the analyst does, the file holds what the page shows, and undo gives the file back."""

import shutil
import sqlite3
from contextlib import closing, suppress

import geopandas as gpd
import numpy as np
import pytest
import shapely

from geoboost.cover.drawn import read_cover
from geoboost.geo import read_labels
from geoboost.workbench.marks import Refusal
from geoboost.workflow.review import labelling_job, reviewing_job
from tests.workbench.ground import CRS, at, layer_of

ACTIONS = 30
NEAR = shapely.box(*at(80, 80), *at(240, 200))


def act(marks, random):
    """One random action, in so small a space that marks meet."""
    photo = str(random.choice(list(marks.pictures.photos)))
    point = shapely.Point(at(100 + 20 * random.integers(7), 100 + 40 * random.integers(3)))
    kind = str(random.choice(["crater", "crater", "suspected_dud", *marks.kinds[-2:]]))
    size = {"diameter_m": float(random.integers(6, 20))}
    if not (near := marks.near(NEAR, photo)) or random.random() < 0.3:
        if kind in marks.kinds[-2:]:
            cover = {"cover": "woods"} if kind == "cover" else {}
            return marks.add(photo, {"kind": kind, "shape": point.buffer(30, 1), **cover})
        return marks.add(photo, {"kind": kind, "shape": point} | (size if random.random() < 0.5 else {}))
    mark = near[random.integers(len(near))]
    changes = [{"comment": str(random.choice(["", "wet", "a 'b'"]))}]
    if mark.is_point:
        changes += [{"shape": point}, size, {"kind": kind}]
        changes += [{"verdict": verdict} for verdict in (*marks.verdicts, None) if mark.kind == "crater"]
    else:
        changes.append({"shape": point.buffer(20, 1)})
    ways = [marks.undo, marks.redo, lambda: marks.remove(photo, mark.id)]
    ways += [lambda fields=fields: marks.change(photo, mark.id, fields) for fields in changes]
    return ways[random.integers(len(ways))]()


def shown(marks):
    """An added crater that was set back to unreviewed stays, and one that is rejected is shown as such."""
    return sorted(
        (m.kind, *np.round(m.shape.bounds, 1), f"{m.diameter_m:.1f}", m.verdict or "", m.cover or "", m.comment)
        for m in marks.by_id.values()
    )


def rows_of(path, layer):
    with closing(sqlite3.connect(path)) as database:
        return database.execute(f"SELECT * FROM {layer} ORDER BY rowid").fetchall()


def catalogue(path, form):
    points = layer_of([shapely.Point(at(100, 100)), shapely.Point(at(160, 140))], Nr=[7, 8], Bemerkung=["x", None])
    forms = {
        "points": points.assign(diameter_m=[10.0, None]),
        "radii in degrees": points.assign(radius_m=[5.0, 6.0]).to_crs(4326),
        "outlines": points.set_geometry(points.buffer(5)),
    }
    forms[form].to_file(path, layer="Trichter")


@pytest.mark.parametrize(("seed", "form"), list(enumerate(["points", "radii in degrees", "outlines"])))
def test_labelling_at_random(seed, form, photo, tmp_path):
    path = tmp_path / "labels.gpkg"
    catalogue(path, form)
    before = rows_of(path, "Trichter")
    marks, random = labelling_job([photo], path).marks, np.random.default_rng(seed)
    for _ in range(ACTIONS):
        with suppress(Refusal):
            act(marks, random)
    again = labelling_job([photo], path).marks
    if form == "outlines":  # an outline always has a size
        assert [row[:5] + row[6:] for row in shown(again)] == [row[:5] + row[6:] for row in shown(marks)]
    else:
        assert shown(again) == shown(marks)
    while marks.history["can_undo"]:
        marks.undo()
    assert [row[: len(before[0])] for row in rows_of(path, "Trichter")] == before


@pytest.mark.parametrize("seed", range(4))
def test_reviewing_at_random(seed, result):
    marks, random = reviewing_job(result / "craters.gpkg").marks, np.random.default_rng(seed)
    at_first = shown(marks)
    for _ in range(ACTIONS):
        with suppress(Refusal):
            act(marks, random)
    copy = shutil.copytree(result, result.with_name("copy"))
    assert shown(reviewing_job(copy / "craters.gpkg").marks) == shown(marks)
    assert shown(reviewing_job(copy / "craters.gpkg").marks) == shown(marks), "now that the result holds them too"
    while marks.history["can_undo"]:
        marks.undo()
    assert shown(marks) == at_first
    shutil.copy(result / "verdicts.gpkg", copy)
    assert shown(reviewing_job(copy / "craters.gpkg").marks) == at_first


def test_training_and_cover_read_what_was_labelled(photo, tmp_path):
    path = tmp_path / "labels.gpkg"
    marks = labelling_job([photo], path).marks
    for east_m, fields in enumerate([{}, {"kind": "suspected_dud"}, {"verdict": "unsure"}, {}], 1):
        marks.add("a.tif", {"kind": "crater", "shape": shapely.Point(at(100 * east_m, 100))} | fields)
    marks.add("a.tif", {"kind": "cover", "cover": "woods", "shape": NEAR})
    assert read_labels(path, CRS).craters["sure"].tolist() == [True, False, False, True]
    assert read_cover(path).geometry.item().equals(NEAR)
    assert len(gpd.read_file(path, layer="craters")) == 4
