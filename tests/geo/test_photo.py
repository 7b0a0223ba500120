import http.server
import threading

import numpy as np
import pytest
import rasterio
from affine import Affine
from hypothesis import given, settings
from hypothesis import strategies as st
from pyproj import Geod
from rasterio.control import GroundControlPoint
from rasterio.transform import GCPTransformer

from geoboost.errors import GeoboostError, InputError, LimitError, PhotoError
from geoboost.geo import find_photos, open_photo, photo_names, read_labels, reproject, result_crs
from tests.geo.forms import LOSSLESS, LOSSY
from tests.geo.scenes import CRS, NORTH, WEST, north_up, texture, whole, write

SMALL = texture(60, 90)


def photo_at(path, crs, lon, lat, unit=1.0, shape=None):
    x, y = reproject(lon, lat, 4326, crs)
    return open_photo(
        write(path, SMALL, Affine.translation(x, y) @ (shape or Affine.scale(1, -1)) @ Affine.scale(unit), crs)
    )


@settings(derandomize=True, deadline=None, max_examples=40)
@given(
    st.sampled_from([(CRS, 9, 49, 1), (4326, 13, 52, 1e-5), (3857, 18, 60, 2), (2263, -74, 41, 3), (31467, 9, 50, 1)]),
    st.floats(0, 360),
    st.floats(0.6, 1.6),
    st.sampled_from([1, -1]),
    st.floats(0.5, 5),
)
def test_pixels_go_to_the_ground_and_back_in_true_metres(tmp_path_factory, place, angle, aspect, mirror, pixel_m):
    crs, lon, lat, unit = place
    shape = Affine.rotation(angle) @ Affine.scale(aspect, mirror)
    photo = photo_at(
        tmp_path_factory.mktemp("trip") / "a.tif", f"EPSG:{crs}" if crs != CRS else crs, lon, lat, unit, shape
    )
    view = photo.view(pixel_m)
    col, row = np.array([0, 10, 0, 7.3]), np.array([0, 0, 10, 21.9])
    for target in (photo.crs, 4326):
        np.testing.assert_allclose(view.to_pixel(*view.to_ground(col, row, target), target), [col, row], atol=0.01)
    lon, lat = view.to_ground(col, row, 4326)
    sides_m = Geod(ellps="WGS84").inv(lon[[0, 0]], lat[[0, 0]], lon[1:3], lat[1:3])[2]
    assert sides_m == pytest.approx(10 * view.pixel_m, rel=0.025)
    assert view.coverage(photo.crs).area == pytest.approx(photo.footprint(photo.crs).area, rel=1e-4)


@pytest.mark.parametrize("count", [3, 5, 6, 14])
def test_a_photo_with_control_points_knows_where_gdal_shows_it(count, tmp_path):
    row, col = np.random.default_rng(1).uniform(0, 400, (2, count))
    x, y = WEST + col + 1e-4 * row * col, NORTH - row + 5e-5 * col**2
    points = [GroundControlPoint(*point) for point in zip(row, col, x, y, strict=True)]
    placement = open_photo(write(tmp_path / "a.tif", texture(), gcps=points)).in_gis
    cols, rows = np.array([0, 400, 130]), np.array([0, 400, 310])
    with GCPTransformer(points) as gdal:
        np.testing.assert_allclose(
            placement.to_ground(cols, rows, CRS), gdal.xy(rows, cols, offset="ul"), atol=0.01, rtol=0
        )
    np.testing.assert_allclose(placement.to_pixel(*placement.to_ground(cols, rows, CRS), CRS), [cols, rows], atol=1e-4)


def test_a_stray_control_point_is_reported(tmp_path, caplog):
    corners = [(0, 0, 0), (0, 90, 0), (60, 0, 0), (60, 90, 0), (30, 45, 300)]
    points = [GroundControlPoint(row, col, WEST + col + slip, NORTH - row) for row, col, slip in corners]
    open_photo(write(tmp_path / "a.tif", SMALL, gcps=points))
    assert "disagrees with the others by 300 m" in caplog.text


def test_the_result_crs_is_in_true_metres_whatever_the_order(tmp_path):
    west, east = photo_at(tmp_path / "a.tif", CRS, 11.9, 51), photo_at(tmp_path / "b.tif", "EPSG:25833", 12.1, 51)
    assert result_crs([west, east]) == result_crs([east, west]) == CRS
    assert result_crs([photo_at(tmp_path / "c.tif", "EPSG:3857", 13, -30)]) == "EPSG:32733"
    assert result_crs([west], "EPSG:25833") == "EPSG:25833"
    with pytest.raises(InputError, match=r"true metres.*EPSG:25832"):
        result_crs([west], 3857)
    with pytest.raises(InputError, match="region by region"):
        result_crs([west, photo_at(tmp_path / "d.tif", "EPSG:32648", 105, 20)])


