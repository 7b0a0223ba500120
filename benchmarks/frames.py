"""How well film borders are found, and what reading a photo costs beside merely decoding it.

python -m benchmarks.frames [SHARED] [--only borders|speed|mosaic]
"""

import argparse
import tempfile
from collections.abc import Iterator
from pathlib import Path

import cv2
import geopandas as gpd
import numpy as np
import rasterio
import shapely
from affine import Affine
from rasterio.windows import Window

from benchmarks.measure import best_seconds, in_fresh_process, own_peak_mb, seconds
from benchmarks.sets import SCAN_PX
from geoboost.geo import open_photo
from geoboost.simulator import Landscape, Shot, photograph

CRS = "EPSG:25832"
ORIGIN = Affine.translation(500_000, 5_400_000)


def write(path: Path, grey: np.ndarray, transform: Affine, **options) -> Path:
    with rasterio.open(path, "w", "GTiff", *grey.shape[::-1], 1, CRS, transform, "uint8", **options) as file:
        file.write(grey, 1)
    return path


def turned(path: Path, angle_deg: float, fill: int, target: Path) -> Path:
    """The photo turned inside a collar and saved with JPEG compression, at the same place on the ground."""
    with rasterio.open(path) as file:
        grey = file.read(1)
        transform = file.transform
    corners = np.array([Affine.rotation(angle_deg) @ (x, y) for x in (0, grey.shape[1]) for y in (0, grey.shape[0])])
    turn = Affine.translation(*-corners.min(axis=0)) @ Affine.rotation(angle_deg)
    size = np.ptp(corners, axis=0).astype(int).tolist()
    grey = cv2.warpAffine(grey, np.reshape(turn[:6], (2, 3)), size, borderValue=fill)
    return write(target, grey, transform @ ~turn, compress="jpeg", tiled=True)


def frames(shared: Path | None, scratch: Path) -> Iterator[tuple[Path, shapely.Geometry]]:
    """Photos with a border, each with a rectangle known to be ground."""
    if shared:
        for path in sorted(shared.glob("data/film/t*/*.tif")):
            yield path, gpd.read_file(path.with_name("ground.gpkg")).union_all() & open_photo(path).footprint(CRS)
    else:
        for seed in range(5):
            shot = Shot((0, 0, 900, 900), 0.8, border=True)
            path = scratch / f"simulated-{seed}.tif"
            photograph(Landscape(seed), shot, path)
            yield path, shapely.box(*np.add(shot.shown, Landscape(seed).origin * 2)).buffer(-10)


def borderless(shared: Path | None, scratch: Path) -> Iterator[Path]:
    """Whole photos without a border, then random crops of them and of the frames' ground."""
    if shared:
        whole = [*shared.glob("data/[my]*/**/*.tif"), *shared.glob("data/film/few/*.tif")]
        whole.remove(shared / "data/film/few/canberra-grass.tif")  # this square holds a piece of the lettered border
    else:
        whole = [scratch / f"plain-{seed}.tif" for seed in range(10)]
        for seed, path in enumerate(whole):
            photograph(Landscape(seed), Shot((0, 0, 600, 600), 0.8), path)
    yield from whole
    random = np.random.default_rng(0)
    pictures = []
    for path, inset in [(path, 0) for path in sorted(whole)] + [(path, 190) for path, _ in frames(shared, scratch)] * 4:
        with rasterio.open(path) as file:
            pictures.append((file.read(1)[inset : -inset or None, inset : -inset or None], open_photo(path).pixel_m))
    for index in range(1000):
        grey, pixel_m = pictures[index % len(pictures)]
        height, width = random.integers(200, min(grey.shape), 2)
        top, left = random.integers(0, np.subtract(grey.shape, (height, width)))
        crop = grey[top : top + height, left : left + width]
        yield write(scratch / "crop.tif", crop, ORIGIN @ Affine.scale(pixel_m, -pixel_m))


