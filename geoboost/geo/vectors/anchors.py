"""Labels and verdicts belong to a scan's content and to a place on its pixels, not to its name or its coordinates.

Their geometry is where a GIS drew the photo when they were made. Three columns, the *anchor*, hold the rest. Marks
without an anchor, such as those of release 0.1.0, find their photo by its craters, its path or its name.
"""

from collections.abc import Sequence
from functools import partial
from pathlib import PureWindowsPath

import geopandas as gpd
import numpy as np
import pandas as pd
import shapely

from geoboost.geo.crs import WGS84
from geoboost.geo.photos.content import likeness
from geoboost.geo.photos.finding import names_photo
from geoboost.geo.shifts import common_shift
from geoboost.geo.vectors.labels import ANCHOR
from geoboost.geo.vectors.scans import KnownScan

_UNMOVED_DEG = 2e-6  # about 0.2 m: more than rounding and reprojecting, and less than a move by hand
_ROUNDING_M = 0.005  # a mark that would move by less keeps its very coordinates
_NEAR_PHOTO_M = 150.0  # a result's coverage is corrected, and marks are not
_REPLACED_M = 400.0  # how far a scan may have been placed anew; further, another scan's craters may fit by chance
_SAME_SPOT_M = 2.0  # between two searches of one scan, a crater's centre moves by a pixel or two
_LEAST_MATCHED = 0.5  # of the marks must meet a crater; not all, since the analyst also adds craters


def with_anchors(marks: gpd.GeoDataFrame, scan: KnownScan) -> gpd.GeoDataFrame:
    """Marks that lie where a GIS draws this scan, with their anchor if its content is known."""
    content_id = scan.id_if_sized("")
    placement = scan.placement
    if not content_id or placement is None:
        return marks
    pixels = placement.shape_in_pixels(marks.geometry.to_numpy(), marks.crs)
    return marks.assign(
        scan=content_id,
        scan_pixels=shapely.to_wkt(pixels, rounding_precision=3),
        scan_drawn=shapely.to_wkt(_middles_in_degrees(marks), rounding_precision=8),
    )


def on_their_scans(marks: gpd.GeoDataFrame, scans: Sequence[KnownScan]) -> gpd.GeoDataFrame:
    """The marks, each with the `photo` and `path` that its scan has now, and where a GIS draws it now.

    `on_scan` is the scan's number, or -1 if it is not among these. The marks must be in the scans' CRS.
    """
    words = (
        marks.reindex(columns=["photo", "path", *ANCHOR]).astype(object).fillna("").astype(str).reset_index(drop=True)
    )
    shapes = marks.geometry.to_numpy().copy()
    pixels = shapely.from_wkt(words["scan_pixels"].to_numpy(object), on_invalid="ignore")
    # A mark that was moved in a GIS lies where it was moved to.
    drawn = shapely.from_wkt(words["scan_drawn"].to_numpy(object), on_invalid="ignore")
    holds = ~shapely.is_missing(pixels) & shapely.dwithin(drawn, _middles_in_degrees(marks), _UNMOVED_DEG)
    owner = np.full(len(marks), -1)
    for (content_id, photo, path), rows in words.groupby(["scan", "photo", "path"]).indices.items():
        number = _by_content(content_id, photo, scans) if content_id else None
        if number is not None:
            if placement := scans[number].placement:
                held = rows[holds[rows]]
                now = shapely.transform(pixels[held], partial(placement.points_on_ground, crs=marks.crs))
                shapes[held] = np.where(shapely.equals_exact(now, shapes[held], _ROUNDING_M), shapes[held], now)
            owner[rows] = number
        elif (photo or path) and (guess := _by_place(shapes[rows], content_id, photo, path, scans)):
            owner[rows], shift_m = guess
            shapes[rows] = shapely.transform(shapes[rows], partial(np.add, shift_m))
    known = owner >= 0
    words.loc[known, "photo"] = [scans[number].name for number in owner[known]]
    words.loc[known, "path"] = [str(scans[number].path) for number in owner[known]]
    placed = marks.set_geometry(shapes, crs=marks.crs)
    return placed.assign(photo=words["photo"].to_numpy(), path=words["path"].to_numpy(), on_scan=owner)


