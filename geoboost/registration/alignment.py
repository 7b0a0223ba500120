"""Checking placed photos against each other: small errors are corrected, and gross ones put right or named."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date
from typing import Any

import numpy as np
import pandas as pd

from geoboost.errors import PhotoError
from geoboost.geo import Photo
from geoboost.geo.photos.cutout import Cutout
from geoboost.geo.photos.georeferencing import fit_affine
from geoboost.progress import Progress
from geoboost.registration.links import LARGEST_ERROR_M, SEARCH_SIDES_PX, Matcher, Pair, moved_photo, surroundings
from geoboost.registration.network import Network
from geoboost.registration.positions import Position, find_positions
from geoboost.registration.tiles import find_bodies

# The weight of a body's own placement, where a single frame has 1:
_MOSAIC_TRUST = 2.5  # it outweighs two single frames
_CHECKED_TRUST = 3.0  # its control points predict each other, so it outweighs a mosaic too
_WELL_CHECKED_M = 10.0  # a crater's width; points that were clicked only roughly miss it

_LARGEST_DISTORTION = 0.2  # a turn of 11°; more is no longer an error of placing, but a mistake
_LEAST_OVERLAP = 0.25  # of the smaller photo; on less, photos that are both right may fail to match
_SEARCHES_A_PHOTO = 2  # a search at every turn and scale is slow; the second is for a first partner under cloud


@dataclass(frozen=True)
class Aligned:
    """What matching has shown of one photo."""

    photo: Photo
    """To be searched: the photo as it came, unless that was grossly wrong."""
    position: Position
    cutout: Cutout | None = None
    """Of a tile: itself with a margin of its neighbours."""
    block: int = -1
    contradicted_by: str = ""
    """The name of a photo that shows something else at its place, if nothing says that this one is right."""


def align(
    photos: Sequence[Photo],
    days: Sequence[date | None],
    references: Sequence[Photo],
    crs: Any,
    matcher: Matcher,
    jobs: int | None,
    progress: Progress,
) -> list[Aligned]:
    """One outcome for each photo. `references` do not move, whether or not they are among the photos."""
    given = {photo.path.resolve() for photo in photos}
    fixed = {reference.path.resolve() for reference in references}
    everything = [*photos, *(reference for reference in references if reference.path.resolve() not in given)]
    bodies = find_bodies(everything, [*days, *[None] * (len(everything) - len(photos))], crs)
    is_reference = np.isin(bodies.number, bodies.number[[photo.path.resolve() in fixed for photo in everything]])
    network = Network(everything, bodies.number, is_reference, crs, matcher)
    trust = body_trust(network)
    contradicted: dict[int, int] = {}
    searched: set[Pair] = set()
    while True:
        network.link_neighbours(np.ones(len(everything), bool), jobs, progress)
        if not _put_right(network, trust, searched, contradicted, jobs):
            break
    positions = find_positions(network, trust, np.zeros(len(everything), bool))
    blocks = network.blocks()
    names = {index: everything[other].name for index, other in contradicted.items() if blocks[index] != blocks[other]}
    return [
        Aligned(network.photos[index], positions[index], bodies.cutouts[index], blocks[index], names.get(index, ""))
        for index in range(len(photos))
    ]


def body_trust(network: Network) -> np.ndarray:
    trust = np.where(np.bincount(network.body)[network.body] > 1, _MOSAIC_TRUST, 1.0)
    trust[[is_well_checked(photo) for photo in network.photos]] = _CHECKED_TRUST
    trust[network.references] = np.inf
    return pd.Series(trust).groupby(network.body).max().to_numpy()


def is_well_checked(photo: Photo) -> bool:
    errors_m = photo.control.errors_m if photo.control else None
    return errors_m is not None and bool(errors_m.min() <= _WELL_CHECKED_M)


def _put_right(
    network: Network, trust: np.ndarray, searched: set[Pair], contradicted: dict[int, int], jobs: int | None
) -> bool:
    """Search the pairs that should have matched, at every turn and scale. Returns whether that joined two blocks.

    The block with less trust gives way. Between equals nothing says which is right, so both are contradicted.
    """
    failed = np.array(sorted(network.failed), int).reshape(-1, 2)
    shares = network.overlap_shares(failed)
    order = np.argsort(-shares, kind="stable")
    tries = Counter(weak for weak, _ in searched)
    blocks = network.blocks()
    weights = np.bincount(network.body_blocks(), trust)[blocks]
    for pair in failed[order][shares[order] >= _LEAST_OVERLAP].tolist():
        weak, strong = sorted(pair, key=weights.__getitem__)
        if blocks[weak] == blocks[strong] or (weak, strong) in searched or tries[weak] >= _SEARCHES_A_PHOTO:
            continue
        searched.add((weak, strong))
        tries[weak] += 1
        ours, theirs = network.photos[weak], network.photos[strong]
        link = network.matcher.anywhere(ours, theirs, surroundings(ours, theirs), SEARCH_SIDES_PX[0], jobs)
        are_equal = weights[weak] == weights[strong]
        if link is not None:
            points = link.on_ground(ours, theirs, network.crs)
            is_gross = _is_gross(points)
            if not (is_gross and are_equal):
                for index in np.flatnonzero(is_gross & (blocks == blocks[weak])).tolist():
                    network.move(index, moved_photo(network.photos[index], fit_affine(*points), network.crs))
                network.links[weak, strong] = link
                return True
        if link is not None or _both_show_structure(network, weak, strong):
            contradicted[weak] = strong
            if are_equal:
                contradicted[strong] = weak
    return False


def _is_gross(points: np.ndarray) -> bool:
    move = fit_affine(*points)
    distortion = np.abs([move.a - 1, move.b, move.d, move.e - 1]).max()
    return bool(
        distortion > _LARGEST_DISTORTION or np.hypot(*(points[1] - points[0]).mean(axis=0)) > 2 * LARGEST_ERROR_M
    )


def _both_show_structure(network: Network, first: int, second: int) -> bool:
    """Where either shows only cloud or water, a failed match says nothing of the placement."""
    shared = network.footprints[first] & network.footprints[second]
    ours, theirs = network.photos[first], network.photos[second]
    try:
        frames = network.matcher.frame_beside(ours, theirs), network.matcher.frame_beside(theirs, ours)
    except PhotoError:
        return False
    return all(frame.shows_structure(shared, network.crs) for frame in frames)
