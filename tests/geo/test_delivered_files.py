"""Craters and sites as other offices and their programs deliver them."""

import shutil

import geopandas as gpd
import numpy as np
import pandas as pd
import pytest
import shapely

from geoboost.errors import InputError
from geoboost.geo import read_craters, read_labels, read_sites
from tests.geo.scenes import CRS, NORTH, WEST
from tests.geo.test_labels import CLEAN, LAT, LON, POINTS, D, X, Y, assert_clean, shapes, table
from tests.geo.workbooks import write_workbook

PLOT = shapely.box(WEST, NORTH, WEST + 100, NORTH + 100)
CORNERS = list(PLOT.exterior.coords)
IN_DEGREES = gpd.GeoSeries([PLOT], crs=CRS).to_crs(4326)[0]
COLUMNS = pd.DataFrame({"Ostwert": X, "Nordwert": Y, "Durchmesser": D})
NOTES = pd.DataFrame({"Hinweise": ["Stand 2019"]})


def labels_in(path):
    return read_labels(path, CRS, assumed_crs=CRS)


def circle(x, y, diameter):
    ring = [(x - diameter / 2, y), (x + diameter / 2, y), (x - diameter / 2, y)]
    return f"CURVEPOLYGON(CIRCULARSTRING({','.join(f'{east} {north}' for east, north in ring)}))"


def sexagesimal(degrees):
    return f"{int(degrees)}°{int(degrees * 60 % 60)}'{degrees * 3600 % 60:.4f}″"


TABLES = {
    "ostwert": table("Ostwert;Nordwert;Durchmesser", "{};{};{}"),
    "units in the names": table("Rechtswert (m);Hochwert (m);Ø [m]", "{};{};{}"),
    "the system in the names": table("UTM32_E,UTM32_N,Trichterdurchmesser", "{},{},{}"),
    "units and a total": table("x,y,diameter\nm,m,m", "{},{},{}") + "Total,,30.75\n",
    "excel's separator line": "sep=;\n" + table("x;y;diameter", "{};{};{}"),
    "minutes and seconds": table("lon;lat;diameter", "{}E;{}N;{}", (map(sexagesimal, LON), map(sexagesimal, LAT), D)),
    "curves": table("WKT,id", '"{}",1', [map(circle, X, Y, D, strict=True)]),
    "postgis": table("the_geom,diameter", "SRID=25832;{},{}", (POINTS, D)),
    "wkb": table("shape,diameter", "{},{}", (shapely.to_wkb(POINTS, hex=True), D)),
}


@pytest.mark.parametrize("name", TABLES)
def test_columns_as_offices_name_and_fill_them(name, tmp_path):
    (tmp_path / "a.csv").write_text(TABLES[name], encoding="utf-8")
    assert_clean(labels_in(tmp_path / "a.csv"))


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16", "utf-8-sig"])
def test_a_table_in_each_encoding_of_a_western_excel(encoding, tmp_path):
    (tmp_path / "a.txt").write_text(f"Name\tWKT\nSchulstraße\t{PLOT}\n", encoding=encoding)
    assert list(read_sites(tmp_path / "a.txt", CRS, assumed_crs=CRS).Name) == ["Schulstraße"]


@pytest.mark.parametrize("name", ["a.xlsx", "a.ods"])
def test_a_workbook_s_table_is_found_behind_a_sheet_of_notes(name, tmp_path):
    assert_clean(labels_in(write_workbook(tmp_path / name, notes=NOTES, table=COLUMNS)))


def test_of_two_sheets_with_coordinates_the_user_names_one(tmp_path):
    path = write_workbook(tmp_path / "a.xlsx", north=COLUMNS[:1], south=COLUMNS)
    with pytest.raises(InputError, match=r"north, south.*layername="):
        labels_in(path)
    assert_clean(labels_in(f"{path}|layername=south"))


@pytest.mark.parametrize("name", ["craters.shp", "craters.gdb", "craters.gpkg"])
def test_a_layer_is_read_plain_and_from_a_folder_in_a_zip(name, tmp_path):
    (folder := tmp_path / "sent" / "Trichter Süd").mkdir(parents=True)
    column = "Durchmesse" if name.endswith(".shp") else "Durchmesser"
    shapes(POINTS, **{column: D}).to_file(folder / name)
    (folder / f"._{name}").write_text("macOS adds this")
    (folder / "licence.json").write_text("{}")
    assert_clean(labels_in(folder / name))
    assert_clean(labels_in(shutil.make_archive(tmp_path / "sent", "zip", folder.parent)))


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
def test_a_shapefile_that_does_not_state_its_encoding(encoding, tmp_path):
    shapes([PLOT], Straße=["Mühlweg"]).to_file(tmp_path / "a.shp", encoding=encoding)
    (tmp_path / "a.cpg").unlink()
    assert list(read_sites(tmp_path / "a.shp", CRS)["Straße"]) == ["Mühlweg"]


