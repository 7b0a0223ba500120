"""How long the whole map and report take for hard sites: a route of 100 km, a jagged plot, and many parcels."""

import tempfile
from pathlib import Path

import geopandas as gpd
import numpy as np
import shapely

from benchmarks import measure
from geoboost.geo import CraterSet, write_craters

ORIGIN = np.array([450_000, 5_400_000])


def cases(random):
    along_m = np.arange(0, 97_000, 25.0)
    route = np.column_stack([along_m, 800 * np.sin(along_m / 2200)])
    turns = np.exp(2j * np.pi * np.arange(100_000) / 100_000) * (300 + 20 * random.random(100_000))
    jagged = np.column_stack([turns.real + 5000, turns.imag])
    corners = 40 * np.indices((50, 20)).reshape(2, -1).T + ORIGIN
    return {
        "A route of 100 km": [shapely.LineString(route + ORIGIN)],
        "A jagged plot of 100,000 vertices": [shapely.Polygon(jagged + ORIGIN)],
        "The same outline, given as a line": [shapely.LineString(jagged + ORIGIN)],
        "1,000 parcels": shapely.box(*corners.T, *(corners + 40).T),
    }


def main():
    random = np.random.default_rng(0)
    raids = random.uniform((0, -1500), (97_000, 1500), (400, 2))
    craters = raids.repeat(50, axis=0) + random.normal(0, 120, (20_000, 2)) + ORIGIN
    strips = [
        shapely.box(*(ORIGIN + np.array([x, -2000])), *(ORIGIN + np.array([x + 9000, 2000])))
        for x in range(0, 97_000, 10_000)
    ]
    coverage = gpd.GeoDataFrame(geometry=strips, crs=25832)
    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(temporary)
        write_craters(
            CraterSet(gpd.GeoDataFrame(geometry=shapely.points(craters), crs=25832), coverage), folder / "all.gpkg"
        )
        for name, shapes in cases(random).items():
            gpd.GeoDataFrame(geometry=shapes, crs=25832).to_file(folder / "sites.gpkg")
            words = ["risk", folder / "all.gpkg", "-o", folder / name, "--site", folder / "sites.gpkg", "-q"]
            usage = measure.run([*measure.GEOBOOST, *words])
            print(f"| {name} | {usage.seconds:.0f} s | {usage.peak_mb:.0f} MB |", flush=True)


if __name__ == "__main__":
    main()
