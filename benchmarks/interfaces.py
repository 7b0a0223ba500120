"""Every command, public function and GRASS tool, on a tiny and a large simulated input, cold and warm."""

import argparse
import os
import re
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

import cv2
import geopandas as gpd
import numpy as np
import rasterio
import shapely

from benchmarks import measure
from benchmarks.risk_speed import CORNER, CRS, clustered
from benchmarks.sets import SCAN_M, draw_scan
from geoboost.geo import CraterSet, write_craters
from geoboost.simulator import Landscape, Shot, photograph
from tests.grass.project import GRASS, Mapset, install_toolset

# Each is run in a folder that `draw` has filled, in this order, since later ones read what earlier ones wrote.
COMMANDS = (
    "--help",
    "demo -o demo --overwrite",
    "train photo.tif --labels labels.gpkg -o craters.model --overwrite",
    "place scan.tif --reference photo.tif -o {fresh}",
    "train photo.tif -o {fresh}.model",
    "detect photo.tif -m craters.model -o found.gpkg --overwrite",
    "risk catalogue.gpkg -o risk --overwrite",
    "run photo.tif -m craters.model -o {fresh}",
    "run photo.tif -o {fresh}",
    "run scan.tif --reference photo.tif --site plot.gpkg -m craters.model -o {fresh}",
    "evaluate catalogue.gpkg --labels catalogue.gpkg",
    "compare photo.tif --labels labels.gpkg",
    "info photo.tif",
    "label photo.tif -o {fresh}.gpkg --no-browser",
    "review found.gpkg --no-browser",
)
FUNCTIONS = (
    "demo('demo', overwrite=True)",
    "place('scan.tif', 'photo.tif', '{fresh}')",
    "train('photo.tif', 'labels.gpkg')",
    "detect('photo.tif', 'craters.model')",
    "risk_map('catalogue.gpkg')",
    "run('photo.tif', 'craters.model', '{fresh}')",
    "run('photo.tif', None, '{fresh}')",
    "evaluate('catalogue.gpkg', 'catalogue.gpkg')",
    "compare('photo.tif', 'labels.gpkg')",
    "info('photo.tif')",
    "load_model('craters.model')",
    "extract_features('photo.tif', 'labels.gpkg')",
    "RegularizedAdaBoost().fit(**numpy.load('table.npz'))",
)
TOOLS = (
    "i.geoboost.place input=scan.tif reference=photo output=placed --overwrite",
    "i.geoboost.train input=photo training_points=labels save_model=grass.model --overwrite",
    "i.geoboost.detect input=photo load_model=craters.model output=found --overwrite",
    "v.geoboost.review -n map=found",
    "g.region -a res=10; r.geoboost.risk input=found density=density zones=zones --overwrite",
)
IMPORTS = "r.in.gdal input=photo.tif output=photo; v.in.ogr input=labels.gpkg output=labels; g.region raster=photo"
CALL = "import time, numpy; from geoboost import {}; t = time.perf_counter(); {}; print(time.perf_counter() - t)"
OF_ONE_SIZE = ("--help", "demo", "load_model")
PAGES = ("label", "review", "v.geoboost.review")
WITHOUT_COMMAND = ("load_model", "extract_features", "RegularizedAdaBoost")
SIZES = {"tiny": (100, 200), "large": (100_000, 20_000)}
"""The craters of the catalogue, and the rows of the table."""


@dataclass(frozen=True)
class Interface:
    kind: str
    line: str

    @property
    def name(self) -> str:
        return re.split(r"[ (]", self.line.split("; ")[-1])[0]

    @property
    def title(self) -> str:
        title = {"command": "geoboost {}", "function": "geoboost.{}()", "tool": "{}"}[self.kind].format(self.name)
        if self.name == "run" and "--reference" in self.line:
            return f"{title}, raw scan and site"
        if self.name == "train" and "labels" not in self.line:
            return f"{title}, no labels"
        return f"{title}, no model" if self.name == "run" and "craters.model" not in self.line else title

    @property
    def repeats_kernels(self) -> bool:
        """Whether a cold run would only compile what other rows do."""
        if self.kind == "command":
            return self.name in ("train", "run", "compare")
        return self.name not in WITHOUT_COMMAND

    def run(self, folder: Path, environment: dict[str, str], cache: Path) -> measure.Usage:
        line = self.line.format(fresh=Path(tempfile.mkdtemp(dir=folder)) / "new")
        where = {"cwd": folder, "env": environment | {"NUMBA_CACHE_DIR": str(cache)}}
        if self.kind == "function":
            usage = measure.run([sys.executable, "-c", CALL.format(self.name, line)], **where)
            return usage._replace(seconds=float(usage.output))
        command = ["sh", "-ec", line] if self.kind == "tool" else [*measure.GEOBOOST, *line.split()]
        return measure.run(command, "http://" if self.name in PAGES else "", **where)