def measure_borders(shared: Path | None, scratch: Path) -> None:
    print("| Frame | Rectangle kept | File left out | Turned in a collar: least kept | Most ground added |")
    print("| --- | --- | --- | --- | --- |")
    for path, ground in frames(shared, scratch):
        photo = open_photo(path)
        coverage = photo.view(1).coverage(CRS)
        others = [
            open_photo(turned(path, angle_deg, fill, scratch / "turned.tif")).view(1).coverage(CRS)
            for angle_deg in (3, 20, 44, -31)
            for fill in (0, 255)
        ]
        kept = [(shape & ground).area / ground.area for shape in (coverage, *others)]
        added = max((shape - coverage).area for shape in others) / coverage.area
        left_out = 1 - coverage.area / photo.footprint(CRS).area
        print(f"| {path.stem} | {kept[0]:.1%} | {left_out:.1%} | {min(kept[1:]):.1%} | {added:.1%} |")
    views = (open_photo(path).view(1) for path in borderless(shared, scratch))
    lost = np.array([1 - view.read(0, 0, *view.shape)[1].mean() for view in views])
    print(f"\nBorderless photos that lost ground: {np.count_nonzero(lost)} of {len(lost)} (at most {lost.max():.1%})\n")


def read_all(path: Path, jobs: int = 1) -> None:
    photo = open_photo(path)
    view = photo.view(1, jobs)
    view.coverage(photo.crs)
    for row in range(0, view.shape[0], 512):
        for col in range(0, view.shape[1], 2048):
            view.read(row, col, min(512, view.shape[0] - row), min(2048, view.shape[1] - col))


def decode_only(path: Path) -> None:
    with rasterio.open(path) as file:
        file.read()


def write_scan(path: Path, side_px: int, tiled: bool) -> Path:
    """Simulated ground at 0.2 m a pixel, repeated to fill the scan."""
    photograph(Landscape(1), Shot((0, 0, 256, 204.8), 0.2), path)
    with rasterio.open(path) as file:
        band = np.tile(file.read(1), side_px // file.width + 1)[:, :side_px]
    band ^= np.random.default_rng(0).integers(0, 4, band.shape, np.uint8)  # or the repeats would decode too quickly
    profile = {"compress": "deflate", "zlevel": 1, "tiled": tiled, "bigtiff": "if_safer"}
    transform = ORIGIN @ Affine.scale(0.2, -0.2)
    with rasterio.open(path, "w", "GTiff", side_px, side_px, 1, CRS, transform, "uint8", **profile) as file:
        for row in range(0, side_px, len(band)):
            file.write(band[: side_px - row], 1, window=Window(0, row, side_px, min(len(band), side_px - row)))
    return path


def measure_speed(shared: Path | None, scratch: Path) -> None:
    print("| Photo | Decoding alone | Reading, one thread | Two threads |\n| --- | --- | --- | --- |")
    groups = {"Frames, mean": [path for path, _ in frames(shared, scratch)]}
    groups["Full scan, tiled"] = [write_scan(scratch / "tiled.tif", SCAN_PX, tiled=True)]
    groups["Full scan, striped"] = [write_scan(scratch / "striped.tif", SCAN_PX, tiled=False)]
    for name, paths in groups.items():
        times = [(best_seconds(3, decode_only, p), *(best_seconds(3, read_all, p, n) for n in (1, 2))) for p in paths]
        print(f"| {name} | " + " | ".join(f"{1000 * mean:.0f} ms" for mean in np.mean(times, axis=0)) + " |")


def cost_of_reading(path: Path) -> tuple[float, float]:
    return seconds(read_all, path), own_peak_mb()


def measure_mosaic(shared: Path | None, scratch: Path) -> None:
    print("| Side | Reading, one thread | Peak memory |\n| --- | --- | --- |")
    for side_px in (SCAN_PX, round(SCAN_PX * 10**0.5)):
        path = write_scan(scratch / "mosaic.tif", side_px, tiled=True)
        reading_s, peak_mb = in_fresh_process(cost_of_reading, path)
        print(f"| {side_px:,} px | {reading_s:.2f} s | {peak_mb:.0f} MB |")


def main() -> None:
    parts = {"borders": measure_borders, "speed": measure_speed, "mosaic": measure_mosaic}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("shared", type=Path, nargs="?", help="the folder that holds data/; without it all is simulated")
    parser.add_argument("--only", choices=parts)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        for name in [arguments.only] if arguments.only else parts:
            parts[name](arguments.shared, Path(scratch))


if __name__ == "__main__":
    main()
