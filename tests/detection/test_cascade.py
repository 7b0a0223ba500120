import numpy as np
from scipy import ndimage

from geoboost.boosting import Forest
from geoboost.detection.cascade import Cascade
from geoboost.features.channels import CHANNEL_COUNT, channels_at
from geoboost.features.pyramid import Pyramid
from geoboost.features.raster import Box, Raster


def test_peaks_are_the_local_maxima_of_the_forest_among_pixels_that_pass_every_gate():
    random = np.random.default_rng(0)
    pyramid, box = Pyramid(Raster(random.random((200, 240), np.float32), 1.0)), Box(20, 20, 220, 180)
    level = pyramid.level(6.0, box)
    rows, cols = (axis.ravel() for axis in np.mgrid[19:181, 19:221])
    channels = channels_at(level.values, rows - level.row, cols - level.col)
    feature = random.integers(CHANNEL_COUNT, size=(30, 7))
    thresholds = channels[random.integers(len(channels), size=feature.shape), feature] + 0.5
    forest = Forest(feature, thresholds.astype(np.float32), random.integers(-99, 100, (30, 8)).astype(np.float32) / 256)

    peaks = Cascade(forest, np.array([10, 30]), np.array([0.0, 0.25])).peaks(pyramid, box, np.array([6.0]))

    passed = (forest[:10].score(channels) > 0) & (forest.score(channels) > 0.25)
    scores = np.where(passed, forest.score(channels) - 1e-9 * np.arange(len(rows)), -np.inf).reshape(162, 202)
    is_peak = ((scores == ndimage.maximum_filter(scores, 3)) & np.isfinite(scores))[1:-1, 1:-1]
    assert is_peak.sum() > 100
    np.testing.assert_allclose(peaks[:, 1::-1], np.argwhere(is_peak) + 20.5, atol=0.5)
    np.testing.assert_allclose(peaks[:, 3], scores[1:-1, 1:-1][is_peak], atol=1e-4)
