"""Which photos to match, so that all that overlap are joined by a number of links that grows only with the photos."""

from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Any

import geopandas as gpd
import numpy as np
import shapely
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from geoboost.geo import Photo
from geoboost.geo.photos.georeferencing import lattice
from geoboost.progress import Progress
from geoboost.registration.links import LARGEST_ERROR_M, Links, Matcher, Pair
from geoboost.threads import ordered_map

# The parts of a photo that each need a partner, as shares of its sides. More would ask for more links.
_PROBES = lattice((0.07, 0.07, 0.93, 0.93), 5)
_ROUNDS = 3  # a part of a photo tries so many partners, as some lie under cloud; more would only cost time
_JOINS_A_ROUND = 2  # for each photo, so that the pairs grow only with the photos


class Network:
    """Photos, and what matching has shown of them. `references` marks those that never move."""

    def __init__(
        self, photos: Sequence[Photo], body: np.ndarray, references: np.ndarray, crs: Any, matcher: Matcher
    ) -> None:
        self.photos = list(photos)
        self.body = body
        self.references = references
        self.crs = crs
        self.matcher = matcher
        self.footprints = np.array([photo.footprint(crs) for photo in photos])
        self.links: Links = {}
        self.failed: set[Pair] = set()

    def move(self, index: int, photo: Photo) -> None:
        """Give a photo another place. Its links hold, and what failed is worth another try."""
        self.photos[index] = photo
        self.footprints[index] = photo.footprint(self.crs)
        self.failed = {pair for pair in self.failed if index not in pair}

    def blocks(self) -> np.ndarray:
        """The block of each photo."""
        return self.body_blocks()[self.body]

    def body_blocks(self) -> np.ndarray:
        """A number for each body, the same for those that links join. All references are of one block."""
        references = np.flatnonzero(self.references)
        pairs = self.body[
            np.array([*self.links, *((references[0], other) for other in references)], int).reshape(-1, 2)
        ]
        count = self.body.max() + 1
        graph = sparse.coo_array((np.ones(len(pairs)), pairs.T), (count, count))
        return connected_components(graph, directed=False)[1]

    def anchored(self) -> np.ndarray:
        """Whether each photo is joined to a reference."""
        blocks = self.blocks()
        return np.isin(blocks, blocks[self.references])

    def overlap_shares(self, pairs: np.ndarray) -> np.ndarray:
        """The ground that each pair shares, as a part of the smaller photo."""
        footprints = self.footprints[pairs]
        return shapely.area(shapely.intersection(*footprints.T)) / shapely.area(footprints).min(axis=1)

    def link_neighbours(self, among: np.ndarray, jobs: int | None, progress: Progress) -> None:
        """Match the photos that `among` marks, where their placements say that they meet."""
        pairs = shapely.STRtree(self.footprints).query(self.footprints, "dwithin", LARGEST_ERROR_M).T
        rank = np.argsort(np.lexsort((-np.log2(shapely.area(self.footprints)).round(), ~self.references)))
        first, second = pairs.T
        wanted = among[pairs].all(axis=1) & (self.body[first] != self.body[second]) & ~self.references[first]
        pairs = pairs[wanted & (rank[second] < rank[first])]
        if not len(pairs):
            return
        shares = self.overlap_shares(pairs)
        # Among overlaps of about one size the same photo is always preferred, so errors do not add up along a chain.
        order = np.lexsort((rank[pairs[:, 1]], -np.ceil(4 * shares - 0.5), ~self.references[pairs[:, 1]]))
        overlapping = pairs[order][shares[order] > 0]
        for _ in range(_ROUNDS):
            self._match(self._covering(overlapping), jobs, progress)
        gaps_m = shapely.distance(*self.footprints[pairs].T)
        for _ in range(_ROUNDS - 1):
            self._match(self._joining(pairs[np.lexsort((gaps_m, -shares))]), jobs, progress)

    def _covering(self, pairs: np.ndarray) -> list[Pair]:
        """For each part of each photo, the first partner that covers it and has not failed."""
        uncovered: dict[int, np.ndarray] = {}
        chosen = []
        for first, second in pairs.tolist():
            if first not in uncovered:
                photo = self.photos[first]
                uncovered[first] = photo.placement.points_on_ground(_PROBES * photo.shape[::-1], self.crs)
            if (first, second) in self.failed or not (len(uncovered[first]) or self.references[second]):
                continue
            covered = shapely.contains_xy(self.footprints[second], *uncovered[first].T)
            if covered.any() or self.references[second]:
                chosen.append((first, second))
                uncovered[first] = uncovered[first][~covered]
        return chosen

    def _joining(self, pairs: np.ndarray) -> list[Pair]:
        """Pairs between blocks. Photos that seem only to touch can share ground, since each lies a little off."""
        blocks = self.blocks()
        tries: Counter[int] = Counter()
        chosen = []
        for first, second in pairs[blocks[pairs[:, 0]] != blocks[pairs[:, 1]]].tolist():
            if (first, second) not in self.failed and max(tries[first], tries[second]) < _JOINS_A_ROUND:
                chosen.append((first, second))
                tries.update(index for index in (first, second) if not self.references[index])
        return chosen

    def _match(self, pairs: Iterable[Pair], jobs: int | None, progress: Progress) -> None:
        new = [pair for pair in pairs if pair not in self.links and pair[::-1] not in self.links]
        if not new:
            return
        # Along a space-filling curve, each frame is still at hand when its next pair comes.
        places = gpd.GeoSeries(self.footprints[[first for first, _ in new]]).hilbert_distance().to_numpy()
        new = [new[position] for position in np.argsort(places, kind="stable")]
        found = ordered_map(lambda pair: self.matcher.near(self.photos[pair[0]], self.photos[pair[1]]), new, jobs)
        for done, (pair, link) in enumerate(zip(new, found, strict=True), 1):
            if link is None:
                self.failed.add(pair)
            else:
                self.links[pair] = link
            progress("Aligning", done, len(new))
