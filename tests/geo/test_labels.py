import geopandas as gpd
import numpy as np
import pytest
import shapely

from geoboost.errors import InputError
from geoboost.geo import open_photo, read_areas, read_labels, read_sites, read_table, write_layers
from tests.geo.scenes import CRS, NORTH, WEST, texture, write

X, Y, D = WEST + np.array([50.5, 120.25, 300]), NORTH - np.array([40.5, 200, 310.75]), np.array([6.5, 10, 14.25])
POINTS = shapely.points(X, Y)
CLEAN = gpd.GeoDataFrame({"diameter_m": D}, geometry=POINTS, crs=CRS)


def shapes(geometry, **columns):
    return gpd.GeoDataFrame(columns, geometry=list(geometry), crs=CRS)


def assert_clean(labels, diameters_m=D):
    np.testing.assert_allclose(labels.craters.get_coordinates(), np.column_stack([X, Y]), atol=0.02, rtol=0)
    np.testing.assert_allclose(labels.craters.diameter_m, diameters_m, rtol=0.01)


@pytest.mark.parametrize("crs", [CRS, 4326, 3857, 31467])
@pytest.mark.parametrize("name", ["a.gpkg", "Trichter é.shp", "a.GEOJSON", "a.kml"])
def test_every_format_and_crs_gives_the_same_labels(name, crs, tmp_path):
    CLEAN.to_crs(4326 if name == "a.kml" else crs).to_file(
        tmp_path / name, driver="LIBKML" if name == "a.kml" else None
    )
    assert_clean(read_labels(tmp_path / name, CRS))


DRAWN = {
    "radius": shapes(POINTS, Radius=D / 2),
    "column with a unit": shapes(POINTS, **{"DIAMETER (m)": D}),
    "text": shapes(POINTS, diameter=["6,5", "10", "14,25 m"]),
    "circles": shapes(shapely.buffer(POINTS, D / 2)),
    "circles in degrees": shapes(shapely.buffer(POINTS, D / 2)).to_crs(4326),
    "boxes": shapes(shapely.box(X - D / 2, Y - D / 2, X + D / 2, Y + D / 2)),
    "outlines": shapes(shapely.boundary(shapely.buffer(POINTS, D / 2))),
    "lines across": shapes(shapely.linestrings(np.column_stack([X - D / 2, X + D / 2]), np.column_stack([Y, Y]))),
    "multi-part": shapes([shapely.multipolygons(shapely.buffer(POINTS, D / 2))]),
    "3d": shapes(shapely.points(X, Y, 310), diameter_m=D),
    "renamed geometry": CLEAN.rename_geometry("shape"),
}


@pytest.mark.parametrize("name", DRAWN)
def test_every_way_of_marking_gives_centre_and_diameter(name):
    assert_clean(read_labels(DRAWN[name], CRS))


def test_unknown_diameters_stay_unknown():
    assert_clean(read_labels(shapes([shapely.multipoints(POINTS)]), CRS), np.nan)
    assert_clean(read_labels(shapes(POINTS, diameter_m=[0, None, 9]), CRS), [np.nan, np.nan, 9])


def table(header, row, columns=(X, Y, D), newline="\n"):
    return newline.join([header, *(row.format(*values) for values in zip(*columns, strict=True))]) + newline


LON, LAT = CLEAN.to_crs(4326).get_coordinates().to_numpy().T
TABLES = {
    "plain": table("x,y,diameter_m", "{},{},{}"),
    "german": table("X;Y;Durchmesser", "{};{};{}", newline="\r\n").replace(".", ","),
    "quoted decimal commas": table("x,y,diameter", '"{}","{}","{}"').replace(".", ","),
    "thousands": table("x;y;diameter", "{:_};{:_};{}").replace(".", ",").replace("_", "."),
    "tabs and spaces": table("Easting \t Northing\tdiameter", " {}\t{} \t{}"),
    "byte-order mark": "\ufeff" + table("x,y,diameter_m", "{},{},{}"),
    "title and blank rows": "Craters, north, east, 1945;;\n;;\n\n" + table("x;y;diameter_m", "{};{};{}\n;;\n"),
    "lat before lon": table("Latitude,Longitude,diameter_m", "{},{},{}", (LAT, LON, D)),
    "wkt": table("WKT,diameter_m", "POINT ({} {}),{}"),
}


@pytest.mark.parametrize("name", TABLES)
def test_tables_as_spreadsheets_save_them(name, tmp_path):
    (tmp_path / "a.CSV").write_bytes(TABLES[name].encode())
    assert_clean(read_labels(tmp_path / "a.CSV", CRS, assumed_crs=CRS))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "is empty"),
        (b"x,y\n500000,5400000\n", "--crs"),
        (b"a,b\n1,2\n", "columns a, b, but no coordinates"),
        (b"lon,lat\n9,49\n\n9,4o\n", "line 4: '4o' in column 'lat'"),
        (b"lon,lat\n9,5,49,5\n", "line 2: 4 values under 2"),
        (b"lon,lat\n500000,5400000\n", "line 2.*not a longitude"),
        (b"lon,lat\n20,105\n", "swapped"),
        (b"lon,lat,diameter\n9,49,-3\n", "line 2: diameter is -3"),
        (b"lon,lat,diameter_ft\n9,49,30\n", "'diameter_ft'.*metres"),
        (b'lon,lat,note\n9,49,"open\n9,48,\n', "quotation marks"),
        (b"lon,lat,LAT\n9,49,48\n", "two columns"),
        (b"x,y,x_utm,crs\n1,2,3,25832\n1,2,3,25833\n", "several systems"),
        (b'wkt,crs\n"POLYGON ((1 2, 3 4",25832\n', "line 2.*not a whole geometry"),
    ],
)
def test_an_unclear_table_is_refused_with_the_place_and_the_cause(content, message, tmp_path):
    (tmp_path / "a.csv").write_bytes(content)
    with pytest.raises(InputError, match=rf"a\.csv.*{message}"):
        read_labels(tmp_path / "a.csv", CRS)


