"""Tiles: photos that were cut from one mosaic, and so share a pixel grid and abut."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import date

import numpy as np
import pandas as pd
import shapely
from rasterio.windows import Window

from geoboost.errors import PhotoError
from geoboost.geo import Photo
from geoboost.geo.photos.cutout import Cutout, Tile

_MARGIN_M = 100.0  # of its neighbours that a tile is searched with: craters on the seam, and the raid around them
_SAME_GRID_PX = 0.1  # world files are rounded
_WIDEST_OVERLAP = 0.1  # of a tile's side; some agencies add a rim
_SEAM_PX = 512  # of a seam's length are compared: enough to average out grain, and quick to read


@dataclass(frozen=True)
class Bodies:
    number: np.ndarray
    """Of each photo's body, from 0."""
    cutouts: list[Cutout | None]
    """For each tile, itself with a margin of its neighbours."""


def find_bodies(photos: Sequence[Photo], days: Sequence[date | None], crs: object) -> Bodies:
    footprints = np.array([photo.footprint(crs) for photo in photos])
    near = shapely.STRtree(footprints).query(footprints, "dwithin", _MARGIN_M).T.tolist()
    windows = {(a, b): window for a, b in near if a != b and (window := _window_on(photos[a], photos[b]))}
    overlapping: dict[int, set[int]] = defaultdict(set)
    seams = []
    for (a, b), window in windows.items():
        shared = _shared_px(photos[a].shape, window)
        if min(shared / np.minimum(photos[a].shape, photos[b].shape)) > _WIDEST_OVERLAP:
            overlapping[a].add(b)
        elif a < b and min(shared) >= 0 and max(shared) > 0 and len({days[a], days[b]} - {None}) < 2:
            seams.append((a, b))
    # Mosaics of several years often share their sheet lines. Then the picture has to run on across the seam.
    seams.sort(
        key=lambda pair: (
            _step_across_seam(photos[pair[0]], photos[pair[1]], windows[pair]) if overlapping.keys() & pair else 0
        )
    )
    members = [{index} for index in range(len(photos))]
    for a, b in seams:
        small, large = sorted((members[a], members[b]), key=len)
        if small is not large and not any(overlapping.get(index, set()) & large for index in small):
            large |= small
            for index in small:
                members[index] = large
    tiles = [[Cutout.whole(photo.path, photo.shape).tiles[0]] for photo in photos]
    for (a, b), window in sorted(windows.items(), key=lambda item: item[0]):
        if members[a] is members[b]:
            tiles[a].append(Tile(photos[b].path, window))
    firsts = {id(body): min(body) for body in {id(body): body for body in members}.values()}
    number = np.unique([firsts[id(body)] for body in members], return_inverse=True)[1]
    corners = pd.DataFrame(
        [_corner_on(photo, photos[firsts[id(body)]]) for photo, body in zip(photos, members, strict=True)]
    )
    origins = (corners.groupby(number).transform("min") - corners).to_numpy().tolist()
    return Bodies(number, [_with_margin(*parts) for parts in zip(photos, tiles, origins, strict=True)])


def _window_on(photo: Photo, other: Photo) -> Window | None:
    """Where the other lies in this photo's pixels, if both have one grid and one kind of pixel."""
    ours, theirs = photo.placement, other.placement
    if ours.bend is not None or theirs.bend is not None or photo.band_types != other.band_types:
        return None
    to_ours = ~ours.transform @ theirs.transform
    height, width = other.shape
    left, top = round(to_ours.c), round(to_ours.f)
    corners = ((0, 0), (width, 0), (0, height))
    off_px = max(abs(complex(*(to_ours @ (col, row))) - complex(left + col, top + row)) for col, row in corners)
    return Window(left, top, width, height) if off_px <= _SAME_GRID_PX and ours.crs == theirs.crs else None


def _corner_on(tile: Photo, first: Photo) -> tuple[int, int]:
    """The column and row at which a tile starts, in the pixels of the first tile of its mosaic."""
    to_first = ~first.placement.transform @ tile.placement.transform
    return round(to_first.c), round(to_first.f)


def _shared_px(shape: tuple[int, int], window: Window) -> np.ndarray:
    """The rows and columns that a photo shares with a window. Negative for a gap."""
    starts, stops = np.transpose(window.toranges())
    return np.minimum(stops, shape) - np.maximum(starts, 0)


def _step_across_seam(photo: Photo, other: Photo, window: Window) -> float:
    """The step in grey across a piece of the seam, as a multiple of the usual step beside it."""
    shared = _shared_px(photo.shape, window)
    across = int(shared.argmin())
    starts = np.array([window.row_off, window.col_off])
    sizes = np.full(2, min(int(shared.max()), _SEAM_PX))
    sizes[across] = 4
    corner = np.maximum(starts, 0) + (shared - sizes) // 2
    corner[across] = (photo.shape[across] if starts[across] > 0 else 0) - 2
    piece = Window(*corner[::-1].tolist(), *sizes[::-1].tolist())
    try:
        with Cutout(piece, (*Cutout.whole(photo.path, photo.shape).tiles, Tile(other.path, window))).reader() as read:
            grey = read(Window(0, 0, piece.width, piece.height)).brightness.astype(float)
    except PhotoError:
        return np.inf
    before, seam, after = np.abs(np.diff(grey, axis=across)).mean(axis=1 - across)
    return float((2 * seam + 1e-9) / (before + after + 1e-9))


def _with_margin(photo: Photo, tiles: list[Tile], origin: list[int]) -> Cutout | None:
    if len(tiles) == 1:
        return None
    margin = round(_MARGIN_M / photo.pixel_m)
    height, width = photo.shape
    cutout = Cutout.within(Window(-margin, -margin, width + 2 * margin, height + 2 * margin), tiles)
    return replace(cutout, origin=(origin[0], origin[1]))