def following_their_scans(
    marks: gpd.GeoDataFrame, earlier: Sequence[KnownScan], scans: Sequence[KnownScan]
) -> gpd.GeoDataFrame:
    """`on_their_scans`, for those of the marks that lack an anchor and lie on the `earlier` scans.

    Two marks make no pattern that could be found again, so all the craters of their scan go with them.
    """
    own = on_their_scans(marks[marks["scan"].isna()], earlier)
    own = own[own["on_scan"] >= 0]
    sightings = [
        gpd.GeoDataFrame(
            {"photo": scan.name, "path": str(scan.path), "geometry": shapely.points(scan.sightings)}, crs=marks.crs
        )
        for scan in (earlier[number] for number in own["on_scan"].unique())
    ]
    together = pd.concat([own, *sightings], ignore_index=True).to_crs(scans[0].crs if scans else marks.crs)
    return on_their_scans(together, scans).iloc[: len(own)].set_axis(own.index)


def missing_anchors(placed: gpd.GeoDataFrame, stored: gpd.GeoDataFrame, scans: Sequence[KnownScan]) -> pd.DataFrame:
    """The anchors that stored marks lack. `placed` is what `on_their_scans` made of them."""
    lacking = placed[
        (placed["on_scan"] >= 0) & (placed.reindex(columns=["scan"])["scan"].astype(object).fillna("") == "")
    ]
    parts = [with_anchors(own, scans[number]).reindex(columns=ANCHOR) for number, own in lacking.groupby("on_scan")]
    anchors = pd.concat([pd.DataFrame(columns=ANCHOR), *parts]).dropna()
    return anchors.assign(
        scan_drawn=shapely.to_wkt(_middles_in_degrees(stored.loc[anchors.index]), rounding_precision=8)
    )


def _middles_in_degrees(marks: gpd.GeoDataFrame) -> np.ndarray:
    return gpd.GeoSeries(shapely.centroid(marks.geometry.to_numpy()), crs=marks.crs).to_crs(WGS84).to_numpy()


def _by_content(content_id: str, photo: str, scans: Sequence[KnownScan]) -> int | None:
    size = content_id[: content_id.find("-") + 1]
    namesakes = [number for number, scan in enumerate(scans) if scan.name == photo]
    # Reading the id of a photo takes time, so the likeliest is asked first.
    for numbers in (namesakes, range(len(scans))):
        scores = {number: likeness(content_id, scans[number].id_if_sized(size) or "") for number in numbers}
        best = max(scores.values(), default=0)
        if best == 1 or (best and numbers is not namesakes):
            return max(scores, key=scores.__getitem__)
    return None


def _by_place(
    shapes: np.ndarray, content_id: str, photo: str, path: str, scans: Sequence[KnownScan]
) -> tuple[int, np.ndarray] | None:
    """The scan that marks of one photo belong to, and how far it has been moved since."""
    points = shapely.get_coordinates(shapely.centroid(shapes))
    middle = shapely.Point(np.median(points, axis=0))
    file_name = PureWindowsPath(path or photo).name
    ranked = []
    for number, scan in enumerate(scans):
        distance_m = shapely.distance(scan.outline, middle)  # NaN if its ground is unknown
        if distance_m > _REPLACED_M or (content_id and scan.id_if_sized("") is not None):
            continue
        by_name = bool(path) and names_photo(path, scan.path), photo == scan.name, names_photo(file_name, scan.path)
        shift_m, share = common_shift(points, scan.sightings, _REPLACED_M, _SAME_SPOT_M) or (np.zeros(2), 0.0)
        is_unmoved = np.hypot(*shift_m) <= _SAME_SPOT_M
        if share >= _LEAST_MATCHED and (is_unmoved or any(by_name)):
            ranked.append(((2 if is_unmoved else 1, by_name, share), number, np.zeros(2) if is_unmoved else shift_m))
        elif any(by_name) and not distance_m > _NEAR_PHOTO_M:
            ranked.append(((0, by_name, 0.0), number, np.zeros(2)))
    return max(ranked, key=lambda item: item[0])[1:] if ranked else None
