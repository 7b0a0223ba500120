"""Which pairs are matched, and the position errors that follow, with ties that are known instead of found."""

from dataclasses import replace

import numpy as np
import pytest
from affine import Affine

from geoboost.geo.photos.georeferencing import Placement, lattice
from geoboost.progress import silent
from geoboost.registration.links import Link
from geoboost.registration.network import Network
from geoboost.registration.positions import find_positions
from tests.registration.patchwork import CRS, SIDE_PX, TO_GROUND, fields, photo_of


class KnownTies:
    """A matcher for a row of photos. Their true left edges lie `step_m` apart, and their names are their numbers."""

    def __init__(self, step_m, clouded=(), noise_m=0.0):
        self.step_m = step_m
        self.clouded = set(clouded)
        self.noise_m = noise_m
        self.asked = []

    def near(self, first, second):
        numbers = int(first.name), int(second.name)
        self.asked.append(numbers)
        apart_m = self.step_m * (numbers[1] - numbers[0])
        if abs(apart_m) >= SIDE_PX or self.clouded & set(numbers):
            return None
        pixels = lattice((max(apart_m, 0), 0, SIDE_PX + min(apart_m, 0), SIDE_PX), 12)
        noise_px = np.random.default_rng(numbers).normal(0, self.noise_m, pixels.shape)
        return Link(np.array([pixels, pixels - [apart_m, 0] + noise_px]), np.array([2.0, 2.0]))


@pytest.fixture(scope="module")
def linked(tmp_path_factory):
    photo = photo_of(tmp_path_factory.mktemp("network") / "a.tif", fields())

    def link(matcher, count, references=(), errors_m=None):
        photos = []
        for number in range(count):
            east_m = number * matcher.step_m + (errors_m or {}).get(number, 0)
            placement = Placement(CRS, Affine.translation(east_m, 0) @ TO_GROUND, photo.shape)
            photos.append(replace(photo.placed(placement), name=str(number)))
        network = Network(photos, np.arange(count), np.isin(np.arange(count), references), CRS, matcher)
        network.link_neighbours(np.ones(count, bool), 1, silent)
        return network

    return link


def positions_of(network):
    return find_positions(network, np.where(network.references, np.inf, 1.0), np.zeros(len(network.photos), bool))


def test_photos_of_one_spot_are_joined_by_one_link_each(linked):
    matcher = KnownTies(step_m=0)
    assert len(set(linked(matcher, 12).blocks())) == 1
    assert len(matcher.asked) == 11


def test_a_partner_under_cloud_is_passed_over_and_no_pair_is_tried_twice(linked):
    matcher = KnownTies(step_m=0, clouded=[0])
    blocks = linked(matcher, 6).blocks()
    assert set(blocks[1:]) == {blocks[1]} != {blocks[0]}
    assert len({frozenset(pair) for pair in matcher.asked}) == len(matcher.asked)


def test_references_are_one_block_and_are_not_matched_with_each_other(linked):
    matcher = KnownTies(step_m=400, clouded=[3])
    network = linked(matcher, 5, references=[0, 1])
    assert network.anchored().tolist() == [True, True, True, False, False]
    assert not {(0, 1), (1, 0)} & set(matcher.asked)


def test_photos_that_seem_apart_are_tried_since_one_may_lie_off(linked):
    network = linked(KnownTies(step_m=400), 2, errors_m={1: 250})
    assert not network.footprints[0].intersects(network.footprints[1])
    assert len(network.links) == 1


def test_a_photo_goes_to_its_reference_and_its_error_grows_away_from_the_ties(linked):
    reference, photo = positions_of(linked(KnownTies(step_m=400), 2, references=[0], errors_m={1: 30}))
    assert reference.correct is None
    assert reference.error_m == 0
    at_ties, beyond = np.array([TO_GROUND @ (630, 0)]), np.array([TO_GROUND @ (930, 0)])
    assert photo.corrected(at_ties)[0] == pytest.approx(TO_GROUND @ (600, 0), abs=0.1)
    assert photo.errors_m(at_ties)[0] < 0.5
    assert photo.errors_m(beyond)[0] == pytest.approx(9, abs=0.5)  # 3 m for each 100 m


def test_the_gaps_of_a_chain_add_up_as_squares(linked):
    positions = positions_of(linked(KnownTies(step_m=400, noise_m=1.0), 5, references=[0]))
    one_link_m = np.sqrt(-2 * np.log(1 / 3))  # two thirds of such noise lie within this distance
    expected_m = one_link_m * np.sqrt([1, 2, 3, 4])
    assert [position.error_m for position in positions[1:]] == pytest.approx(expected_m, rel=0.2)


def test_a_photo_without_links_stays_and_has_no_known_error(linked):
    *_, alone = positions_of(linked(KnownTies(step_m=400, clouded=[2]), 3, references=[0]))
    assert alone.correct is None
    assert np.isnan([alone.error_m, alone.scatter_m]).all()
