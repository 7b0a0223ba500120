import numpy as np
import pytest
from scipy import ndimage

from geoboost.features.polar import polar_patches
from geoboost.features.pyramid import Pyramid
from geoboost.features.raster import Raster
from geoboost.features.texture import ANGLES, FEATURE_NAMES, RADII, own_light, texture_vectors

PATCHES = np.random.default_rng(0).random((70, len(RADII), len(ANGLES)), np.float32)
SIZES = np.full(70, 10.0)


def test_patches_are_bilinear_samples_on_rings():
    image = np.random.default_rng(0).random((60, 60), np.float32)
    patch = polar_patches(Pyramid(Raster(image, 0.5, row=100, col=40)), np.array([[35.2, 64.9, 6.0]]))[0]
    x, y = 35.2 + 3 * np.outer(RADII, np.cos(ANGLES)), 64.9 + 3 * np.outer(RADII, np.sin(ANGLES))
    np.testing.assert_allclose(patch, ndimage.map_coordinates(image, [2 * y - 100.5, 2 * x - 40.5], order=1), atol=1e-4)


def test_statistics_agree_with_numpy():
    inner = PATCHES[:, :10]
    ring = (PATCHES[:, 4] - inner.mean((1, 2))[:, None]) / (inner.std((1, 2))[:, None] + 1e-3)
    harmonic = 2 * (ring * np.exp(1j * (ANGLES - 0.7))).mean(axis=1)
    expected = {
        "mean": ring.mean(axis=1),
        "along": harmonic.real,
        "across": abs(harmonic.imag),
        "rest": np.sqrt(ring.var(axis=1) - abs(harmonic) ** 2 / 2),
        "min": ring.min(axis=1),
        "median": np.sort(ring, axis=1)[:, 12],
        "max": ring.max(axis=1),
    }
    vectors = texture_vectors(PATCHES, SIZES, np.full(70, np.exp(0.7j)))
    for name, values in expected.items():
        np.testing.assert_allclose(vectors[:, FEATURE_NAMES.index(f"grey_r0.78_{name}")], values, atol=1e-4)


@pytest.mark.parametrize("moved", [np.roll(PATCHES, 5, axis=2), PATCHES[:, :, ::-1].copy()], ids=["turned", "mirrored"])
def test_vectors_do_not_depend_on_the_suns_direction(moved):
    np.testing.assert_allclose(texture_vectors(moved, SIZES), texture_vectors(PATCHES, SIZES), atol=2e-3)


def test_a_vector_does_not_depend_on_the_other_patches():
    np.testing.assert_array_equal(texture_vectors(PATCHES[67:], SIZES[67:]), texture_vectors(PATCHES, SIZES)[67:])


def test_the_light_points_to_the_brighter_side():
    patch = np.broadcast_to(np.cos(ANGLES - 2.0), (1, len(RADII), len(ANGLES))).astype(np.float32, order="C")
    np.testing.assert_allclose(own_light(patch), [np.exp(2j)], atol=1e-4)


def test_flat_patches_and_none_at_all_give_sound_vectors():
    assert np.isfinite(texture_vectors(np.ones_like(PATCHES), SIZES)).all()
    assert texture_vectors(PATCHES[:0], SIZES[:0]).shape == (0, len(set(FEATURE_NAMES)))
