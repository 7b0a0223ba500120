"""Time the density beside GRASS v.kernel, and the whole map of a province. All craters are simulated."""

import argparse
import shutil
import subprocess
import tempfile
import time
from pathlib import Path

import geopandas as gpd
import numpy as np
import shapely

from benchmarks.measure import GEOBOOST, run
from geoboost.geo import CraterSet, write_craters
from geoboost.risk.density import estimate_density
from geoboost.risk.grid import Grid

CORNER = np.array([480_000, 5_400_000])
CRS = "EPSG:25832"
# v.kernel's Gaussian has a standard deviation of a quarter of its radius.
RADII_M = (200, 500)


def clustered(count: int, side_m: float, rng: np.random.Generator) -> np.ndarray:
    """Nine craters in ten in clusters of about a hundred, the rest anywhere."""
    centres = rng.uniform(0, side_m, (count // 100, 2))
    xy = centres[rng.integers(len(centres), size=count)] + rng.normal(0, 150, (count, 2))
    xy[::10] = rng.uniform(0, side_m, xy[::10].shape)
    return CORNER + xy % side_m


def density_seconds(xy: np.ndarray, side_m: float, bandwidth_m: float | None) -> float:
    times = []
    for _ in range(4):
        start = time.process_time()
        estimate_density(
            xy, np.ones(len(xy)), shapely.box(*CORNER, *CORNER + side_m), Grid(10), bandwidth_m=bandwidth_m
        )
        times.append(time.process_time() - start)
    return float(np.median(times[1:]))


def v_kernel_seconds(xy: np.ndarray, side_m: float, folder: Path) -> dict[int, float]:
    """By radius, without the time that GRASS takes to start."""
    np.savetxt(folder / "points.txt", xy, "%.2f", "|")
    subprocess.run(["grass", "-c", CRS, "-e", folder / "project"], check=True, capture_output=True)
    grass = ["grass", f"{folder}/project/PERMANENT", "--exec"]
    west, south = CORNER
    east, north = CORNER + side_m
    run([*grass, "v.in.ascii", "-t", f"input={folder}/points.txt", "output=craters"])
    start_up = run([*grass, "g.region", f"w={west}", f"s={south}", f"e={east}", f"n={north}", "res=10"]).cpu_seconds
    kernel = [*grass, "v.kernel", "input=craters", "kernel=gaussian"]
    return {r: run([*kernel, f"output=r{r}", f"radius={r}"]).cpu_seconds - start_up for r in RADII_M}


def density(folder: Path) -> None:
    side_m = 20_000
    xy = clustered(20_000, side_m, np.random.default_rng(0))
    peer = v_kernel_seconds(xy, side_m, folder) if shutil.which("grass") else {}
    print("20,000 craters on 2,000 × 2,000 cells, CPU seconds on one thread")
    for radius in RADII_M:
        beside = f"v.kernel {peer[radius]:.2f}" if peer else "GRASS is not installed"
        print(f"  bandwidth {radius / 4:g} m: geoboost {density_seconds(xy, side_m, radius / 4):.3f}, {beside}")
    print(f"  bandwidth chosen from the craters: geoboost {density_seconds(xy, side_m, None):.3f}")


def write_province(path: Path) -> None:
    """A million craters under 1,500 photos that lie at random in a square of 6,000 km²."""
    rng = np.random.default_rng(0)
    side_m = 77_500
    frames = shapely.buffer(shapely.points(CORNER + rng.uniform(0, side_m, (1500, 2))), 1000, cap_style="square")
    coverage = gpd.GeoSeries(frames, crs=CRS).rotate(20).to_frame("geometry")
    xy = clustered(2_000_000, side_m, rng)
    xy = xy[shapely.contains_xy(coverage.union_all(), *xy.T)][:1_000_000]
    craters = gpd.GeoDataFrame({"diameter_m": np.full(len(xy), 9.0)}, geometry=shapely.points(xy), crs=CRS)
    write_craters(CraterSet(craters, coverage), path)
    print(f"{len(xy):,} craters on {coverage.union_all().area / 1e6:,.0f} km² of a province of 6,000 km²")


def province(folder: Path) -> None:
    write_province(folder / "craters.gpkg")
    usage = run([*GEOBOOST, "risk", folder / "craters.gpkg", "-qo", folder])
    print(f"  geoboost risk: {usage.seconds:.0f} s, {usage.cpu_seconds:.0f} s of CPU, {usage.peak_mb / 1024:.2f} GB")


if __name__ == "__main__":
    parts = {"density": density, "province": province}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=list(parts))
    only = parser.parse_args().only
    for name in [only] if only else parts:
        with tempfile.TemporaryDirectory() as scratch:
            parts[name](Path(scratch))
