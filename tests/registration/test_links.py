import numpy as np
import pytest
from affine import Affine

from geoboost.registration.links import Matcher, moved_photo
from tests.registration.patchwork import CRS, TO_GROUND, fields, photo_of


@pytest.mark.parametrize("error_m", [(20, -10), (-130, 90)], ids=["within the first try", "by a search"])
@pytest.mark.parametrize("is_small_first", [True, False])
def test_a_link_holds_the_same_spots_in_the_pixels_of_both_files(error_m, is_small_first, tmp_path):
    large = photo_of(tmp_path / "large.tif", fields())
    stated = Affine.translation(*error_m) @ TO_GROUND @ Affine.translation(150, 100)
    small = photo_of(tmp_path / "small.tif", fields()[100:450, 150:500], stated)
    link = Matcher().near(small, large) if is_small_first else Matcher().near(large, small).reversed()
    assert np.median(link.pixels[1] - link.pixels[0], axis=0) == pytest.approx((150, 100), abs=0.3)
    ours, theirs = link.on_ground(small, large, CRS)
    assert np.median(ours - theirs, axis=0) == pytest.approx(error_m, abs=0.3)


def test_a_broken_photo_has_no_link_and_raises_nothing(tmp_path):
    sound, broken = (photo_of(tmp_path / name, fields()) for name in ("sound.tif", "broken.tif"))
    broken.path.write_bytes(broken.path.read_bytes()[:2000])
    assert Matcher().near(sound, broken) is None


def test_a_kept_frame_follows_its_photo_to_a_new_place(tmp_path):
    photo = photo_of(tmp_path / "a.tif", fields())
    matcher = Matcher()
    before = matcher.frame(photo)
    after = matcher.frame(moved_photo(photo, Affine.translation(40, -5), CRS))
    assert after.levels is before.levels
    corner = np.zeros((1, 2))
    shift_m = after.placement.points_on_ground(corner, CRS) - before.placement.points_on_ground(corner, CRS)
    assert shift_m[0] == pytest.approx((40, -5), abs=1e-3)
