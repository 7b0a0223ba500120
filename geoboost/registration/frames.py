"""A photo as it is matched: its edges at falling resolutions."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import cv2
import numpy as np
import shapely
from affine import Affine
from rasterio.windows import Window

from geoboost.errors import PhotoError
from geoboost.geo import Photo
from geoboost.geo.photos.cutout import Cutout
from geoboost.geo.photos.georeferencing import Placement, moved, scale_of
from geoboost.registration.edges import edge_pyramid, halved

_PIXEL_M = 1.25  # finer detail does not last from one sortie to the next
_SIDES_PX = (400, 2400)  # the pixel is made finer or coarser for photos that would have fewer or more
_NARROWEST_PX = 16  # less leaves no inner pixels for the edge filters and the first halving
_BORDER_SHARE = 0.1  # of each side: a border's marks and lettering lie within it, and 64 % of the frame is left
_STRUCTURE_PX = 10  # over such a square, edges that point all ways cancel and a field's outline does not
_COHERENT = 0.08  # the mean edge over such a square; grain and haze stay below it
_LEAST_STRUCTURE_SHARE = 0.2  # lower, a few fields among cloud could contradict a photo; higher, fewer are checked
_LEAST_STRUCTURE_PX = 6000  # less would not give enough ties, even if it matched


@dataclass(frozen=True, eq=False)
class Frame:
    """Coordinates are the pixels of the first level, with (0, 0) its outer corner."""

    levels: list[np.ndarray]
    """Edge pictures, each with half the resolution of the one before."""
    grey: np.ndarray
    """For people to look at: 8 bits, with 0 where there is no ground."""
    to_file: Affine
    photo: Photo

    @property
    def placement(self) -> Placement:
        return self.photo.placement.on_grid(self.to_file)

    @property
    def pixel_m(self) -> float:
        return scale_of(self.to_file) * math.sqrt(math.prod(self.photo.spacing_m))

    @cached_property
    def ground_px(self) -> np.ndarray:
        """The corners of the convex outline of its ground."""
        ground = (self.levels[0][..., 2] > 0).view(np.uint8)
        outlines = cv2.findContours(ground, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]
        return cv2.convexHull(np.concatenate(outlines)).reshape(-1, 2) + 0.5

    @property
    def bounds_px(self) -> np.ndarray:
        return np.append(self.ground_px.min(axis=0), self.ground_px.max(axis=0))

    @property
    def side_px(self) -> float:
        """Of a square as large as its ground."""
        return max(math.sqrt(cv2.contourArea(self.ground_px.astype(np.float32))), 1.0)

    def sample(self, points: np.ndarray, step_px: float) -> np.ndarray:
        """The edge picture at points (rows, columns, 2) that lie `step_px` apart."""
        number = self._level_for(step_px)
        places = points.astype(np.float32) * np.float32(0.5**number) - np.float32(0.5)
        return cv2.remap(self.levels[number], places[..., 0], places[..., 1], cv2.INTER_LINEAR)

    def overview(self, step_px: float, bounds_px: np.ndarray | None = None) -> tuple[np.ndarray, Affine]:
        """The edge picture, or a part, at one pixel for `step_px`; and the map from these pixels to the frame."""
        number = self._level_for(step_px / 1.4)
        wanted = self.bounds_px if bounds_px is None else bounds_px
        inside = wanted.reshape(2, 2).clip(self.bounds_px[:2], self.bounds_px[2:]).ravel()
        left, top, right, bottom = (inside // 2**number).astype(int)
        level = self.levels[number]
        left, top = min(left, level.shape[1] - 1), min(top, level.shape[0] - 1)
        level = level[top : bottom + 1, left : right + 1]
        height, width = (max(1, round(side * 2**number / step_px)) for side in level.shape[:2])
        to_level = Affine.translation(left, top) @ Affine.scale(level.shape[1] / width, level.shape[0] / height)
        return cv2.resize(level, (width, height), interpolation=cv2.INTER_AREA), Affine.scale(2**number) @ to_level

    def is_inner(self, points: np.ndarray) -> np.ndarray:
        """Whether each point lies further into the file than a film's border reaches."""
        shares = moved(self.to_file, points) / self.photo.shape[::-1]
        return (np.abs(shares - 0.5) < 0.5 - _BORDER_SHARE).all(axis=1)

    def shows_structure(self, ground: shapely.Geometry, crs: Any) -> bool:
        """Whether this ground has lasting edges, as fields and streets do, and cloud and water do not."""
        outline = self.placement.shape_in_pixels(ground, crs)
        side = _STRUCTURE_PX
        cells = cv2.blur(self.levels[0], (side, side))[side // 2 :: side, side // 2 :: side]
        rows, cols = (np.indices(cells.shape[:2]) + 0.5) * side
        cells = cells[shapely.contains_xy(outline, cols, rows) & (cells[..., 2] > 0.9)]
        structured_px = side**2 * np.count_nonzero(np.hypot(cells[:, 0], cells[:, 1]) > _COHERENT)
        return bool(structured_px >= max(_LEAST_STRUCTURE_SHARE * outline.area, _LEAST_STRUCTURE_PX))

    def _level_for(self, step_px: float) -> int:
        return int(np.clip(math.log2(1.4 * step_px), 0, len(self.levels) - 1))


def is_large(photo: Photo) -> bool:
    """Whether a frame of the whole photo would lose detail, so that it is better read in parts."""
    return max(photo.shape) * photo.pixel_m > 2 * _SIDES_PX[1] * max(_PIXEL_M, photo.pixel_m)


def read_frame(photo: Photo, near: shapely.Geometry | None = None) -> Frame:
    """The photo, or only its part around `near`, which is in the photo's CRS and must reach it."""
    cutout = Cutout.whole(photo.path, photo.shape)
    if near is not None:
        left, top, right, bottom = photo.placement.shape_in_pixels(near, photo.crs).bounds
        wanted = Window(math.floor(left), math.floor(top), math.ceil(right - left), math.ceil(bottom - top))
        cutout = Cutout.within(wanted, cutout.tiles)
    longest_m = max(cutout.shape) * photo.pixel_m
    finest_m = math.ceil(max(cutout.shape) / _SIDES_PX[1]) * photo.pixel_m
    view = photo.view(max(min(_PIXEL_M, longest_m / _SIDES_PX[0]), finest_m), cutout=cutout)
    grey, valid = view.read(0, 0, *view.shape)
    levels = edge_pyramid(grey, valid) if min(view.shape) >= _NARROWEST_PX else []
    if not levels or not levels[0][..., 2].any():
        raise PhotoError(f"{photo.path} shows too little ground to be matched. Check the file, and any mask on it.")
    picture = (10 + 235 * halved(grey)).clip(1, 255).astype(np.uint8) * (levels[0][..., 2] > 0)
    return Frame(levels, picture, view.placement.to_file @ Affine.scale(2), photo)
