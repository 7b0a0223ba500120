import json
import shutil

import cv2
import geopandas as gpd
import numpy as np
import pytest
import rasterio
import shapely
from click.testing import CliRunner
from rasterio.transform import GCPTransformer

import geoboost
from geoboost.cli import main
from geoboost.errors import OutputError
from geoboost.geo import find_photos, open_photo, open_photos
from geoboost.registration.links import SEARCH_SIDES_PX, Matcher
from geoboost.review.verdicts import store_verdicts
from geoboost.simulator import Landscape
from tests.registration.scenes import CRS, GROUND, apart_m, error_m, misplace, take, write_scan
from tests.shortcuts import report_without_maps, short_search

pytestmark = pytest.mark.filterwarnings("ignore::rasterio.errors.NotGeoreferencedWarning")


@pytest.fixture(scope="module")
def reference(tmp_path_factory):
    """From before the raid, and under another sun than the scans."""
    path = tmp_path_factory.mktemp("reference") / "town.tif"
    take(path, side_m=800, sun=230, after_raid=False)
    return path


@pytest.fixture(scope="module")
def frame(tmp_path_factory):
    return take(tmp_path_factory.mktemp("frame") / "exact.tif", (150, 100), pixel_m=0.8)


@pytest.mark.parametrize(
    ("turn_deg", "mirrored", "negative"), [(0, False, False), (137, True, False), (270, False, True)]
)
@short_search()
def test_a_scan_is_placed_at_any_turn_and_keeps_its_pixels(turn_deg, mirrored, negative, frame, reference, tmp_path):
    truth = write_scan(tmp_path / "a.png", *frame, turn_deg, mirrored, negative)
    (row,) = geoboost.place(tmp_path / "a.png", reference, tmp_path / "placed").placed
    assert error_m(tmp_path / "placed" / "a.vrt", truth) < 1.5
    assert 0.3 < row["position_error_m"] < 3
    with rasterio.open(row["path"]) as placed, rasterio.open(tmp_path / "a.png") as scan:
        assert np.array_equal(placed.read(), scan.read())
        assert placed.gcps[1] == CRS
        with GCPTransformer(placed.gcps[0]) as gdal:
            assert gdal.xy(400, 300, offset="ul") == pytest.approx(truth @ (300, 400), abs=3)
    assert cv2.imread(row["picture"]).std() > 20
    assert find_photos(tmp_path / "placed") == [tmp_path / "placed" / "a.vrt"]


@pytest.mark.parametrize(("scan_m", "reference_m"), [(400, 1500), (1500, 400)])
def test_the_scale_may_differ_almost_fourfold(scan_m, reference_m, tmp_path):
    def shot(name, side_m, sun):
        return take(tmp_path / name, (-side_m / 2, -side_m / 2), side_m, max(side_m / 1000, 0.7), sun)

    truth = write_scan(tmp_path / "a.png", *shot("exact.tif", scan_m, 150), 90)
    shot("town.tif", reference_m, 190)
    assert geoboost.place(tmp_path / "a.png", tmp_path / "town.tif", tmp_path / "placed").complete
    assert error_m(tmp_path / "placed" / "a.vrt", truth) < 4


def test_a_scan_off_the_reference_is_placed_through_its_neighbour_with_a_larger_error(reference, tmp_path):
    truths = [
        write_scan(tmp_path / "scans" / f"{name}.png", *take(tmp_path / "exact.tif", (east_m, 100), 700), turn_deg)
        for name, east_m, turn_deg in (("far", 820, 180), ("near", 420, 90))
    ]
    far, near = geoboost.place(tmp_path / "scans", reference, tmp_path / "placed").placed
    assert (far["placed_on"], near["placed_on"]) == (["near.png"], ["town.tif", "far.png"])
    assert error_m(far["path"], truths[0]) < far["position_error_m"]
    assert far["position_error_m"] > 3 * near["position_error_m"]


@short_search()
def test_a_scan_of_other_ground_is_named_and_stops_no_other(frame, reference, tmp_path):
    write_scan(tmp_path / "scans" / "a.png", *frame)
    write_scan(tmp_path / "scans" / "other.png", *take(tmp_path / "exact.tif", ground=Landscape(seed=5)))
    (tmp_path / "scans" / "notes.tif").write_text("not a photo")
    words = ["place", tmp_path / "scans", "--reference", reference, "-o", tmp_path / "placed", "--json"]
    result = CliRunner().invoke(main, list(map(str, words)))
    assert result.exit_code == 3
    assert [row["scan"] for row in json.loads(result.stdout)["unplaced"]] == ["notes.tif", "other.png"]
    assert "other.png.points" in result.stderr
    assert [path.name for path in (tmp_path / "placed").glob("*.vrt")] == ["a.vrt"]
    with pytest.raises(OutputError, match="--overwrite"):
        geoboost.place(tmp_path / "scans", reference, tmp_path / "placed")


@pytest.mark.parametrize("side_px", SEARCH_SIDES_PX)
def test_no_search_finds_other_ground_on_the_reference(side_px, reference, tmp_path):
    take(tmp_path / "other.tif", ground=Landscape(seed=5))
    assert Matcher().anywhere(open_photo(tmp_path / "other.tif"), open_photo(reference), None, side_px, 1) is None