def test_a_plain_table_keeps_its_text_and_line_numbers(tmp_path):
    (tmp_path / "dates.csv").write_text("Sorties of 1945\n\nPhoto;Date\n007;1945-03-14\n")
    assert read_table(tmp_path / "dates.csv").to_dict("index") == {4: {"Photo": "007", "Date": "1945-03-14"}}


def test_a_missing_crs_is_asked_for(tmp_path):
    CLEAN.to_file(tmp_path / "a.shp")
    (tmp_path / "a.prj").unlink()
    (tmp_path / "a.geojson").write_text(CLEAN.set_crs(None, allow_override=True).to_json())
    for name in ("a.shp", "a.geojson"):
        with pytest.raises(InputError, match="--crs"):
            read_labels(tmp_path / name, CRS)
        assert_clean(read_labels(tmp_path / name, CRS, assumed_crs=CRS))


@pytest.mark.parametrize("name", ["a.gpkg", "a.geojson", "a.shp", "a.dbf", "a.kml"])
def test_a_cut_off_file_is_an_error(name, tmp_path):
    path = tmp_path / name.replace(".dbf", ".shp")
    CLEAN.to_crs(4326).to_file(path, driver="LIBKML" if name == "a.kml" else None)
    (tmp_path / name).write_bytes((tmp_path / name).read_bytes()[: int(0.8 * (tmp_path / name).stat().st_size)])
    with pytest.raises(InputError, match="damaged"):
        read_labels(path, CRS)


def test_layers_are_chosen_by_name_and_never_by_luck(tmp_path):
    square = shapes([shapely.box(WEST, NORTH - 400, WEST + 400, NORTH)], photo=["a.tif"])
    write_layers(tmp_path / "a.gpkg", {"area": square, "Craters": CLEAN.assign(photo="a.tif")})
    labels = read_labels(tmp_path / "a.gpkg", CRS)
    assert_clean(labels)
    assert (labels.area.area, *labels.areas.photo, labels.craters.photo[0]) == (160_000, "a.tif", "a.tif")
    write_layers(tmp_path / "b.gpkg", {"roads": square, "mine": CLEAN, "area": square[:0]})
    with pytest.raises(InputError, match="layername="):
        read_labels(tmp_path / "b.gpkg", CRS)
    assert read_labels(tmp_path / "b.gpkg|layername=mine", CRS).area is None


def test_what_is_left_out_is_counted_and_reported(tmp_path, caplog):
    extra = [None, shapely.Point(), POINTS[0], shapely.Point(X[1] + 0.4, Y[1]), shapely.Point(WEST - 90, NORTH)]
    labels = read_labels(shapes([*POINTS, *extra], diameter_m=[*D, 5, 5, 6.5, 11, 5]), CRS)
    labels = labels.on([open_photo(write(tmp_path / "a.tif", texture()))])
    assert_clean(labels)
    assert (labels.empty, labels.double_clicks, labels.off_photos, len(caplog.records)) == (2, 2, 1, 3)


def test_the_same_crater_on_two_photos_is_no_double_click():
    assert len(read_labels(shapes(POINTS[[0, 0]], photo=["a", "b"]), CRS).craters) == 2


@pytest.mark.parametrize(
    ("frame", "remedy"),
    [
        (gpd.GeoDataFrame(geometry=shapely.points(LAT, LON), crs=4326), "swapped"),
        (shapes(shapely.points(X + 9000, Y)), "belong to these photos"),
    ],
)
def test_labels_on_no_photo_show_both_extents(frame, remedy, tmp_path):
    photo = open_photo(write(tmp_path / "a.tif", texture()))
    with pytest.raises(InputError, match=rf"labels span x \d+.* photos x 500000 to 500400.*{remedy}"):
        read_labels(frame, CRS).on([photo])


def test_areas_are_mended_and_must_enclose_ground():
    bow_tie = shapely.Polygon([(0, 0), (10, 10), (10, 0), (0, 10)])
    drawn = shapes([bow_tie, None, shapely.box(0, 0, 3, 3).boundary]).translate(WEST, NORTH)
    assert list(read_areas(drawn, CRS).area) == [50, 9]
    with pytest.raises(InputError, match="row 1: a Point"):
        read_areas(CLEAN, CRS)


def test_sites_keep_their_rows_and_columns():
    sites = shapes([POINTS[0].buffer(9), shapely.LineString(POINTS)], Name=["007", "=Route"])
    assert list(read_sites(sites.to_crs(4326), CRS).Name) == ["007", "=Route"]
    with pytest.raises(InputError, match="row 2: this site has no geometry"):
        read_sites(shapes([POINTS[0], None]), CRS)


@pytest.mark.parametrize(
    ("crs", "is_doubtful"),
    [("+proj=tmerc +lon_0=9.1 +x_0=500000 +ellps=bessel", True), (31467, False), (4326, False)],
)
def test_a_datum_without_a_known_shift_is_warned_of(crs, is_doubtful, caplog):
    read_sites(CLEAN.to_crs(crs), CRS)
    assert ("hundreds of metres off" in caplog.text) == is_doubtful
