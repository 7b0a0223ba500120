"""Placing scans on references, directly or through each other, in one adjustment."""

import heapq
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import shapely
from scipy.spatial import KDTree

from geoboost.errors import PhotoError, UnplacedError
from geoboost.geo import Photo, open_photo
from geoboost.geo.photos.control_points import ControlPoints
from geoboost.geo.photos.georeferencing import Placement, fit_affine, lattice
from geoboost.geo.photos.photo import open_scan
from geoboost.progress import Progress
from geoboost.registration.alignment import body_trust, is_well_checked
from geoboost.registration.links import SEARCH_SIDES_PX, Link, Matcher, moved_photo
from geoboost.registration.network import Network
from geoboost.registration.positions import Position, find_positions

_AROUND_M = (2000, 600, 6000)  # a site; with the range of scales, this finds frames of 300 m to 50 km
_MOST_WINDOWS = 8  # of a site in many parts; each is a whole search
# That a scan is tried on, besides the references and the frames next to it by name. Without a limit, the searches for
# scans that match nothing would grow with the square of their number.
_MOST_PARTNERS = 16
_NEXT_BY_NAME = 2  # frames overlap by more than half, so the next but one still shares ground
_RAW_TRUST = 0.001  # next to nothing: its rough place must not pull on any other photo
_POINTS_A_SIDE = 7  # control points away from the ties, so that a spline through them holds the whole frame
_POINTS_BY_HAND = 5  # three always fit, and a fourth may fit by luck


@dataclass(frozen=True)
class Scan:
    photo: Photo
    is_raw: bool
    """Otherwise its placement says where to look."""
    is_wanted: bool = True
    """Otherwise it only serves as a neighbour."""

    @property
    def is_placed_by_hand(self) -> bool:
        """Whether its own control points are good enough where matching fails."""
        control = self.photo.control
        return control is not None and len(control.pixels) >= _POINTS_BY_HAND and is_well_checked(self.photo)


@dataclass(frozen=True)
class PlacedScan:
    photo: Photo
    """At its new place, with the control points that give it."""
    error_m: float
    partners: list[tuple[Photo, Link]]
    """The photos that it is tied to, references first, each at its new place. The scan is first in each link."""


def open_as_scan(path: Path, name: str, reference: Photo, crs: Any) -> Scan | PhotoError:
    """With no `crs`, control points that state none are taken to come from the reference."""
    try:
        with suppress(UnplacedError):
            return Scan(open_photo(path, crs=crs or reference.placement.crs, name=name), is_raw=False)
        return Scan(open_scan(path, name, reference), is_raw=True)
    except PhotoError as error:
        return error


def place_scans(
    scans: Sequence[Scan],
    references: Sequence[Photo],
    site: shapely.Geometry | None,
    crs: Any,
    matcher: Matcher,
    jobs: int | None,
    progress: Progress,
) -> list[PlacedScan | PhotoError]:
    """One outcome for each scan. `site`, in `crs`, says where to look on a large reference."""
    photos = [*(scan.photo for scan in scans), *references]
    raw = np.array([scan.is_raw for scan in scans] + [False] * len(references))
    network = Network(photos, np.arange(len(photos)), np.arange(len(photos)) >= len(scans), crs, matcher)
    network.link_neighbours(~raw, jobs, progress)
    first_links = _search(network, scans, site, jobs, progress)
    anchored = network.anchored()
    # Now that their scale is known, the pairs are matched again on just the ground that they share.
    network.links = {pair: link for pair, link in network.links.items() if pair not in first_links}
    network.link_neighbours(anchored, jobs, progress)
    network.links |= {pair: link for pair, link in first_links.items() if not {pair, pair[::-1]} & network.links.keys()}
    raw[[index for index, _ in first_links]] = True
    positions = find_positions(network, np.where(raw, _RAW_TRUST, body_trust(network)), raw)
    partners = _partners(network)
    placed = [
        _at_position(photo, positions[index], partners[index][0][1], crs)
        if anchored[index] and index < len(scans)
        else photo
        for index, photo in enumerate(network.photos)
    ]
    return [
        PlacedScan(placed[index], positions[index].error_m, [(placed[other], link) for other, link in partners[index]])
        if anchored[index]
        else _refusal(scan, matcher)
        for index, scan in enumerate(scans)
    ]


