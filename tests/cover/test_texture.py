import cv2
import numpy as np

from geoboost.cover import texture
from geoboost.cover.texture import blocks_of, textures_of
from geoboost.geo import open_photo
from tests.geo.scenes import north_up, write
from tests.geo.scenes import texture as pixels


def test_cell_means_are_those_of_numpy_and_opencv():
    band, level = np.random.default_rng(0).standard_normal((2, 24, 40), np.float32)
    right, down = (cv2.Scharr(level, -1, *order, scale=1 / 32) for order in ((1, 0), (0, 1)))
    products = np.array([band**2, band**3, right**2, down**2, right * down])
    means = texture._cell_means(band, np.pad(level, 1, "reflect"), 4)
    np.testing.assert_allclose(means, products.reshape(5, 6, 4, 10, 4).mean(axis=(2, 4)), atol=1e-5)


def test_the_signs_give_the_textures_of_the_negative(tmp_path):

    views = [open_photo(write(tmp_path / "p.tif", grey)).view(1) for grey in (pixels(), 255 - pixels())]
    positive, negative = (textures_of(view, next(blocks_of(view))) for view in views)
    np.testing.assert_allclose(positive.vectors * positive.signs, negative.vectors, atol=0.01)


def test_blocks_leave_no_seams(tmp_path, monkeypatch):

    view = open_photo(write(tmp_path / "p.tif", pixels(640, 640), north_up(2))).view(2)
    whole = textures_of(view, next(blocks_of(view))).vectors.reshape(80, 80, -1)
    monkeypatch.setattr(texture, "_BLOCK_STRIDES", 40)
    blocks = list(blocks_of(view))
    assert len(blocks) == 4
    for block in blocks:
        np.testing.assert_allclose(textures_of(view, block).vectors.reshape(40, 40, -1), whole[block], atol=0.02)
