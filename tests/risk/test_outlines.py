import geopandas as gpd
import numpy as np
import pytest
import shapely

import geoboost
from geoboost.errors import InputError
from geoboost.risk.outlines import around
from geoboost.risk.sections import lines_of
from geoboost.risk.site_names import name_column


def jagged(count, depth_m=20):
    turns = np.exp(2j * np.pi * np.arange(count) / count) * (300 + depth_m * np.random.default_rng(0).random(count))
    return shapely.Polygon(np.column_stack([turns.real + 500_000, turns.imag + 5_400_000]))


@pytest.mark.parametrize("depth_m", [0, 20])
@pytest.mark.parametrize("radius_m", [10, 50, 1000])
@pytest.mark.parametrize("form", ["plot", "line"])
def test_the_ground_around_an_intricate_shape_is_its_buffer(form, radius_m, depth_m):
    shape = jagged(600, depth_m) if form == "plot" else shapely.LineString(jagged(600, depth_m).exterior.coords[:400])
    exact = shape.buffer(radius_m)
    ours = around(shape, radius_m)
    assert ours.covers(exact.buffer(-0.11 * radius_m))
    assert exact.buffer(0.11 * radius_m).covers(ours)


def test_a_jagged_site_gets_the_figures_of_a_smooth_one():
    craters = gpd.GeoDataFrame(
        geometry=shapely.points(np.random.default_rng(0).normal((500_000, 5_400_000), 200, (40, 2))), crs=25832
    )
    sites = geoboost.risk_map(
        craters, site=gpd.GeoDataFrame(geometry=[jagged(20_000), jagged(100, 0).buffer(10)], crs=25832)
    ).sites
    assert sites["expected_duds"][0] == pytest.approx(sites["expected_duds"][1], rel=0.02)


def test_the_chainage_follows_the_lines_as_they_were_drawn():
    route = shapely.MultiLineString([[(500, 0), (400, 0)], [(0, 0), (100, 0)], [(400, 0), (300, 0)]])
    assert [line.coords[0] for line in lines_of(route)] == [(500, 0), (0, 0)]


@pytest.mark.parametrize(
    ("columns", "expected"),
    [
        ({"use": ["field", "field"], "flurstueck": ["12", "13"]}, "flurstueck"),
        ({"use": ["field", "field"], "lage": ["Am Bach", "Hohe Wiese"], "id": [1, 2]}, "lage"),
        ({"uuid": ["a" * 32, "b" * 32], "area": ["1.5", "2.5"], "lage": ["Am Bach", "Am Bach"]}, "lage"),
        ({"Name": ["", None], "id": [7, 8]}, "id"),
        ({"area": [1.5, 2.5]}, None),
    ],
)
def test_sites_are_named_by_their_likeliest_column(columns, expected):
    assert name_column(gpd.GeoDataFrame(columns, geometry=[shapely.Point(0, 0)] * 2), None) == expected


def test_another_column_can_be_chosen():
    sites = gpd.GeoDataFrame({"name": ["A"], "Nr": [12]}, geometry=[shapely.Point(500_000, 5_400_000)], crs=25832)
    assert geoboost.risk_map(sites[["geometry"]], site=sites, site_name="nr").sites["site_name"].tolist() == ["12"]
    with pytest.raises(InputError, match="name, Nr"):
        name_column(sites, "owner")
