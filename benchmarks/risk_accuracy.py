"""How well the risk map points at duds, and whether its counts and chances are true."""

import argparse
import runpy
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import geopandas as gpd
import numpy as np
import pandas as pd
import rasterio
import shapely

import geoboost
from geoboost.geo import CraterSet
from geoboost.geo.cover_classes import Cover
from geoboost.risk.settings import RiskSettings

CRS = "EPSG:25832"
CORNER = np.array([500_000, 5_400_000])
SIDE_M = 3000
PLOT_M = 100
COVERAGE = shapely.box(*CORNER, *CORNER + SIDE_M)
DUD_RATE = RiskSettings.dud_rate


@dataclass(frozen=True)
class Raid:
    """`bombs` fell. `twins` are 20 further falls from the same aircraft, which tell what each place was due."""

    bombs: np.ndarray
    twins: np.ndarray


def simulate_raid(rng: np.random.Generator) -> Raid:
    """Sticks of bombs along a heading, aimed at a few targets with an error of hundreds of metres, and some strays."""
    targets = rng.uniform(0, SIDE_M, (rng.integers(1, 5), 2))
    aircraft = rng.integers(10, 120)
    aims = targets[rng.integers(len(targets), size=aircraft)] + rng.normal(0, rng.uniform(150, 500), (aircraft, 2))
    stray = rng.random(aircraft) < 0.1
    aims[stray] = rng.uniform(0, SIDE_M, (stray.sum(), 2))
    headings = rng.normal(rng.uniform(0, np.pi), 0.3, aircraft)
    loads = rng.integers(1, 17, aircraft)
    spacings_m = rng.uniform(15, 40, aircraft)
    scatter_m = rng.uniform(8, 30)
    owner = np.repeat(np.arange(aircraft), loads)
    along_m = np.concatenate([np.arange(load) - load / 2 for load in loads]) * spacings_m[owner]
    places = CORNER + aims[owner] + along_m[:, None] * np.column_stack([np.cos(headings), np.sin(headings)])[owner]
    falls = places + rng.normal(0, scatter_m, (21, *places.shape))
    return Raid(falls[0], falls[1:].reshape(-1, 2))


def catalogue(xy: np.ndarray, coverage: shapely.Geometry) -> CraterSet:
    craters = gpd.GeoDataFrame(geometry=shapely.points(xy), crs=CRS).assign(diameter_m=np.nan)
    searched = {"photo": "", "path": "", "smallest_m": np.nan, "date": None, "status": "searched"}
    return CraterSet(craters, gpd.GeoDataFrame(geometry=[coverage], crs=CRS).assign(**searched))


def trial(
    seed: int, plots: int = 300, max_chance: float = 0.1, woods: shapely.Geometry | None = None
) -> tuple[pd.DataFrame, bool]:
    """The stated and true figures of random plots after one raid, and whether a dud lay outside the chance zone."""
    rng = np.random.default_rng(seed)
    raid = simulate_raid(rng)
    bombs = raid.bombs[shapely.contains_xy(COVERAGE, *raid.bombs.T)]
    is_dud = rng.random(len(bombs)) < DUD_RATE
    corners = CORNER + rng.uniform(0, SIDE_M - PLOT_M, (plots, 2))
    sites = gpd.GeoDataFrame(geometry=shapely.box(*corners.T, *(corners + PLOT_M).T), crs=CRS)
    seen = ~is_dud & ~shapely.contains_xy(woods, *bombs.T)
    cover = None if woods is None else gpd.GeoDataFrame({"cover": ["woods"]}, geometry=[woods], crs=CRS)
    risk = geoboost.risk_map(catalogue(bombs[seen], COVERAGE), site=sites, cover=cover, max_chance=max_chance, jobs=1)

    def count(xy: np.ndarray) -> np.ndarray:
        return np.bincount(sites.sindex.query(shapely.points(xy))[1], minlength=plots)

    table = risk.sites.assign(has_dud=count(bombs[is_dud]) > 0, due=-np.expm1(-DUD_RATE * count(raid.twins) / 20))
    return table, not shapely.contains_xy(risk.chance_zone.union_all(), *bombs[is_dud].T).all()


def chances(raids: int) -> None:
    tables, escaped = zip(*map(trial, range(raids)), strict=True)
    plots = pd.concat(tables)
    print(f"{len(plots):,} plots of 1 ha on {raids} simulated raids")
    classes = pd.cut(plots["dud_chance"], [0, 0.001, 0.01, 0.03, 0.1, 0.3, 0.6, 1])
    table = plots.assign(bound_holds=plots["due"] <= plots["dud_chance_upper"]).groupby(classes, observed=True)
    columns = {"stated": ("dud_chance", "mean"), "found": ("has_dud", "mean"), "bound_holds": ("bound_holds", "mean")}
    print(table.agg(plots=("has_dud", "size"), **columns).round(4).to_string())
    print(f"All: stated {plots['dud_chance'].mean():.4f}, found {plots['has_dud'].mean():.4f}")
    print(f"A dud lay outside the chance zone (stated: below 10 %) on {np.mean(escaped):.1%} of the raids")


def hidden_craters(shared: Path) -> None:
    script = runpy.run_path(str(shared / "hidden_craters.py"))

    def ours(seen: np.ndarray, coverage: shapely.Geometry, places: np.ndarray) -> np.ndarray:
        return geoboost.risk_map(catalogue(seen, coverage), jobs=1).density.surface.at(places)

    methods: dict[str, Callable] = {"geoboost": ours, "fixed buffers": script["buffers"]}
    for pattern in ("craterA", "craterB"):
        shares = {name: script["share_to_search"](pattern, method) for name, method in methods.items()}
        print(f"{pattern}, per cent of the ground to search: {shares}")


def film_count(shared: Path) -> None:
    train, test = shared / "data/film/train", shared / "data/film/test"
    truth = gpd.read_file(test / "craters.gpkg")
    print(f"film/test holds {len(truth)} craters. The density integrates to:")
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        geoboost.train(train, train / "craters.gpkg", folder / "film.model")
        for cut in (None, 0.05, 0.5, 0.9):
            geoboost.detect(test, folder / "film.model", folder / "found.gpkg", min_probability=cut, overwrite=True)
            geoboost.risk_map(folder / "found.gpkg", folder, report=False, overwrite=True)
            with rasterio.open(folder / "density.tif") as raster, rasterio.open(folder / "cover.tif") as cover:
                mapped = raster.read(1, masked=True) * np.prod(raster.res) / 10_000
                on_open = mapped[cover.read(1) == Cover.OPEN].sum()
                places = truth.to_crs(cover.crs).get_coordinates().to_numpy()
                true_on_open = sum(value == Cover.OPEN for (value,) in cover.sample(places))
            print(
                f"  {mapped.sum():.0f} at a least probability of {cut or 'the default'}; "
                f"{on_open:.0f} on open ground, which holds {true_on_open}"
            )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("shared", nargs="?", type=Path, help="the folder of measurement data")
    parser.add_argument("--raids", type=int, default=200)
    arguments = parser.parse_args()
    chances(arguments.raids)
    if arguments.shared:
        hidden_craters(arguments.shared)
        film_count(arguments.shared)