def draw(folder: Path, size: str) -> None:
    """A photo with its labels and a plot, the same as a raw scan, a catalogue of craters, and a table to classify."""
    craters, rows = SIZES[size]
    ground = Landscape(seed=77)
    random = np.random.default_rng(0)
    if size == "tiny":
        labels = photograph(ground, Shot((0, 0, 400, 400), 0.8), folder / "photo.tif")
    else:
        labels = draw_scan(ground, (0, 0), folder / "photo.tif", random)
        labels = labels.cx[: ground.origin[0] + SCAN_M / 2, : ground.origin[1] + SCAN_M / 2]
    labels.to_file(folder / "labels.gpkg")
    plot = shapely.box(*np.add(ground.origin, 150), *np.add(ground.origin, 250))
    gpd.GeoDataFrame(geometry=[plot], crs=labels.crs).to_file(folder / "plot.gpkg")
    with rasterio.open(folder / "photo.tif") as photo:
        cv2.imwrite(str(folder / "scan.tif"), np.rot90(photo.read(1)))
    side_m = 100 * craters**0.5
    points = shapely.points(clustered(craters, side_m, random))
    catalogue = gpd.GeoDataFrame({"diameter_m": np.full(craters, 9.0)}, geometry=points, crs=CRS)
    coverage = gpd.GeoDataFrame(geometry=[shapely.box(*CORNER, *CORNER + side_m)], crs=CRS)
    write_craters(CraterSet(catalogue, coverage), folder / "catalogue.gpkg")
    X = random.normal(size=(rows, 20))
    np.savez(folder / "table.npz", X=X, y=((X[:, :5] ** 2).sum(axis=1) > 4.35) ^ (random.random(rows) < 0.1))


def grass_session(folder: Path, toolset: dict[str, str]) -> dict[str, str]:
    mapset = Mapset.create(folder / "project", CRS, toolset)
    mapset.run(IMPORTS)
    return mapset.environment


def row(interface: Interface, scratch: Path, environments: dict[str, dict[str, str]], every_cell: bool) -> str:
    cells = []
    peak_mb = 0.0
    cache = scratch / "cache"
    for size in SIZES:
        if size == "large" and interface.name in OF_ONE_SIZE:
            cells += ["", ""]
            continue
        place = (scratch / size, environments[size])
        cold = ""
        if every_cell or (size == "tiny" and not interface.repeats_kernels):
            # The demo comes first, and compiles for all the warm runs.
            empty = cache if interface.title == "geoboost demo" else Path(tempfile.mkdtemp(dir=scratch))
            cold = f"{interface.run(*place, empty).seconds:.2f}"
        warm = interface.run(*place, cache)
        cells = [*cells, cold, f"{warm.seconds:.2f}"]
        peak_mb = max(peak_mb, warm.peak_mb)
    return " | ".join([f"| `{interface.title}`", *cells, f"{peak_mb:.0f} |"])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--every-cell", action="store_true", help="also the cold runs that repeat other rows")
    every_cell = parser.parse_args().every_cell
    lines = {"command": COMMANDS, "function": FUNCTIONS, "tool": TOOLS if GRASS else ()}
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        for size in SIZES:
            (scratch / size).mkdir()
            draw(scratch / size, size)
        print("| Interface | Tiny, cold (s) | Tiny, warm (s) | Large, cold (s) | Large, warm (s) | Peak (MB) |")
        print("| --- | ---: | ---: | ---: | ---: | ---: |")
        for kind, own in lines.items():
            toolset = install_toolset(scratch) if kind == "tool" and own else None
            environments = {s: grass_session(scratch / s, toolset) if toolset else dict(os.environ) for s in SIZES}
            for line in own:
                print(row(Interface(kind, line), scratch, environments, every_cell), flush=True)


if __name__ == "__main__":
    main()