def test_a_shapefile_whose_crs_is_named_in_windows_1252(tmp_path):
    CLEAN.to_file(tmp_path / "a.shp")
    stated = (tmp_path / "a.prj").read_bytes()
    (tmp_path / "a.prj").write_bytes(stated.replace(b"ETRS_1989_UTM_Zone_32N", b"S\xfcd"))
    assert_clean(read_labels(tmp_path / "a.shp", CRS))


def test_an_outline_wins_over_its_centre_which_stands_in_where_there_is_none(tmp_path):
    centre = IN_DEGREES.centroid
    rows = ["lon,lat,WKT", f'{centre.x},{centre.y},"{IN_DEGREES}"', f"{centre.x},{centre.y},"]
    (tmp_path / "a.csv").write_text("\n".join(rows))
    plot, point = read_sites(tmp_path / "a.csv", CRS).geometry
    assert plot.area == pytest.approx(10_000)
    assert point.distance(PLOT.centroid) < 0.01


OUTLINES = {
    "closed": PLOT.boundary,
    "with heights": shapely.force_3d(PLOT.boundary, 310),
    "not snapped": shapely.LineString([*CORNERS[:-1], np.add(CORNERS[0], (0, 0.05))]),
    "side by side": shapely.MultiLineString([CORNERS[index : index + 2] for index in (2, 0, 3, 1)]),
}


@pytest.mark.parametrize("name", OUTLINES)
def test_a_closed_line_is_a_plot(name):
    (site,) = read_sites(shapes([OUTLINES[name]]), CRS).geometry
    assert site.symmetric_difference(PLOT).area < 10


def test_an_outline_that_crosses_itself_leaves_no_stray_line_but_a_path_to_the_plot_stays():
    corner = np.array(CORNERS[0])
    bow_tie = shapely.LineString(corner + np.array([(0, 0), (97.3, 61.1), (88.9, 3.7), (1.3, 70.7), (0, 0)]))
    path = shapely.LineString(corner - np.array([(50, 0), (0.5, 0)]))
    alone, with_path = read_sites(shapes([bow_tie, bow_tie | path]), CRS).geometry
    assert alone.geom_type == "MultiPolygon"
    assert with_path.covers(path)


def test_an_open_line_stays_a_route():
    assert read_sites(shapes([shapely.LineString(CORNERS[:-1])]), CRS).area[0] == 0


@pytest.mark.parametrize(("version", "encoding"), [("AC1018", "cp1252"), ("AC1032", "utf-8")])
def test_a_drawing_gives_the_plot_of_the_named_layer_without_its_lettering(version, encoding, tmp_path):
    sides = list(OUTLINES["side by side"].geoms)
    path = tmp_path / "a.dxf"
    shapes([*sides, PLOT.centroid, PLOT.buffer(50).boundary], Layer=["plot"] * 5 + ["frame"]).to_file(path)
    text = path.read_text("cp1252").replace("\nPOINT\n", "\nTEXT\n  1\n12/3\n").replace("\nplot\n", "\nFlurstück\n")
    path.write_text(text.replace("AC1018", version), encoding)
    with pytest.raises(InputError, match="Flurstück, frame"):
        read_sites(path, CRS, assumed_crs=CRS)
    assert list(read_sites(f"{path}|layername=Flurstück", CRS, assumed_crs=CRS).area) == [10_000]


def test_a_hatched_outline_is_one_plot(tmp_path):
    shapes([PLOT, PLOT.boundary, PLOT.centroid.buffer(500).envelope]).to_file(tmp_path / "a.dxf")
    assert list(read_sites(tmp_path / "a.dxf", CRS, assumed_crs=CRS).area) == [10_000, 1_000_000]


@pytest.mark.parametrize("site", [gpd.GeoSeries([PLOT], crs=CRS, name="shape"), PLOT], ids=["series", "shape"])
def test_python_may_give_bare_geometries(site):
    assert list(read_sites(site, CRS, assumed_crs=CRS).area) == [10_000]


@pytest.mark.parametrize(
    ("point", "crs", "cause"),
    [
        ((3_500_100, 5_401_700), CRS, "Gauss-Krüger zone 3.*EPSG:31467"),
        ((4_468_000, 5_333_000), "EPSG:31467", "Gauss-Krüger zone 4.*EPSG:31468"),
        ((32_500_000, NORTH), CRS, "zone prefix 32.*EPSG:4647"),
        ((NORTH, WEST), CRS, "swapped"),
        ((9.04, 48.75), CRS, "longitude and latitude.*EPSG:4326"),
        ((WEST, NORTH), "EPSG:31467", "UTM"),
        ((0, 0), CRS, "missing place"),
    ],
)
def test_numbers_of_another_system_are_refused_with_the_likely_cause(point, crs, cause, tmp_path):
    (tmp_path / "a.csv").write_text("x,y\n{},{}\n".format(*point))
    with pytest.raises(InputError, match=f"line 2.*far outside.*{cause}"):
        read_craters(tmp_path / "a.csv", assumed_crs=crs)


def test_a_country_may_be_mapped_in_one_zone():
    gorlitz = gpd.GeoDataFrame(geometry=[shapely.Point(15, 51.15)], crs=4326).to_crs(CRS)
    assert len(read_craters(gorlitz).craters) == 1
