import numpy as np
import pytest
import shapely
from hypothesis import given, settings
from hypothesis import strategies as st

from geoboost.errors import LimitError
from geoboost.risk.bandwidth import MIXTURE, STICKS
from geoboost.risk.density import estimate_density
from geoboost.risk.grid import Grid

SQUARE = shapely.box(0, 0, 1000, 1000)


def density_of(xy, ground=SQUARE, cell_m=10, **options):
    xy = np.reshape(xy, (-1, 2)).astype(float)
    return estimate_density(xy, np.ones(len(xy)), ground, Grid(cell_m), **options)


def cells_of(density):
    """Coordinates and values of the mapped cells."""
    places, values = [], []
    for window, block in density.surface.cells():
        rows, cols = np.nonzero(~np.isnan(block))
        places.append(density.surface.grid.to_ground(np.column_stack([cols, rows]) + window.corner))
        values.append(block[rows, cols])
    return np.vstack(places), np.concatenate(values)


def gaussians(places, xy, across_m, along_m, bearing_deg=0.0):
    """Per hectare, by place and crater."""
    offsets, angle = places[:, None] - xy, np.radians(bearing_deg)
    along, across = offsets @ (np.sin(angle), np.cos(angle)), offsets @ (np.cos(angle), -np.sin(angle))
    return np.exp(-((along / along_m) ** 2 + (across / across_m) ** 2) / 2) * 1e4 / (2 * np.pi * along_m * across_m)


@pytest.mark.parametrize(("bandwidth_m", "cell_m"), [(10, 10), (25, 10), (40, 10), (60, 5), (170, 10), (80, 25)])
@pytest.mark.parametrize("count", [1, 40])
def test_density_is_the_direct_sum_with_each_kernel_scaled_to_the_coverage(scene, bandwidth_m, cell_m, count):
    xy = scene.clusters(count)
    places, values = cells_of(density_of(xy, cell_m=cell_m, bandwidth_m=bandwidth_m))
    kernels = gaussians(places, xy, bandwidth_m, bandwidth_m)
    direct = (kernels / (kernels.sum(0) * cell_m**2 / 1e4)).sum(1)
    assert np.abs(values - direct).max() < 0.005 * direct.max()


def test_chosen_mixture_is_the_direct_sum_of_its_kernels(scene):
    xy = scene.clusters(60)
    density = density_of(xy)
    places, values = cells_of(density)
    direct = 0
    for kernel, shares in zip(MIXTURE, density.shares.T, strict=True):
        kernels = gaussians(places, xy, kernel.across_m, kernel.along_m, kernel.bearing_deg)
        direct += kernels / (kernels.sum(0) / 100) @ shares
    assert np.abs(values - direct).max() < 0.005 * direct.max()


@settings(derandomize=True, max_examples=25, deadline=None)
@given(
    st.lists(st.tuples(st.floats(0, 333), st.floats(0, 47)), max_size=6),
    st.sampled_from([None, 3, 20, 75, 1000]),
    st.sampled_from([4, 10, 33]),
)
def test_cells_sum_to_the_count_even_on_the_edges_of_a_narrow_strip(xy, bandwidth_m, cell_m):
    _, values = cells_of(density_of(xy, shapely.box(0, 0, 333, 47), cell_m, bandwidth_m=bandwidth_m))
    assert values.min() >= 0
    assert values.sum() * cell_m**2 / 1e4 == pytest.approx(len(xy), rel=1e-3)


@pytest.mark.parametrize("xy", [[], [(500, 500)], [(100, 100), (900, 900)], [(500, 500)] * 3000])
def test_few_craters_or_many_on_one_spot_give_a_sound_map(xy):
    density = density_of(xy)
    _, values = cells_of(density)
    assert np.isfinite(values).all()
    assert values.sum() / 100 == pytest.approx(len(xy), rel=1e-3)
    assert ((density.bandwidths_m >= 20) & (density.bandwidths_m <= 320)).all()


@pytest.mark.parametrize("bandwidth_m", [None, 1000])
def test_craters_more_than_5_km_away_change_nothing(scene, bandwidth_m):
    rng, ground = np.random.default_rng(0), shapely.box(-7000, -7000, 7000, 7000)
    xy = np.vstack([scene.clusters(6000, side_m=14_000), rng.uniform(0, 14_000, (1500, 2))]) - 7000
    place = np.array([[133.0, -77.0]])
    near = xy[np.hypot(*(xy - place).T) <= 5000]
    with_far, without = (
        density_of(craters, ground, bandwidth_m=bandwidth_m, mapped=SQUARE.buffer(200)).surface.at(place)
        for craters in (xy, near)
    )
    assert with_far == without > 0


def test_block_seams_and_threads_do_not_show(scene):
    xy, step = scene.clusters(100), 4000
    # The first square lies across the corner of four blocks. The step is a multiple of every lattice.
    across, inside = (
        density_of(xy - 500 + shift, shapely.box(*[shift - 500] * 2, *[shift + 500] * 2), jobs=jobs)
        for shift, jobs in ((0, 2), (step, 1))
    )
    assert (len(across.surface.blocks), len(inside.surface.blocks)) == (4, 1)
    places = np.random.default_rng(0).uniform(-500, 500, (3000, 2))
    np.testing.assert_allclose(across.surface.at(places), inside.surface.at(places + step), rtol=1e-4)


def test_smoothing_follows_the_craters_of_each_place(scene):
    tight, loose = scene.clusters(150), np.random.default_rng(0).uniform(0, 1000, (60, 2)) + np.array([9000, 0])
    density = density_of(np.vstack([tight, loose]), shapely.box(0, 0, 10_000, 1000))
    assert np.median(density.bandwidths_m[:150]) < 40 < 90 < np.median(density.bandwidths_m[150:])


def test_sticks_are_smoothed_along_their_bearing():
    rng, bearing = np.random.default_rng(0), np.radians(60)
    along = np.outer(np.arange(-4, 5) * 25, [np.sin(bearing), np.cos(bearing)])
    xy = (rng.uniform(150, 850, (8, 1, 2)) + along + rng.normal(0, 6, (8, 9, 2))).reshape(-1, 2)
    assert STICKS[density_of(xy).shares.mean(0)[: len(STICKS)].argmax()].bearing_deg == 60


def test_a_crater_off_the_ground_is_reported_and_not_heaped_on_the_edge(caplog):
    _, values = cells_of(density_of([(1050, 500)], bandwidth_m=50))
    assert values.sum() / 100 == pytest.approx(0.1587, abs=0.005)  # a Gaussian's tail beyond one deviation
    assert "off the observed ground: 1" in caplog.text


@pytest.mark.parametrize(("ground", "cell_m"), [(shapely.box(0, 0, 1e6, 1e6), 10), (SQUARE, 0.5)])
def test_too_many_or_too_fine_cells_are_refused(ground, cell_m):
    with pytest.raises(LimitError, match="ells"):
        density_of([(1, 1)], ground, cell_m)
