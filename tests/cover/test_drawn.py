import geopandas as gpd
import pytest
import shapely

import geoboost
from geoboost.errors import InputError, OutputError
from tests.shortcuts import brief_report

CRS = "EPSG:25832"
FIELD = shapely.box(503200, 5400200, 503300, 5400300)
WOOD_WEST = shapely.box(503040, 5400250, 503110, 5400320)
WOOD_EAST = shapely.box(503130, 5400260, 503170, 5400310)


def polygons(*shapes, **columns):
    return gpd.GeoDataFrame(geometry=list(shapes), crs=CRS).assign(**columns)


def observed_shares(survey, *shapes):
    return geoboost.risk_map(survey, site=polygons(*shapes)).sites["observed_share"].tolist()


def test_polygons_override_the_classes_where_they_lie(tile, sample_model):
    drawn = polygons(FIELD, WOOD_WEST, cover=["Built-up", "open"]).to_crs(4326)
    shares = observed_shares(geoboost.detect(tile, sample_model, cover=drawn), FIELD, WOOD_WEST)
    assert shares == pytest.approx([0, 1], abs=1e-3)


def test_polygons_teach_the_same_texture_elsewhere(tile, sample_model):
    before = geoboost.detect(tile, sample_model)
    after = geoboost.detect(tile, sample_model, cover=polygons(WOOD_WEST, cover="open"))
    assert observed_shares(before, WOOD_EAST)[0] < 0.1
    assert observed_shares(after, WOOD_EAST)[0] > 0.5


def test_a_polygon_of_open_fields_does_not_teach_that_woods_are_open(tile, sample_model):
    survey = geoboost.detect(tile, sample_model, cover=polygons(FIELD, cover="open"))
    assert observed_shares(survey, WOOD_EAST)[0] < 0.1


def test_a_polygon_with_a_photo_applies_to_that_photo_alone(sample_tiles, sample_model):
    shared = shapely.box(503400, 5400200, 503480, 5400280)
    one, both = (
        geoboost.detect(sample_tiles / "test", sample_model, cover=polygons(shared, cover="cloud", photo=photo))
        for photo in ("test-1", "")
    )
    assert observed_shares(one, shared)[0] > 0.5
    assert observed_shares(both, shared)[0] < 0.05


@brief_report()
def test_a_run_searches_again_when_its_polygons_change(tile, sample_model, tmp_path):
    def run(cover):
        polygons(FIELD, cover=cover).to_file(tmp_path / "drawn.gpkg")
        return geoboost.run(tile, sample_model, tmp_path / "result", cover=tmp_path / "drawn.gpkg").survey

    first, again, changed = run("woods"), run("woods"), run("open")
    assert [own.reused for own in (first, again, changed)] == [0, 1, 0]
    assert again.cover.equals(first.cover)
    assert observed_shares(again, FIELD) + observed_shares(changed, FIELD) == [0, 1]
    with pytest.raises(OutputError, match="another --cover"):
        geoboost.run(tile, sample_model, tmp_path / "result")


@pytest.mark.parametrize("suffix", [".gpkg", ".csv"])
def test_the_cover_is_stored_with_the_craters_and_can_be_overridden_there(suffix, tile, sample_model, tmp_path):
    path = tmp_path / f"craters{suffix}"
    geoboost.detect(tile, sample_model, path)
    assert observed_shares(path, WOOD_EAST)[0] < 0.1
    risk = geoboost.risk_map(path, site=polygons(WOOD_EAST, WOOD_WEST), cover=polygons(WOOD_EAST, cover="open"))
    assert risk.sites["observed_share"].round().tolist() == [1, 0]


@pytest.mark.parametrize(
    ("drawn", "message"),
    [
        (polygons(FIELD, kind="woods"), "no column 'cover'"),
        (polygons(FIELD, cover="swamp"), "'swamp'. Use one of: open, woods"),
        (polygons(FIELD, cover=None), "Use one of"),
        (polygons(FIELD.centroid, cover="woods"), "Draw polygons"),
        (polygons(shapely.box(400000, 5400000, 400100, 5400100), cover="woods"), "none of the photos"),
    ],
)
def test_bad_polygons_are_refused(drawn, message, tile, sample_model):
    with pytest.raises(InputError, match=message):
        geoboost.detect(tile, sample_model, cover=drawn)
