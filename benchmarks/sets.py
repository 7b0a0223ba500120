"""The crater sets that the detector's benchmarks use, and how detections on them are scored."""

from pathlib import Path

import cv2
import geopandas as gpd
import numpy as np
import pandas as pd
import rasterio
import shapely

from geoboost.detection.matching import match
from geoboost.simulator import Landscape, Shot, photograph, spoil_labels

SCAN_M = 2200
SCAN_PX = 11_000
SCORED_M = (5, 40)
LOWEST_PROBABILITY = 0.02
_BLOCK_M = 150
_RESAMPLES = 2000


def simulated_set(folder: Path) -> Path:
    """`train/` and `test/` laid out as the measurement sets are, for when those are not at hand."""
    for part, seeds in (("train", (11, 12, 13)), ("test", (14, 15))):
        (folder / part).mkdir(parents=True, exist_ok=True)
        craters = []
        for seed in seeds:
            ground = Landscape(seed, craters_per_ha=1.5, origin=(500_000 + 5000 * seed, 5_400_000))
            shot = Shot((0, 0, 900, 900), 0.8, sun_azimuth_deg=67 * seed, border=True)
            craters.append(photograph(ground, shot, folder / part / f"{seed}.tif"))
        pd.concat(craters, ignore_index=True).to_file(folder / part / "craters.gpkg", layer="craters")
        if part == "train":
            sloppy = [spoil_labels(own, own.union_all().envelope, 0, missed=0.25, wrong=0.15) for own in craters]
            pd.concat(sloppy, ignore_index=True).to_file(folder / part / "sloppy.gpkg", layer="craters")
    return folder


def draw_scan(ground: Landscape, corner, path: Path, random: np.random.Generator, shift_m=(0, 0)) -> gpd.GeoDataFrame:
    """Write a full scan, drawn at 0.8 m and enlarged to 0.2 m with fresh grain, and return its craters."""
    craters = photograph(ground, Shot((*corner, *np.add(corner, SCAN_M)), 0.8, shift_m=shift_m, border=True), path)
    with rasterio.open(path) as small:
        grey = cv2.resize(small.read(1), (SCAN_PX, SCAN_PX))
        profile = small.profile
    profile |= {"width": SCAN_PX, "height": SCAN_PX, "transform": profile["transform"] @ rasterio.Affine.scale(0.25)}
    with rasterio.open(path, "w", **profile) as scan:
        scan.write(cv2.add(grey, random.integers(0, 12, grey.shape, np.uint8)), 1)
    return craters


def footprints(folder: Path) -> list[shapely.Polygon]:
    boxes = []
    for path in sorted(folder.glob("*.tif")):
        with rasterio.open(path) as photo:
            boxes.append(shapely.box(*photo.bounds))
    return boxes


def resampled_average_precision(truth_path: Path, found_path: Path) -> np.ndarray:
    """Average precision on resamples of the test ground in blocks. The resamples are the same for every detector."""
    truth = gpd.read_file(truth_path, layer="craters")
    found = gpd.read_file(found_path, layer="craters").to_crs(truth.crs).sort_values("probability", ascending=False)
    found = found[found.diameter_m.between(*SCORED_M)]
    craters, detections = (np.column_stack([frame.get_coordinates(), frame.diameter_m]) for frame in (truth, found))
    claims = match(detections, craters)
    scored = (truth.diameter_m.between(*SCORED_M) & truth.get("sure", True)).to_numpy()
    counts = (claims < 0) | scored[claims]
    places = np.where(claims[:, None] >= 0, craters[claims], detections)[counts]  # a hit goes with its crater
    hits = claims[counts] >= 0
    random = np.random.default_rng(0)
    blocks = 10_007
    figures = []
    of_detection, of_crater = (
        (points[:, :2] // _BLOCK_M).astype(int) @ [101, 1] % blocks for points in (places, craters)
    )
    for _ in range(_RESAMPLES):
        times = random.poisson(1, blocks)
        weights = times[of_detection]
        precision = (weights * hits).cumsum() / np.maximum(weights.cumsum(), 1)
        figures.append((precision * weights * hits).sum() / times[of_crater][scored].sum())
    return np.array(figures)


def interval(values: np.ndarray, style: str = ".3f") -> str:
    low, high = np.quantile(values, [0.025, 0.975])
    return f"{low:{style}} to {high:{style}}"
