"""How a survey's time and memory grow: with the photos, with the detections, and for full scans. All simulated."""

import argparse
import json
import subprocess
import sys
import tempfile
import time
from dataclasses import replace
from itertools import product
from pathlib import Path

import numpy as np
import shapely
from pyproj import CRS

import geoboost
from benchmarks import measure
from benchmarks.sets import SCAN_M, draw_scan
from geoboost.detection.searched import Searched
from geoboost.geo import open_photos
from geoboost.geo.host_settings import one_opencv_thread
from geoboost.progress import silent
from geoboost.registration.alignment import Aligned, align
from geoboost.registration.links import Matcher
from geoboost.registration.positions import Position
from geoboost.simulator import Landscape, Shot, photograph
from geoboost.survey.layers import assemble
from geoboost.survey.plan import Entry, Plan

SAMPLES = Path(__file__).parents[1] / "sample_tiles"
STEP = 0.4  # of a frame: 60 % overlap


def run(photos, model, output):
    """`geoboost run` as a process of its own: its seconds, its peak megabytes, and the photos it searched."""
    usage = measure.run([*measure.GEOBOOST, "run", *photos, "--model", model, "-o", output, "--json"])
    return usage.seconds, usage.peak_mb, json.loads(usage.output)["detected"]


def report(name, seconds, megabytes, detected):
    print(f"| {name} | {seconds:.1f} s | {megabytes:.0f} MB | {detected} searched |", flush=True)
    return seconds


def draw_block(folder, name, error_m):
    """200 photos of 800 × 800 pixels in rows of five, so that the first 20 overlap as the rest do."""
    random = np.random.default_rng(0)
    size_m = 480
    for row, column in product(range(40), range(5)):
        x, y = STEP * size_m * column, STEP * size_m * row
        shot = Shot((x, y, x + size_m, y + size_m), 0.6, shift_m=tuple(error_m * random.uniform(-1, 1, 2)), border=True)
        photograph(Landscape(seed=1), shot, folder / f"{name}-{row:02}-{column}.tif")


def draw_stack(folder):
    """60 photos of one spot, each under another sun."""
    random = np.random.default_rng(0)
    for index in range(60):
        shot = Shot(
            (0, 0, 480, 480), 0.6, random.uniform(100, 260), shift_m=tuple(random.uniform(-21, 21, 2)), border=True
        )
        photograph(Landscape(seed=1), shot, folder / f"stack-{index:02}.tif")


def draw_scans(folder):
    """Four overlapping scans."""
    random = np.random.default_rng(0)
    for index, corner in enumerate(product((0, STEP * SCAN_M), repeat=2)):
        draw_scan(Landscape(seed=1), corner, folder / f"scan-{index}.tif", random, tuple(random.uniform(-21, 21, 2)))


def draw(folder):
    geoboost.train(SAMPLES / "train", SAMPLES / "train" / "labels.gpkg", folder / "craters.model", overwrite=True)
    draw_block(folder, "block", 21)
    draw_block(folder, "exact", 0)
    draw_stack(folder)
    draw_scans(folder)


def photos(folder):
    model = folder / "craters.model"
    block = sorted(folder.glob("block-*.tif"))
    with tempfile.TemporaryDirectory() as results:
        run(block[:3], model, f"{results}/warm")
        few = report("20 photos", *run(block[:20], model, f"{results}/20"))
        many = report("200 photos", *run(block, model, f"{results}/200"))
        report("200 photos again", *run(block, model, f"{results}/200"))
    print(f"200 photos take {many / few:.1f} times as long as 20.")


@one_opencv_thread
def aligning(folder):
    """The time of aligning alone, and of the whole run that includes it."""
    for name, counts in (("exact", (3, 20, 200)), ("block", (20, 200)), ("stack", (15, 60)), ("scan", (4,))):
        for count in counts:
            paths = sorted(folder.glob(f"{name}-*.tif"))[:count]
            opened = open_photos(paths)
            start = time.perf_counter()
            align(opened, [None] * count, [], opened[0].crs, Matcher(), None, silent)
            seconds = time.perf_counter() - start
            with tempfile.TemporaryDirectory() as results:
                whole = run(paths, folder / "craters.model", results)[0]
            print(
                f"| {name} | {count} | {seconds:.1f} s | {whole:.1f} s | {whole / (whole - seconds):.2f} times |",
                flush=True,
            )


def scans(folder):
    model = folder / "craters.model"
    paths = sorted(folder.glob("scan-*.tif"))
    with tempfile.TemporaryDirectory() as results:
        whole = report("4 full scans", *run(paths, model, results))
        rest = report("4 full scans again", *run(paths, model, results))
    each = (whole - rest) / len(paths)
    print(f"Searching takes {each:.2f} s a scan; by extrapolation, {10_000 * each / 3600:.1f} hours for 10,000.")


def detections_of_a_block(side):
    """Two sorties of side × side full scans. Each misses a tenth of the craters and adds as many faint detections."""
    random = np.random.default_rng(0)
    extent_m = SCAN_M * (1 + STEP * (side - 1))
    truth = Landscape(seed=1, craters_per_ha=2.5).impacts((0, 0, extent_m, extent_m))
    clarity = random.normal(3, 1.5, len(truth))
    found = []
    crs = CRS("EPSG:25832")
    for x, y, _ in product(*[STEP * SCAN_M * np.arange(side)] * 2, range(2)):
        frame = shapely.box(x, y, x + SCAN_M, y + SCAN_M).segmentize(100)
        shown = shapely.contains_xy(frame, truth[:, 0], truth[:, 1]) & (random.random(len(truth)) < 0.9)
        probability = 1 / (1 + np.exp(-random.normal(clarity[shown], 1)))
        craters = np.column_stack([random.normal(truth[shown], 0.6), probability])
        faint = random.uniform((x, y, 5, 0.01), (x + SCAN_M, y + SCAN_M, 15, 0.15), craters.shape)
        found.append(Searched(np.vstack([craters, faint]), frame, 5.0, crs))
    return found, (clarity > 0).sum()


def merging(_):
    photo = open_photos(SAMPLES / "test")[0]  # stands in for every header
    for side in (2, 16):  # the first compiles
        found, clear = detections_of_a_block(side)
        plan = Plan(
            [Entry(f"{n}.tif", Path(f"{n}.tif"), None, None, False) for n in range(len(found))], found[0].crs, None
        )
        position = Position(lambda xy: np.ones(len(xy)), 1.0, None, 1.0)
        aligned = [Aligned(replace(photo, name=entry.name), position, block=0) for entry in plan.entries]
        start = time.perf_counter()
        survey = assemble(plan, found, aligned, {"cut": 0.5}, 0.5, None)
    seconds = time.perf_counter() - start
    megabytes = measure.own_peak_mb()
    print(
        f"Merging {sum(len(photo.rows) for photo in found):,} detections of {len(found)} photos: {seconds:.1f} s, "
        f"{megabytes:.0f} MB; {len(survey.craters):,} craters of {clear:,} clear ones."
    )


def main():
    parts = {part.__name__: part for part in (draw, photos, aligning, scans, merging)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--part", choices=parts, help="only this part; `draw` makes the photos and the model")
    parser.add_argument("--folder", type=Path, help="where to keep them between parts")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as temporary:
        folder = args.folder or Path(temporary)
        folder.mkdir(exist_ok=True)
        if args.part:
            return parts[args.part](folder)
        # A process a part, so that each has its own peak memory.
        for part in parts:
            subprocess.run([sys.executable, "-m", __spec__.name, "--part", part, "--folder", folder], check=True)


if __name__ == "__main__":
    main()
