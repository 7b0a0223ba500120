import geopandas as gpd
import numpy as np
import pandas as pd
import pytest

import geoboost
from geoboost.errors import InputError
from geoboost.simulator import Landscape, Shot, photograph


@pytest.fixture
def scene(tmp_path):
    return tmp_path / "photo.tif", photograph(
        Landscape(5, craters_per_ha=6), Shot((0, 0, 250, 250), 0.5, 120), tmp_path / "photo.tif"
    )


def test_each_point_gets_its_own_row_and_one_off_the_photo_gets_nan(scene):
    photo, truth = scene
    points = pd.concat([truth.iloc[:1].set_geometry(truth.iloc[:1].translate(9000)), truth.iloc[::-1]]).to_crs(4326)
    vectors = geoboost.extract_features(photo, points)
    assert vectors.iloc[0].isna().all()
    np.testing.assert_allclose(vectors["diameter_m"][1:], truth["diameter_m"][::-1], rtol=1e-6)
    np.testing.assert_allclose(vectors.iloc[:0:-1], geoboost.extract_features(photo, truth), atol=0.01)


def test_craters_are_brighter_along_the_light_of_the_true_sun(scene):
    along = {
        deg: geoboost.extract_features(*scene, sun_azimuth_deg=deg)["grey_r0.64_along"].median()
        for deg in (120, 210, 300)
    }
    assert along[120] > 0.5 > abs(along[210])
    assert along[300] < -0.5


def test_bare_points_need_a_size(scene):
    photo, truth = scene
    bare = gpd.GeoDataFrame(geometry=truth.geometry)
    assert (geoboost.extract_features(photo, bare, diameter_m=9)["diameter_m"] == 9).all()
    with pytest.raises(InputError, match="no size"):
        geoboost.extract_features(photo, bare)
