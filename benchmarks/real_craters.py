"""Trials made from the real wartime photos: single craters moved onto quiet ground, and photos turned."""

from pathlib import Path

import cv2
import geopandas as gpd
import numpy as np
import rasterio
from affine import Affine
from scipy.spatial import KDTree

_SOIL_RADII = (1.8, 2.8)  # a crater is taken whole out to the first, and fades into the new ground by the second
_APART_M = 280
_BORDER_M = 140


def with_lone_craters(war: Path, frame: Path, output: Path, seed: int) -> gpd.GeoDataFrame:
    """Write `frame` with sure craters of `war` that stand alone there, on a wide grid, whatever ground they fall on."""
    random = np.random.default_rng(seed)
    labels = gpd.read_file(war / "craters.gpkg", layer="craters")
    places = labels.get_coordinates().to_numpy()
    next_m = KDTree(places).query(places, [2])[0][:, 0]
    single = labels[labels["sure"] & (next_m > 1.5 * labels["diameter_m"])]
    with rasterio.open(frame) as photo:
        grey = photo.read(1).astype(np.float32)
        profile = photo.profile
        west, south, east, north = photo.bounds
    steps = [np.arange(low + _BORDER_M, high - _BORDER_M, _APART_M) for low, high in ((west, east), (south, north))]
    targets = np.stack(np.meshgrid(*steps), axis=-1).reshape(-1, 2)
    targets += random.uniform(0, 60, targets.shape)
    donors = single.sample(len(targets), random_state=random)
    span = np.ptp(np.percentile(grey, [1, 99]))
    for donor, target in zip(donors.itertuples(), targets, strict=True):
        _move(war / donor.photo, donor, grey, profile["transform"], target, span)
    with rasterio.open(output, "w", **profile) as photo:
        photo.write(grey.clip(0, 255).round().astype(np.uint8), 1)
    return donors.set_geometry(gpd.points_from_xy(*targets.T), crs=profile["crs"])


def _move(source: Path, donor, grey: np.ndarray, transform: Affine, target: np.ndarray, span: float) -> None:
    """The crater keeps its size in metres, and its contrast as a share of its photo's range."""
    half = int(_SOIL_RADII[1] * donor.diameter_m / 2 / transform.a) + 2
    left, top = np.array(~transform @ tuple(target)).astype(int) - half
    ground = grey[top : top + 2 * half + 1, left : left + 2 * half + 1]
    rows, cols = np.indices(ground.shape) + 0.5
    east_m, north_m = np.array(transform @ (cols + left, rows + top)) - target[:, None, None]
    with rasterio.open(source) as photo:
        pixels = photo.read(1).astype(np.float32)
        at = np.array(~photo.transform @ (east_m + donor.geometry.x, north_m + donor.geometry.y), np.float32) - 0.5
    chip = cv2.remap(pixels, *at, cv2.INTER_CUBIC, borderMode=cv2.BORDER_REPLICATE)
    chip *= span / np.ptp(np.percentile(pixels, [1, 99]))
    blend = np.interp(2 * np.hypot(east_m, north_m) / donor.diameter_m, _SOIL_RADII, (1, 0))
    edge = (blend > 0) & (blend < 0.5)
    ground += blend * (chip - chip[edge].mean() + ground[edge].mean() - ground)


def turned(source: Path, output: Path, angle_deg: float) -> None:
    """The same ground on a grid that is turned, with cubic resampling and nodata around it."""
    with rasterio.open(source) as photo:
        grey = photo.read(1).clip(1)
        profile = photo.profile
    turn = Affine.rotation(angle_deg)
    corners = np.array([turn @ (x, y) for x in (0, grey.shape[1]) for y in (0, grey.shape[0])])
    to_turned = Affine.translation(*-corners.min(axis=0)) @ turn
    width, height = np.ceil(np.ptp(corners, axis=0)).astype(int).tolist()
    by_centres = Affine.translation(-0.5, -0.5) @ to_turned @ Affine.translation(0.5, 0.5)
    matrix = np.reshape(by_centres[:6], (2, 3))
    pixels = cv2.warpAffine(grey, matrix, (width, height), flags=cv2.INTER_CUBIC, borderMode=cv2.BORDER_REPLICATE)
    inside = cv2.warpAffine(np.ones_like(grey), matrix, (width, height), flags=cv2.INTER_NEAREST)
    profile |= {"width": width, "height": height, "transform": profile["transform"] @ ~to_turned, "nodata": 0}
    with rasterio.open(output, "w", **profile) as photo:
        photo.write(pixels.clip(1) * inside, 1)
