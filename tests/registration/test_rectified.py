import numpy as np
import pytest
import rasterio
import rasterio.shutil
from rasterio.vrt import WarpedVRT

import geoboost
from geoboost.errors import PhotoError
from geoboost.geo import find_photos, open_photo
from tests.registration.scenes import CRS, take, write_scan
from tests.shortcuts import short_search

pytestmark = pytest.mark.filterwarnings("ignore::rasterio.errors.NotGeoreferencedWarning")


@pytest.mark.parametrize("crs", ["EPSG:25832", "EPSG:4326"])
@short_search()
def test_a_rectified_scan_shows_the_true_ground_and_keeps_its_position_errors(crs, tmp_path):
    take(tmp_path / "utm.tif", side_m=700, sun=230)
    with rasterio.open(tmp_path / "utm.tif") as photo, WarpedVRT(photo, crs=crs) as warped:
        rasterio.shutil.copy(warped, tmp_path / "town.tif", driver="GTiff")
    write_scan(tmp_path / "a.png", *take(tmp_path / "exact.tif", (150, 100), pixel_m=0.55), 125, mirrored=True)
    arguments = tmp_path / "a.png", tmp_path / "town.tif", tmp_path / "placed"
    (row,) = geoboost.place(*arguments, rectify=True, dates={"a": "8.4.1945"}).placed
    assert row["date"] == "1945-04-08"
    assert find_photos(tmp_path / "placed") == [tmp_path / "placed/a.vrt"]

    rectified, placed, exact = map(open_photo, (row["rectified"], row["path"], tmp_path / "exact.tif"))
    assert rectified.placement.crs == crs
    assert rectified.spacing_m == pytest.approx((0.55, 0.55), rel=0.01)
    bounds = exact.footprint(CRS).buffer(-100).bounds
    pictures = [photo.read_ground(bounds, CRS, 400)[0].ravel() for photo in (rectified, placed, exact)]
    assert (np.corrcoef(pictures)[0, 1:] > (0.99, 0.8)).all()
    points = np.reshape(bounds, (2, 2))
    assert rectified.position_errors_m(points, CRS) == pytest.approx(placed.position_errors_m(points, CRS), abs=0.2)

    notes = tmp_path / "placed/rectified/a.tif.aux.xml"
    notes.write_text(notes.read_text().replace("MULTIPOINT", "POINT"))
    with pytest.raises(PhotoError, match="position errors"):
        open_photo(row["rectified"])
