"""Simulated photos whose true place is known, and ways to spoil it."""

import cv2
import numpy as np
import rasterio
from affine import Affine
from scipy.spatial import KDTree

from geoboost.geo import open_photo
from geoboost.geo.photos.georeferencing import lattice, moved
from geoboost.simulator import Landscape, Shot, photograph
from geoboost.simulator.camera import write_photo

GROUND = Landscape(seed=21, craters_per_ha=1)
CRS = GROUND.crs


def take(path, corner=(0, 0), side_m=600, pixel_m=1.0, sun=150, ground=GROUND, **options):
    """Write an exactly placed photo. Returns its grey and its transform."""
    bounds = (*corner, corner[0] + side_m, corner[1] + side_m)
    photograph(ground, Shot(bounds, pixel_m, sun, **{"border": True} | options), path)
    with rasterio.open(path) as file:
        return file.read(1), file.transform


def misplace(path, grey, transform, shift_m=(0, 0), turn_deg=0):
    middle = transform @ (grey.shape[1] / 2, grey.shape[0] / 2)
    write_photo(grey, CRS, Affine.translation(*shift_m) @ Affine.rotation(turn_deg, middle) @ transform, path)
    return path


def write_scan(path, grey, transform, turn_deg=0, mirrored=False, negative=False):
    """Write a photo without georeferencing, turned on a larger sheet. Returns its true transform."""
    side = round(len(grey) * (abs(np.cos(np.radians(turn_deg))) + abs(np.sin(np.radians(turn_deg)))))
    to_scan = (
        Affine.translation(side / 2, side / 2) @ Affine.rotation(turn_deg) @ Affine.scale(-1 if mirrored else 1, 1)
    )
    to_scan @= Affine.translation(-len(grey) / 2, -len(grey) / 2)
    matrix = Affine.translation(-0.5, -0.5) @ to_scan @ Affine.translation(0.5, 0.5)
    scan = cv2.warpAffine(grey, np.reshape(matrix[:6], (2, 3)), (side, side))
    path.parent.mkdir(exist_ok=True)
    cv2.imwrite(str(path), 255 - scan if negative else scan)
    return transform @ ~to_scan


def error_m(path, truth):
    """The median distance between where the file puts its middle part and where that truly lies."""
    photo = open_photo(path)
    pixels = lattice((0.35, 0.35, 0.65, 0.65), 5) * photo.shape[::-1]
    return float(np.median(np.hypot(*(photo.placement.points_on_ground(pixels, CRS) - moved(truth, pixels)).T)))


def apart_m(craters, others):
    """The median distance from a crater to the nearest of the others."""
    return float(np.median(KDTree(others.get_coordinates()).query(craters.get_coordinates())[0]))
