"""Time the workbench on full scans of three sorties and 50,000 detections, in headless Chromium."""

import argparse
import tempfile
import time
from pathlib import Path

import geopandas as gpd
import numpy as np
import rasterio
from rasterio.transform import from_origin

from geoboost.geo import CraterSet, open_photo, write_craters
from tests.workbench.driving import chromium_page, open_page, picture, press, served, wait_until_saved

SAMPLE = Path(__file__).parents[1] / "sample_tiles" / "train" / "train-1.tif"
SCAN_PX = 11_000
PIXEL_M = 0.2
SORTIES = 3
DETECTIONS = 50_000
VERDICTS = 80
LOOK_MS = 300
FORMS = {
    "tiled": ("tif", {"compress": "deflate", "tiled": True}),
    "striped": ("tif", {"compress": "deflate"}),
    "jpeg": ("jpg", {"quality": 90}),
}
FIRST_ROW_OF_CHIPS = """() => {
  const chips = [...document.querySelectorAll("#chips img")].slice(0, 4);
  return chips.length && chips.every((chip) => chip.naturalWidth);
}"""
# Milliseconds from a key until the frame that shows the next large picture has been drawn.
NEXT_PICTURE = """async (key) => {
  const frame = () => new Promise(requestAnimationFrame);
  const [before, start] = [store.state.picture, performance.now()];
  document.body.dispatchEvent(new KeyboardEvent("keydown", {key, bubbles: true}));
  do await frame(); while (store.state.picture === before);
  await frame();
  return performance.now() - start;
}"""


def write_scan(path: Path, seed: int, layout: dict) -> Path:
    """A simulated tile repeated to the size of a scan, with fresh grain so that it compresses like one."""
    with rasterio.open(SAMPLE) as sample:
        grey = np.pad(sample.read(1), (0, SCAN_PX), "symmetric")[:SCAN_PX, :SCAN_PX] // 8 * 7
    grey += np.random.default_rng(seed).integers(0, 16, grey.shape, np.uint8)
    size = {"width": SCAN_PX, "height": SCAN_PX, "count": 1, "dtype": "uint8"}
    place = {"crs": 25832, "transform": from_origin(500_000, 5_400_000, PIXEL_M, PIXEL_M)}
    with rasterio.open(path, "w", **size, **layout, **place) as scan:
        scan.write(grey, 1)
    return path


def write_result(folder: Path, scans: list[Path]) -> Path:
    random = np.random.default_rng(0)
    footprint = open_photo(scans[0]).footprint(25832)
    x, y = random.uniform(footprint.bounds[:2], footprint.bounds[2:], (DETECTIONS, 2)).T
    craters = gpd.GeoDataFrame(geometry=gpd.points_from_xy(x, y), crs=25832).assign(
        crater_id=np.arange(DETECTIONS),
        diameter_m=random.uniform(5, 15, DETECTIONS),
        probability=random.uniform(0.4, 1, DETECTIONS),
        photo=scans[0].name,
    )
    photos = {"photo": [scan.name for scan in scans], "path": list(map(str, scans)), "status": "searched"}
    coverage = gpd.GeoDataFrame(photos, geometry=[footprint] * len(scans), crs=25832)
    write_craters(CraterSet(craters, coverage, sightings=craters), folder / "craters.gpkg")
    return folder


def time_opening(page, server, started: float, what: str, wait) -> None:
    open_page(page, server.url)
    wait(page)
    print(f"  {what}: {time.perf_counter() - started:.1f} s from the command")


def time_keys(page, keys: str) -> list[float]:
    milliseconds = []
    for key in keys:
        page.wait_for_timeout(LOOK_MS)
        milliseconds.append(page.evaluate(NEXT_PICTURE, key))
    return milliseconds


def report(what: str, milliseconds: list[float]) -> None:
    print(
        f"  {what}: median {np.median(milliseconds):.0f} ms, slowest of {len(milliseconds)} {max(milliseconds):.0f} ms"
    )


def time_switching(page, zoom_key: str) -> list[float]:
    """Through all photos at each of six scales, so that every picture is one that has not been shown before."""
    milliseconds = []
    for _ in range(6):
        press(page, zoom_key)
        picture(page)
        milliseconds += time_keys(page, "." * (SORTIES - 1))
    return milliseconds


def time_pages(page, scans: list[Path], result: Path) -> None:
    started = time.perf_counter()
    with served("label", *scans, "-o", result / "labels.gpkg") as server:
        time_opening(page, server, started, "label, whole scan", picture)
        report("label, other photos right after the start", time_keys(page, "." * (SORTIES - 1)))
        report("label, another photo", time_switching(page, "+"))
    started = time.perf_counter()
    with served("review", result) as server:
        time_opening(page, server, started, "review, first chips", lambda _: page.wait_for_function(FIRST_ROW_OF_CHIPS))
        picture(page)
        report("review, other photos right after the start", time_keys(page, "." * (SORTIES - 1)))
        report("review, next crater", time_keys(page, "c" * VERDICTS))
        wait_until_saved(page)
        press(page, "+")
        report("review, another photo", time_switching(page, "-"))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--form", choices=FORMS, default="tiled", help="how the scans are stored")
    suffix, layout = FORMS[parser.parse_args().form]
    with tempfile.TemporaryDirectory() as name, chromium_page() as page:
        scans = [write_scan(Path(name) / f"scan-{number}.{suffix}", number, layout) for number in range(SORTIES)]
        print(f"{SORTIES} scans of {SCAN_PX:,} × {SCAN_PX:,} pixels, {scans[0].stat().st_size / 1e6:.0f} MB each")
        time_pages(page, scans, write_result(Path(name), scans))


if __name__ == "__main__":
    main()