def _search(
    network: Network, scans: Sequence[Scan], site: shapely.Geometry | None, jobs: int | None, progress: Progress
) -> dict[tuple[int, int], Link]:
    """Give loose scans a rough place, the likeliest pair first. Returns the links that did so."""
    anchored = network.anchored()
    loose = {index for index, scan in enumerate(scans) if scan.is_wanted and not anchored[index]}
    total = len(loose)
    queue: list[tuple[int, int, int, int]] = []

    def offer(known: int) -> None:
        for index in loose:
            # The frames of a sortie are numbered along the flight.
            apart = 0 if network.references[known] else abs(index - known)
            for side_px in SEARCH_SIDES_PX if apart <= 1 else SEARCH_SIDES_PX[:1]:
                heapq.heappush(queue, (side_px, apart, index, known))

    for known in np.flatnonzero(anchored).tolist():
        offer(known)
    tries: Counter[int] = Counter()
    found = {}
    while queue:
        side_px, apart, index, known = heapq.heappop(queue)
        if index not in loose or (apart > _NEXT_BY_NAME and tries[index] >= _MOST_PARTNERS):
            continue
        progress("Placing scans", total - len(loose), total)
        tries[index] += apart > _NEXT_BY_NAME
        scan = network.photos[index]
        partner = network.photos[known]
        hint = site if scans[index].is_raw else network.footprints[index]
        parts = _parts(partner, hint if network.references[known] else None, network.crs)
        if link := next(
            filter(None, (network.matcher.anywhere(scan, partner, part, side_px, jobs) for part in parts)), None
        ):
            network.move(index, moved_photo(scan, fit_affine(*link.on_ground(scan, partner, network.crs)), network.crs))
            network.links[index, known] = found[index, known] = link
            loose.remove(index)
            offer(index)
    return found


def _parts(reference: Photo, hint: shapely.Geometry | None, crs: Any) -> Iterator[shapely.Geometry | None]:
    """The parts of a reference to search, in its own CRS. None is all of it."""
    if hint is None:
        yield None
        return
    whole = reference.footprint(crs)
    whole_is_done = False
    for around_m in _AROUND_M:
        windows = shapely.intersection(shapely.envelope(shapely.get_parts(hint.buffer(around_m))), whole)
        for window in windows[shapely.area(windows) > 0][:_MOST_WINDOWS]:
            if window.area < 0.5 * whole.area:
                pixels = reference.placement.shape_in_pixels(window, crs)
                yield reference.placement.shape_on_ground(pixels, reference.crs)
            elif not whole_is_done:
                whole_is_done = True
                yield None


def _partners(network: Network) -> list[list[tuple[int, Link]]]:
    """For each photo the others that it is linked to: references first, then by the number of ties."""
    partners: list[list[tuple[int, Link]]] = [[] for _ in network.photos]
    for (first, second), link in network.links.items():
        partners[first].append((second, link))
        partners[second].append((first, link.reversed()))
    return [sorted(own, key=lambda item: (not network.references[item[0]], -item[1].pixels.size)) for own in partners]


def _at_position(photo: Photo, position: Position, best: Link, crs: Any) -> Photo:
    """Most control points lie at the best link's ties, so a GIS that fits only a polynomial is most exact there."""

    def to_ground(pixels: np.ndarray) -> np.ndarray:
        return position.corrected(photo.placement.points_on_ground(pixels, crs))

    everywhere = lattice((0, 0, *photo.shape[::-1]), _POINTS_A_SIDE)
    gaps_px = KDTree(best.pixels[0]).query(everywhere)[0]
    pixels = np.vstack([everywhere[gaps_px > min(photo.shape) / _POINTS_A_SIDE / 2], best.pixels[0]]).round()
    errors_m = position.errors_m(photo.placement.points_on_ground(pixels, crs))
    placed = photo.placed(Placement.following(to_ground, crs, photo.shape))
    return replace(placed, in_gis=placed.placement, control=ControlPoints(pixels, to_ground(pixels), errors_m))


def _refusal(scan: Scan, matcher: Matcher) -> PhotoError:
    try:
        matcher.frame(scan.photo)
    except PhotoError as error:
        return error
    if not scan.is_raw:
        return UnplacedError(
            f"{scan.photo.path} could not be placed: near its rough placement it matches neither the reference nor a "
            "placed scan. Check its control points, or give a reference that is nearer in time. `geoboost run` also "
            f"takes {_POINTS_BY_HAND} or more exact control points without a match."
        )
    return UnplacedError(
        f"{scan.photo.path} could not be placed: it matches neither the reference nor a placed scan. If the reference "
        "is large, say where to look with --site. Or click three control points: in `geoboost review`, in "
        f"`geoboost label`, or in the Georeferencer of QGIS, saved as {scan.photo.path.name}.points beside the scan."
    )
