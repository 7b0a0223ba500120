"""Time the review page on 50,000 detections and the labelling page on a full scan, in headless Chromium."""

import argparse
import tempfile
import time
from pathlib import Path

import geopandas as gpd
import numpy as np
import rasterio
from rasterio.transform import from_origin
from tests.review.driving import chromium_page, picture, served, wait_until_saved

from geoboost.geo import CraterSet, open_photo, write_craters

SAMPLE = Path(__file__).parents[1] / "sample_tiles" / "train" / "train-1.tif"
SCAN_PX = 11_000
PIXEL_M = 0.2
DETECTIONS = 50_000
VERDICTS = 80
FIRST_ROW_OF_CHIPS = """() => {
  const chips = [...document.querySelectorAll("#chips img")].slice(0, 6);
  return chips.length && chips.every((chip) => chip.naturalWidth);
}"""
# Milliseconds from a key until the frame that shows the next crater's large picture has been drawn.
NEXT_CRATER = """async () => {
  const frame = () => new Promise(requestAnimationFrame);
  const image = () => document.querySelector("#viewer img");
  const [before, start] = [image(), performance.now()];
  dispatchEvent(new KeyboardEvent("keydown", {key: "c"}));
  do await frame(); while (image() === before || !image()?.naturalWidth);
  await frame();
  return performance.now() - start;
}"""


def write_scan(path: Path, side_px: int, tiled: bool) -> Path:
    """A simulated tile repeated to the size of a scan, with fresh grain so that it compresses like one."""
    with rasterio.open(SAMPLE) as sample:
        grey = np.pad(sample.read(1), (0, side_px), "symmetric")[:side_px, :side_px] // 8 * 7
    grey += np.random.default_rng(0).integers(0, 16, grey.shape, np.uint8)
    layout = {"width": side_px, "height": side_px, "count": 1, "dtype": "uint8", "compress": "deflate", "tiled": tiled}
    place = {"crs": 25832, "transform": from_origin(500_000, 5_400_000, PIXEL_M, PIXEL_M)}
    with rasterio.open(path, "w", **layout, **place) as scan:
        scan.write(grey, 1)
    return path


def write_result(folder: Path, scan: Path) -> Path:
    random = np.random.default_rng(0)
    footprint = open_photo(scan).footprint(25832)
    x, y = random.uniform(footprint.bounds[:2], footprint.bounds[2:], (DETECTIONS, 2)).T
    craters = gpd.GeoDataFrame(geometry=gpd.points_from_xy(x, y), crs=25832).assign(
        crater_id=np.arange(DETECTIONS),
        diameter_m=random.uniform(5, 15, DETECTIONS),
        probability=random.uniform(0.4, 1, DETECTIONS),
        photo=scan.name,
    )
    photos = {"photo": [scan.name], "path": str(scan), "status": "searched"}
    coverage = gpd.GeoDataFrame(photos, geometry=[footprint], crs=25832)
    write_craters(CraterSet(craters, coverage, sightings=craters), folder / "craters.gpkg")
    return folder


def time_opening(page, server, started: float, what: str, wait) -> None:
    listening = time.perf_counter()
    page.goto(server.url)
    wait(page)
    now = time.perf_counter()
    print(f"  {what}: {now - listening:.2f} s from opening the page, {now - started:.2f} s from the command")


def time_pages(page, scan: Path, result: Path) -> None:
    started = time.perf_counter()
    with served("label", scan, "-o", result / "labels.gpkg") as server:
        time_opening(page, server, started, "whole scan", picture)
    started = time.perf_counter()
    with served("review", result) as server:
        time_opening(page, server, started, "first chips", lambda page: page.wait_for_function(FIRST_ROW_OF_CHIPS))
        milliseconds = []
        for _ in range(VERDICTS):
            page.wait_for_timeout(300)
            milliseconds.append(page.evaluate(NEXT_CRATER))
        wait_until_saved(page)
    print(f"  next crater: median {np.median(milliseconds):.0f} ms, slowest of {VERDICTS} {max(milliseconds):.0f} ms")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--striped", action="store_true", help="store the scan in strips instead of tiles")
    tiled = not parser.parse_args().striped
    with tempfile.TemporaryDirectory() as name, chromium_page() as page:
        scan = write_scan(Path(name) / "scan.tif", SCAN_PX, tiled)
        print(f"{SCAN_PX:,} × {SCAN_PX:,} pixels, {scan.stat().st_size / 1e6:.0f} MB, {DETECTIONS:,} detections")
        time_pages(page, scan, write_result(Path(name), scan))


if __name__ == "__main__":
    main()
