"""A quickly drawn picture of fields, and frames and photos of it whose true place is known."""

from functools import cache
from types import SimpleNamespace

import cv2
import numpy as np
from affine import Affine
from scipy.spatial import KDTree

from geoboost.geo import as_crs, open_photo
from geoboost.registration.edges import edge_pyramid
from geoboost.registration.frames import Frame
from geoboost.simulator.camera import write_photo

CRS = as_crs("EPSG:25832")
TO_GROUND = Affine(1, 0, 500_000, 0, -1, 5_400_000)
SIDE_PX = 600


@cache
def fields(seed=0, tones_seed=0):
    """Grey from 0 to 1. Another `tones_seed` is another season: the same outlines, with other tones."""
    random = np.random.default_rng(seed)
    middles = random.uniform(0, SIDE_PX, (700, 2))
    field = KDTree(middles).query(np.indices((SIDE_PX // 2,) * 2).reshape(2, -1).T * 2)[1]
    tones = np.random.default_rng(tones_seed).uniform(0.2, 0.8, len(middles)).astype(np.float32)
    grey = cv2.resize(tones[field].reshape(SIDE_PX // 2, -1), (SIDE_PX, SIDE_PX))
    return cv2.GaussianBlur(grey, (0, 0), 1)


def cut(grey, to_grey, side_px):
    """The square whose pixels `to_grey` takes to those of the picture."""
    matrix = Affine.translation(-0.5, -0.5) @ to_grey @ Affine.translation(0.5, 0.5)
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    return cv2.warpAffine(grey, np.reshape(matrix[:6], (2, 3)), (side_px, side_px), flags=flags)


def about_the_middle(side_px, turn_deg=0, scale=1, mirrored=False):
    """From the pixels of a square of this side to the middle of the fields."""
    pose = Affine.rotation(turn_deg) @ Affine.scale(-scale if mirrored else scale, scale)
    return Affine.translation(SIDE_PX / 2, SIDE_PX / 2) @ pose @ Affine.translation(-side_px / 2, -side_px / 2)


def frame_of(grey):
    """It has half the picture's resolution, and needs no file."""
    photo = SimpleNamespace(shape=grey.shape, spacing_m=(1, 1))
    return Frame(edge_pyramid(grey, np.ones(grey.shape, bool)), np.empty(0), Affine.scale(2), photo)


def between_frames(transform):
    """The map between two pictures, as one between their frames."""
    return Affine.scale(0.5) @ transform @ Affine.scale(2)


def photo_of(path, grey, to_ground=TO_GROUND):
    write_photo((255 * grey).astype(np.uint8), CRS, to_ground, path)
    return open_photo(path)
