"""Does a survey of shifted, overlapping photos give what one seamless photo of the same ground gives?"""

import argparse
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from itertools import product
from pathlib import Path

import geopandas as gpd
import numpy as np
import rasterio
from rasterio import Affine
from rasterio.enums import Resampling
from rasterio.windows import Window

import geoboost
from geoboost.detection.matching import match
from geoboost.simulator import Landscape, Shot, photograph

SAMPLES = Path(__file__).parents[1] / "sample_tiles"
LARGEST_SHIFT_M = 30
STEP = 0.4  # of a frame: 60 % overlap
DAYS = ("1945-03-20", "1945-04-11")


@dataclass(frozen=True)
class Scene:
    """`take(path, part, sortie, shift_m)` writes a photo of `part`: west, south, east and north from 0 to 1."""

    name: str
    model: object
    truth: gpd.GeoDataFrame
    take: Callable


def simulated(seed, model):
    ground = Landscape(seed)
    size_m = 1500

    def take(path, part, sortie, shift_m):
        pixel_m, azimuth_deg, elevation_deg = [(0.6, 150, 35), (0.75, 235, 28)][sortie]
        shot = Shot(tuple(size_m * part), pixel_m, azimuth_deg, elevation_deg, tuple(shift_m))
        photograph(ground, shot, path)

    return Scene(f"simulated {seed}", model, ground.craters((0, 0, size_m, size_m)), take)


def mars(shared):
    folder = shared / "data" / "mars"
    model = geoboost.train(folder / "train", folder / "train" / "craters.gpkg").model
    return Scene(
        "mars", model, gpd.read_file(folder / "test" / "craters.gpkg"), partial(cut, folder / "test/nanedi.tif")
    )


def cut(source, path, part, sortie, shift_m):
    """The second sortie is the same picture a fifth coarser, with another gamma and fresh grain."""
    with rasterio.open(source) as whole:
        left, top, right, bottom = np.round(
            [part[0], 1 - part[3], part[2], 1 - part[1]] * np.tile(whole.shape[::-1], 2)
        )
        window = Window(left, top, right - left, bottom - top)
        shape = round(window.height / 1.2**sortie), round(window.width / 1.2**sortie)
        grey = whole.read(1, window=window, out_shape=shape, resampling=Resampling.cubic).astype(np.float32)
        scale = Affine.scale(window.width / shape[1], window.height / shape[0])
        place = {"crs": whole.crs, "transform": Affine.translation(*shift_m) @ whole.window_transform(window) @ scale}
    if sortie:
        grey = (grey / grey.mean()) ** 0.8
        grey += np.random.default_rng(np.abs(1000 * shift_m).astype(int)).normal(0, 0.05 * grey.std(), shape)
    with rasterio.open(path, "w", "GTiff", shape[1], shape[0], 1, dtype="float32", **place) as file:
        file.write(grey, 1)


def fly(scene, folder, shots, random):
    """Detect on photos of these parts and sorties. Returns the survey and its photos' mean shift."""
    folder.mkdir()
    angle = random.uniform(0, 2 * np.pi, len(shots))
    length_m = LARGEST_SHIFT_M * np.sqrt(random.random(len(shots)))
    shifts_m = np.column_stack([np.cos(angle), np.sin(angle)]) * length_m[:, None] * (len(shots) > 1)
    for index, ((part, sortie), shift_m) in enumerate(zip(shots, shifts_m, strict=True)):
        scene.take(folder / f"{index:02}.tif", np.array(part, float), sortie, shift_m)
    dates = {f"{index:02}": DAYS[sortie] for index, (_, sortie) in enumerate(shots)}
    return geoboost.detect(folder, scene.model, dates=dates), shifts_m.mean(axis=0)


def hits(craters, truth, offset_m):
    """Whether each crater is a true one. No method can know the shift that all photos share, so it is taken off."""
    found, true = (np.column_stack([frame.get_coordinates(), frame["diameter_m"]]) for frame in (craters, truth))
    return match(found - [*offset_m, 0], true) >= 0


def density(survey, folder):
    geoboost.risk_map(survey, folder, report=False)
    with rasterio.open(folder / "density.tif") as raster:
        return raster.read(1, masked=True).mean()


def measure(scene, folder, seed):
    random = np.random.default_rng(seed)
    whole = (0, 0, 1, 1)
    frame = 1 / (1 + 2 * STEP)
    corners = product(STEP * frame * np.arange(3), repeat=2)
    frames = [((x, y, x + frame, y + frame), sortie) for (x, y), sortie in product(corners, (0, 1))]
    ones = [fly(scene, folder / f"one-{sortie}", [(whole, sortie)], random) for sortie in (0, 1)]
    merged = fly(scene, folder / "survey", frames, random)
    six, _ = fly(scene, folder / "six", [(whole, index % 2) for index in range(6)], random)
    densities = [density(survey, folder / f"map-{index}") for index, survey in enumerate([ones[0][0], ones[1][0], six])]
    first_count = len(ones[0][0].craters)
    first_density = densities[0]
    for name, (survey, offset_m) in zip(("seamless 1", "seamless 2", "survey"), (*ones, merged), strict=True):
        craters = survey.craters
        true = hits(craters, scene.truth, offset_m)
        print(
            f"| {scene.name} ({len(scene.truth)}) | {name} | {len(craters)} | {len(craters) / first_count - 1:+.1%} "
            f"| {true.sum()} | {2 * true.sum() / (len(craters) + len(scene.truth)):.3f} "
            f"| {craters['probability'].mean():.2f} | {true.mean():.2f} "
            f"| {densities.pop(0) / first_density - 1:+.1%} |",
            flush=True,
        )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("shared", nargs="?", type=Path, help="the folder with data/mars")
    parser.add_argument("--seeds", type=int, default=5, help="the number of simulated scenes")
    args = parser.parse_args()
    model = geoboost.train(SAMPLES / "train", SAMPLES / "train" / "labels.gpkg").model
    scenes = [simulated(seed, model) for seed in range(1, args.seeds + 1)] + (
        [mars(args.shared)] if args.shared else []
    )
    print("| Scene (craters) | Photos | Count | To seamless 1 | True | F1 | Mean p | Precision | Density |")
    print("| --- " * 9 + "|")
    for seed, scene in enumerate(scenes):
        with tempfile.TemporaryDirectory() as folder:
            measure(scene, Path(folder), seed)


if __name__ == "__main__":
    main()
