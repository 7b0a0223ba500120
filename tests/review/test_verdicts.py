import geopandas as gpd
import numpy as np
import pyogrio
import pytest
from shapely import box

from geoboost.errors import InputError, OutputError
from geoboost.geo import CraterSet
from geoboost.review.editable import Edit
from geoboost.review.verdicts import apply_verdicts, read_verdicts, store_verdicts, verdict_file

EAST, NORTH = 500_000, 5_400_000


def points(xy, **columns):
    x, y = np.array(xy, float).reshape(-1, 2).T
    return gpd.GeoDataFrame(columns, geometry=gpd.points_from_xy(EAST + x, NORTH + y), crs=25832)


def verdicts(xy, verdict, diameter_m=10.0, photo="a.tif"):
    return points(xy).assign(verdict=verdict, diameter_m=diameter_m, photo=photo, path="/scans/a.tif")


def result(xy, diameter_m=10.0, sightings=None):
    craters = points(xy).assign(diameter_m=diameter_m, probability=0.6, photo="a.tif", seen_in=1)
    ground = [box(EAST - 100, NORTH - 100, EAST + 500, NORTH + 500)] * 2
    coverage = gpd.GeoDataFrame({"photo": ["a.tif", "b.tif"], "status": "searched"}, geometry=ground, crs=25832)
    return CraterSet(craters.assign(crater_id=np.arange(len(craters))), coverage, sightings, {})


def judged(craterset, given):
    return apply_verdicts(craterset, given).craters["verdict"].fillna("").tolist()


def test_verdicts_follow_the_place_when_a_new_run_finds_the_craters_elsewhere_in_the_table():
    given = verdicts([(0, 0), (100, 0)], ["crater", "not_crater"])
    assert judged(result([(200, 0), (101, 1), (-1, 2)]), given) == ["", "not_crater", "crater"]
    assert judged(result([(200, 0), (101, 1), (-1, 2)]), given.to_crs(4326)) == ["", "not_crater", "crater"]


@pytest.mark.parametrize("found", [[], [(300, 300)]])
def test_only_a_confirmed_crater_is_added_when_the_new_run_lacks_it(found):
    given = verdicts([(0, 0), (100, 0), (200, 0)], ["not_crater", "crater", "unsure"])
    craters = apply_verdicts(result(found), given).craters
    assert craters["added"].tolist() == [False] * len(found) + [True]
    assert craters.geometry.x.iloc[-1] == EAST + 100
    assert np.isnan(craters["probability"].iloc[-1])
    assert craters["crater_id"].is_unique


def test_applying_twice_adds_nothing_twice():
    given = verdicts([(0, 0), (100, 0)], "crater")
    assert apply_verdicts(apply_verdicts(result([(0, 0)]), given), given).craters["added"].tolist() == [False, True]


def test_a_rejection_spares_a_neighbour_and_a_much_smaller_crater_inside_it():
    assert judged(result([(4, 0), (0, 0)]), verdicts([(0, 0)], "not_crater")) == ["", "not_crater"]
    assert judged(result([(0, 0)], diameter_m=6), verdicts([(0, 0)], "not_crater", diameter_m=30)) == [""]


def test_a_bare_click_confirms_the_crater_around_it():
    assert judged(result([(0, 0)], diameter_m=30), verdicts([(9, 0)], "crater", diameter_m=np.nan)) == ["crater"]


def test_verdicts_on_a_shifted_photo_reach_the_merged_crater():
    sightings = points([(0, 0), (30, 0)], crater_id=[0, 0], photo=["a.tif", "b.tif"])
    given = verdicts([(0, 0), (30, 0), (130, 0)], ["unsure", "crater", "crater"], photo=["a.tif", "b.tif", "b.tif"])
    craters = apply_verdicts(result([(10, 0)], sightings=sightings), given).craters
    assert craters["verdict"].tolist() == ["crater", "crater"]
    assert (craters.geometry.x - EAST).tolist() == [10, 110]


def test_craters_of_another_result_in_the_same_folder_are_not_added(caplog):
    given = verdicts([(100, 0), (9000, 0)], "crater", photo=["renamed.tif", "elsewhere.tif"])
    assert apply_verdicts(result([]), given).craters["photo"].tolist() == ["a.tif"]
    assert "1 verdicts are not counted" in caplog.text


def test_a_later_verdict_on_the_same_point_wins(tmp_path):
    store_verdicts(tmp_path, verdicts([(0, 0), (50, 0)], "unsure"))
    store_verdicts(tmp_path, verdicts([(0, 0)], "crater"))
    assert read_verdicts(tmp_path)["verdict"].tolist() == ["unsure", "crater"]


def test_verdicts_in_another_crs_land_on_the_same_ground(tmp_path):
    store_verdicts(tmp_path, verdicts([(0, 0)], "crater"))
    store_verdicts(tmp_path, verdicts([(50, 0)], "crater").to_crs(25833))
    assert read_verdicts(tmp_path / "verdicts.gpkg").geometry.x.tolist() == pytest.approx([EAST, EAST + 50], abs=1e-3)


def test_a_column_added_in_a_gis_survives_further_verdicts(tmp_path):
    pyogrio.write_dataframe(verdicts([(0, 0)], "crater").assign(note="dug"), tmp_path / "verdicts.gpkg", "verdicts")
    verdict_file(tmp_path).apply([Edit("verdicts", None, store_verdicts(tmp_path, verdicts([(50, 0)], "unsure")))])
    store_verdicts(tmp_path, verdicts([(90, 0)], "not_crater"))
    stored = gpd.read_file(tmp_path / "verdicts.gpkg")
    assert stored[["verdict", "note"]].fillna("").to_numpy().tolist() == [["crater", "dug"], ["not_crater", ""]]


def test_missing_and_misspelt_verdicts_are_named(tmp_path):
    with pytest.raises(InputError, match="no verdicts"):
        read_verdicts(tmp_path)
    with pytest.raises(InputError, match="'yes'"):
        store_verdicts(tmp_path, verdicts([(0, 0)], "yes"))


def test_a_damaged_file_is_reported_and_left_as_it_is(tmp_path):
    (tmp_path / "verdicts.gpkg").write_bytes(b"half a file")
    with pytest.raises(InputError, match="cannot be read"):
        read_verdicts(tmp_path)
    with pytest.raises(OutputError, match="cannot be written"):
        store_verdicts(tmp_path, verdicts([(0, 0)], "crater"))
    assert (tmp_path / "verdicts.gpkg").read_bytes() == b"half a file"