def test_photos_across_the_date_line_share_a_crs(tmp_path):
    photos = [photo_at(tmp_path / f"{lon}.tif", "EPSG:4326", lon, -16, 1e-5) for lon in (179.5, -179.9)]
    assert result_crs(photos).to_epsg() in (32760, 32701)


@pytest.mark.parametrize(
    ("options", "crs", "message"),
    [
        ({"transform": Affine.identity(), "crs": None}, CRS, "Georeferencer"),
        ({"crs": None}, None, "--crs"),
        ({"crs": 'LOCAL_CS["sheet",UNIT["metre",1]]'}, None, "--crs"),
        ({"crs": None}, 4326, "off the Earth"),
        ({"crs": None, "transform": Affine(1e-5, 0, 9, 0, -1e-5, 49)}, CRS, "longitude and latitude"),
        ({"transform": Affine(1e-5, 0, WEST, 0, -1e-5, NORTH)}, None, "pixels of 1e-05 m"),
        ({"gcps": [GroundControlPoint(n, n, WEST + n, NORTH - n) for n in (0, 20, 40)]}, None, "not in a line"),
    ],
)
def test_a_photo_that_cannot_be_placed_is_refused_with_the_remedy(options, crs, message, tmp_path):
    with pytest.raises(PhotoError, match=rf"scan\.tif.*{message}"):
        open_photo(write(tmp_path / "scan.tif", SMALL, **options), crs=crs)


def test_a_stated_crs_wins_over_the_assumed_one(tmp_path):
    assert open_photo(write(tmp_path / "a.tif", SMALL), crs=25833).crs == CRS


@pytest.mark.parametrize(
    "form", ["striped", "tiled", "jpeg 2000", "png and world file", "jpeg and world file", "jpeg in tiff"]
)
@pytest.mark.parametrize("kept", [0, 0.5, 0.95])
def test_a_cut_off_photo_is_an_error(form, kept, tmp_path):
    path = (LOSSLESS | LOSSY)[form](tmp_path, texture(), north_up())
    path.write_bytes(path.read_bytes()[: int(kept * path.stat().st_size)])
    with pytest.raises(PhotoError, match="cut off"):
        whole(path, crs=CRS)


@pytest.mark.parametrize(
    "options",
    [
        {"compress": "deflate"},
        {"compress": "deflate", "tiled": True, "predictor": 2},
        {"compress": "jpeg", "tiled": True},
    ],
    ids=str,
)
@pytest.mark.parametrize("share", [0.2, 0.4])
@pytest.mark.parametrize("log_level", ["WARNING", "ERROR"])
def test_a_photo_with_a_zeroed_stretch_is_an_error(options, share, log_level, tmp_path, caplog):
    caplog.set_level(log_level)
    caplog.set_level(log_level, "rasterio._err")
    path = write(tmp_path / "a.tif", texture(), **options)
    content, start = bytearray(path.read_bytes()), int(share * path.stat().st_size)
    content[start : start + 4096] = bytes(4096)
    path.write_bytes(content)
    with pytest.raises(PhotoError, match="corrupt"):
        whole(path)


@pytest.mark.parametrize(
    ("dtype", "count", "options"),
    [
        ("uint8", 3, {"predictor": 2}),
        ("uint8", 3, {"interleave": "band", "tiled": True}),
        ("int16", 1, {"predictor": 2, "tiled": True, "endianness": "big", "nodata": -1}),
        ("uint16", 1, {"nbits": 12}),
        ("float32", 1, {"predictor": 3, "tiled": True}),
        ("uint8", 1, {"blockysize": 2100}),
    ],
)
def test_sound_deflate_files_pass_their_checksums(dtype, count, options, tmp_path):
    bands = np.stack([texture(2100, 90)] * count).astype(dtype)
    assert whole(write(tmp_path / "a.tif", bands, compress="deflate", **options))[1].all()


def vrt_text(source, side=90):
    return (
        f'<VRTDataset rasterXSize="{side}" rasterYSize="{side}"><SRS>{CRS}</SRS>'
        f'<GeoTransform>{WEST},1,0,{NORTH},0,-1</GeoTransform><VRTRasterBand dataType="Byte" band="1"><SimpleSource>'
        f'<SourceFilename relativeToVRT="1">{source}</SourceFilename></SimpleSource></VRTRasterBand></VRTDataset>'
    )


def test_a_vrt_needs_all_its_sources(tmp_path):
    (tmp_path / "a.vrt").write_text(vrt_text("part.tif"))
    with pytest.raises(PhotoError, match=r"part\.tif, which is not a file"):
        open_photo(tmp_path / "a.vrt")
    write(tmp_path / "part.tif", SMALL)
    assert [file.name for file in open_photo(tmp_path / "a.vrt").files] == ["a.vrt", "part.tif"]