@pytest.fixture(scope="module")
def orthophoto(tmp_path_factory):
    """In colour, and twenty times as wide as a scan. All but its middle is the same piece of other ground."""
    folder = tmp_path_factory.mktemp("orthophoto")
    grey = np.tile(take(folder / "other.tif", side_m=1000, pixel_m=2.5, ground=Landscape(3), border=False)[0], (12, 12))
    middle, transform = take(folder / "middle.tif", side_m=1000, pixel_m=2.5, sun=200, border=False)
    grey[2000:2400, 2400:2800] = middle
    place = {"crs": CRS, "transform": transform @ transform.translation(-2400, -2000)}
    with rasterio.open(folder / "ortho.tif", "w", "GTiff", 4800, 4800, 3, dtype="uint8", tiled=True, **place) as file:
        file.write(np.array([grey // 2, grey, grey // 3]))
    return folder / "ortho.tif"


@pytest.mark.parametrize("hint", ["site", "three points", "rough placement"])
def test_a_hint_says_where_to_look_on_a_large_orthophoto(hint, frame, orthophoto, tmp_path):
    grey, truth = frame
    scan, site = tmp_path / "a.tif", None
    if hint == "rough placement":
        misplace(scan, grey, truth, (500, -650), 40)
    else:
        truth = write_scan(scan, grey, truth, 90)
    if hint == "site":
        site = gpd.GeoDataFrame(geometry=[shapely.Point(truth @ (300, 300)).buffer(30)], crs=CRS)
    if hint == "three points":
        clicks = [((100, 120), (15, -8)), ((650, 200), (-12, 5)), ((300, 640), (4, 20))]
        rows = ["{},{},{},{},1".format(*np.add(truth @ at, slip_m), at[0], -at[1]) for at, slip_m in clicks]
        (tmp_path / "a.tif.points").write_text("\n".join(["mapX,mapY,sourceX,sourceY,enable", *rows]))
    assert geoboost.place(scan, orthophoto, tmp_path / "placed", site=site).complete
    assert error_m(tmp_path / "placed" / "a.vrt", truth) < 3


@short_search()
def test_placed_scans_can_be_moved_together_with_their_scans(frame, reference, tmp_path):
    truth = write_scan(tmp_path / "old" / "a.png", *frame)
    geoboost.place(tmp_path / "old" / "a.png", reference, tmp_path / "old" / "placed")
    shutil.move(tmp_path / "old", tmp_path / "new")
    assert error_m(tmp_path / "new" / "placed" / "a.vrt", truth) < 1.5


@short_search()
@report_without_maps()
def test_run_places_raw_scans_resumes_and_keeps_their_verdicts(frame, reference, sample_model, tmp_path):
    write_scan(tmp_path / "scans" / "a.png", *frame, 90)
    options = {"reference": reference, "dates": {"a.png": "1945-03-19"}}
    first = geoboost.run(tmp_path / "scans", sample_model, tmp_path / "result", **options)
    craters = first.survey.craters
    misplace(tmp_path / "exact.tif", *frame)
    assert apart_m(craters, geoboost.detect(tmp_path / "exact.tif", sample_model).craters) < 2
    assert craters["position_error_m"].between(0.3, 8).all()
    assert set(craters["photo"]) == {"a.png"}
    assert "position error is up to" in (tmp_path / "result" / "report.html").read_text(encoding="utf-8")
    (path,) = first.survey.coverage["path"]
    assert open_photo(path).path == tmp_path / "result" / "placed" / "a.vrt"
    store_verdicts(tmp_path / "result", first.survey.sightings[:3].assign(verdict="not_crater", path=path))
    again = geoboost.run(tmp_path / "scans", sample_model, tmp_path / "result", **options)
    assert (again.survey.reused, len(again.risk.evidence.craters)) == (1, len(craters) - 3)
    with pytest.raises(OutputError, match="another --reference"):
        geoboost.run(tmp_path / "scans", sample_model, tmp_path / "result", reference=path, dates=options["dates"])


@short_search()
def test_detect_needs_no_folder_and_searches_the_reference_only_if_it_is_a_photo(
    frame, reference, sample_model, tmp_path
):
    write_scan(tmp_path / "a.png", *frame, 180)
    alone = geoboost.detect(tmp_path / "a.png", sample_model, reference=reference)
    both = geoboost.detect([tmp_path / "a.png", reference], sample_model, tmp_path / "out.gpkg", reference=reference)
    assert alone.coverage["photo"].tolist() == ["a.png"]
    assert set(both.coverage["photo"]) == {"a.png", "town.tif"}
    assert apart_m(alone.craters, GROUND.craters((150, 100, 750, 700))) < 2
    assert (tmp_path / "out.placed" / "a.vrt").exists()


def test_two_frames_are_not_matched_by_the_marks_of_their_camera(tmp_path):
    marks = cv2.resize(np.random.default_rng(0).integers(0, 255, (90, 90), np.uint8), (600, 600))
    for seed in (1, 2):
        grey, transform = take(tmp_path / f"{seed}.tif", ground=Landscape(seed), border=False)
        framed = marks.copy()
        framed[55:-55, 55:-55] = grey[55:-55, 55:-55]
        misplace(tmp_path / f"{seed}.tif", framed, transform)
    assert Matcher().near(*open_photos(tmp_path)) is None