def test_a_photo_beyond_the_limit_is_refused_from_its_header(tmp_path):
    (tmp_path / "a.vrt").write_text(vrt_text(write(tmp_path / "part.tif", SMALL).name, side=200_000))
    with pytest.raises(LimitError, match="200,000 × 200,000"):
        open_photo(tmp_path / "a.vrt")


@pytest.fixture
def server():
    """The address of a web server of this test's own, and the requests that reached it."""
    requests = []

    class Recorder(http.server.BaseHTTPRequestHandler):
        def log_message(self, *arguments):
            requests.append(self.path)

    with http.server.HTTPServer(("127.0.0.1", 0), Recorder) as listening:
        threading.Thread(target=listening.serve_forever, args=(0.01,), daemon=True).start()
        yield f"http://127.0.0.1:{listening.server_port}", requests
        listening.shutdown()


def test_files_that_point_to_the_web_are_not_followed(server, tmp_path):
    address, requests = server
    (tmp_path / "cloud.vrt").write_text(vrt_text(f"/vsicurl/{address}/a.tif"))
    (tmp_path / "service.xml").write_text(
        f'<GDAL_WMS><Service name="TMS"><ServerUrl>{address}/${{z}}/${{x}}/${{y}}.png</ServerUrl></Service><DataWindow>'
        "<UpperLeftX>0</UpperLeftX><UpperLeftY>9</UpperLeftY><LowerRightX>9</LowerRightX><LowerRightY>0</LowerRightY>"
        "<TileLevel>0</TileLevel><TileCountX>1</TileCountX><TileCountY>1</TileCountY></DataWindow></GDAL_WMS>"
    )
    (tmp_path / "service.vrt").write_text(vrt_text("service.xml"))
    for path in (tmp_path / "cloud.vrt", tmp_path / "service.xml", tmp_path / "service.vrt", f"{address}/a.tif"):
        with pytest.raises(GeoboostError):
            whole(path)
    (tmp_path / "linked.geojson").write_text(
        f'{{"type": "FeatureCollection", "crs": {{"type": "link", "properties": {{"href": "{address}/crs"}}}},'
        '"features":'
        '[{"type": "Feature", "properties": {}, "geometry": {"type": "Point", "coordinates": [500000, 5400000]}}]}'
    )
    for path in (tmp_path / "linked.geojson", f"{address}/a.geojson"):
        with pytest.raises(GeoboostError):
            read_labels(path, CRS)
    assert not requests


def test_folders_globs_and_shell_expansions_give_only_the_photos(tmp_path):
    photos = [write(tmp_path / name, SMALL) for name in ("A [1].TIF", "b.tif")]
    LOSSLESS["vrt"](tmp_path, SMALL, north_up())
    write(tmp_path / "b.png", SMALL, Affine.identity(), None, "PNG")
    for name in ("b.tfw", "b.tif.aux.xml", "b.tif.ovr", "labels.gpkg", "._b.tif", "broken.jp2"):
        (tmp_path / name).write_text("-")
    expected = [*photos, tmp_path / "broken.jp2", tmp_path / "photo.vrt"]
    for specs in (tmp_path, str(tmp_path / "*"), list(tmp_path.iterdir()), [photos[0], tmp_path, tmp_path]):
        assert find_photos(specs) == expected


def test_no_photos_is_an_error(tmp_path):
    for spec, message in ((tmp_path, "holds no photos"), (tmp_path / "*.tif", "matches no file"), ([], "No photos")):
        with pytest.raises(InputError, match=message):
            find_photos(spec)


def test_names_take_folders_only_where_needed(tmp_path):
    paths = [tmp_path / name for name in ("1944/a/1.tif", "1945/a/1.tif", "1945/b/1.tif", "1945/b/2.tif")]
    assert photo_names(paths) == ["1944/a/1.tif", "1945/a/1.tif", "b/1.tif", "2.tif"]


def test_a_named_photo_needs_no_extension_even_beside_others(tmp_path):
    for name in ("a.tif", "b.tif"):
        write(tmp_path / name, SMALL)
    (tmp_path / "b.tif").rename(tmp_path / "scan2")
    with rasterio.Env(TIFF_USE_OVR=True), rasterio.open(tmp_path / "a.tif", "r+") as photo:
        photo.build_overviews([2])
    (tmp_path / "notes.txt").write_text("Sortie 7")
    assert (tmp_path / "a.tif.ovr").exists()
    assert [path.name for path in find_photos(list(tmp_path.iterdir()))] == ["a.tif", "scan2"]
