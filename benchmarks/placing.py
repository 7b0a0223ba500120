"""Placing raw scans: accuracy on real frames beside SIFT, false matches, and the cost of a full scan."""

import argparse
import itertools
import json
import tempfile
import warnings
from pathlib import Path

import cv2
import numpy as np
import pandas as pd
import rasterio
import shapely
from rasterio.transform import GCPTransformer
from rasterio.windows import Window

import geoboost
from benchmarks import measure
from benchmarks.sets import SCAN_M, draw_scan
from geoboost.geo import open_photo
from geoboost.geo.host_settings import one_opencv_thread
from geoboost.geo.photos.photo import open_scan
from geoboost.registration.links import SEARCH_SIDES_PX, Matcher
from geoboost.simulator import Landscape, Shot, photograph
from geoboost.threads import ordered_map

FORMS = {"as scanned": (False, False), "mirrored": (True, False), "inverted": (False, True), "both": (True, True)}
REFERENCE = "1945-03-19.tif"


def read_grey(path):
    with rasterio.open(path) as file:
        return file.read(1)


def sift_errors_m(grey, reference, points):
    """SIFT with Lowe's ratio test and a homography by RANSAC."""
    sift = cv2.SIFT_create(20_000)
    (ours, described), (theirs, known) = (
        sift.detectAndCompute(picture, None) for picture in (grey, read_grey(reference))
    )
    good = [
        best for best, second in cv2.BFMatcher().knnMatch(described, known, 2) if best.distance < 0.8 * second.distance
    ]
    pairs = np.array([(ours[match.queryIdx].pt, theirs[match.trainIdx].pt) for match in good]) + 0.5
    matrix = cv2.findHomography(pairs[:, 0], pairs[:, 1], cv2.RANSAC, 5, maxIters=20_000)[0]
    pixels = cv2.perspectiveTransform(points[["column", "row"]].to_numpy()[None], matrix)[0]
    photo = open_photo(reference)
    return np.hypot(*(photo.placement.points_on_ground(pixels, photo.crs) - points[["x", "y"]].to_numpy()).T)


def errors_m(vrt, points):
    """At the checkpoints: as geoboost reads the file, as GDAL does by default, and what the file states there."""
    photo = open_photo(vrt)
    pixels, truth = points[["column", "row"]].to_numpy(), points[["x", "y"]].to_numpy()
    with rasterio.open(vrt) as file, GCPTransformer(file.gcps[0]) as gdal:
        by_gdal = np.column_stack(gdal.xy(pixels[:, 1], pixels[:, 0], offset="ul"))
    ours = photo.placement.points_on_ground(pixels, photo.crs)
    return np.hypot(*(ours - truth).T), np.hypot(*(by_gdal - truth).T), photo.position_errors_m(ours, photo.crs)


def accuracy(shared, folder):
    home = shared / "data" / "weinsberg"
    checkpoints = pd.read_csv(home / "checkpoints.csv")
    print("| Form | Scan | Measured | By GDAL | Stated | SIFT |\n" + "| --- " * 6 + "|")
    for form, (mirror, invert) in FORMS.items():
        (scans := folder / form).mkdir()
        greys = {
            path.stem: read_grey(path)[:, :: -1 if mirror else 1] ^ np.uint8(255 * invert)
            for path in sorted((home / "scans").iterdir())
        }
        for name, grey in greys.items():
            cv2.imwrite(str(scans / f"{name}.png"), grey)
        result = geoboost.place(scans, home / REFERENCE, scans / "placed")
        for row in result.placed:
            points = checkpoints[checkpoints["scan"] == row["scan"]]
            grey = greys[Path(row["scan"]).stem]
            points = points.assign(column=grey.shape[1] - points["column"]) if mirror else points
            ours, by_gdal, _ = map(np.median, errors_m(row["path"], points))
            sift = np.median(sift_errors_m(grey, home / REFERENCE, points))
            print(f"| {form} | {row['scan']} | {ours:.1f} | {by_gdal:.1f} | {row['position_error_m']} | {sift:.1f} |")
        print(f"| {form} | not placed: {[row['scan'] for row in result.unplaced]} |", flush=True)


def beyond(shared, folder):
    """With a quarter of the reference: the errors at the checkpoints that it does not show."""
    home = shared / "data" / "weinsberg"
    checkpoints = pd.read_csv(home / "checkpoints.csv")
    rows = []
    for left, top in itertools.product((0, 900), repeat=2):
        part = folder / f"part-{left}-{top}.tif"
        with rasterio.open(home / REFERENCE) as whole:
            window = Window(left, top, 900, 900)
            profile = whole.profile | {"width": 900, "height": 900, "transform": whole.window_transform(window)}
            with rasterio.open(part, "w", **profile) as file:
                file.write(whole.read(1, window=window), 1)
        photo = open_photo(part)
        result = geoboost.place(home / "scans" / "*.png", part, folder / part.stem)
        print(f"{part.name}: {len(result.placed)} of 4 placed")
        for row in result.placed:
            points = checkpoints[checkpoints["scan"] == row["scan"]]
            measured, _, stated = errors_m(row["path"], points)
            away_m = photo.footprint(photo.crs).distance(shapely.points(points[["x", "y"]].to_numpy()))
            rows.append(pd.DataFrame({"away_m": away_m, "measured": measured, "stated": stated}))
    table = pd.concat(rows)
    print(table.groupby(pd.cut(table["away_m"], [-1, 0, 300, 600, 2000]), observed=True).median().round(1))


def unrelated_frames(shared, folder):
    """Files by the ground that they show."""
    groups = [[folder / f"simulated-{seed}.tif"] for seed in range(8 if shared else 21)]
    for seed, (path,) in enumerate(groups):
        photograph(Landscape(seed), Shot((0, 0, *[500 + 150 * (seed % 4)] * 2), 0.8, 40 * seed, border=True), path)
    if shared:
        data = shared / "data"
        scans = data / "weinsberg" / "scans"
        groups += [[data / "weinsberg" / REFERENCE, *sorted(scans.glob("*.png"))]]
        groups += [
            [scans / "elsewhere.jpg", *sorted(data.glob("film/t*/canberra*.tif"))],
            sorted(data.glob("war/tirpitz*.tif")),
        ]
        groups += [[data / "war" / f"{name}.tif"] for name in ("quang-tri", "trento-3153", "stereo")]
    return groups


@one_opencv_thread
def unrelated(shared, folder):
    """Each pair is tried in every way that `place` and a survey have."""
    groups = unrelated_frames(shared, folder)
    pairs = [pair for two in itertools.combinations(groups, 2) for pair in itertools.product(*two)]
    pairs = [pairs[index] for index in np.random.default_rng(0).permutation(len(pairs))[:200]]
    spot = open_photo(groups[0][0])
    matcher = Matcher()

    def is_accepted(pair):
        first, second = (open_scan(path, path.name, spot) for path in pair)
        return bool(
            matcher.near(first, second)
            or any(matcher.anywhere(first, second, None, side_px, 1) for side_px in SEARCH_SIDES_PX)
        )

    accepted = []
    for done, is_in in enumerate(ordered_map(is_accepted, pairs, None), 1):
        if is_in:
            accepted.append(pairs[done - 1])
        if done % 20 == 0:
            real = sum(all("simulated" not in path.name for path in pair) for pair in pairs[:done])
            print(f"Accepted {len(accepted)} of {done} unrelated pairs; {real} were both real. {accepted}", flush=True)


def full_scan(_, folder):
    """A simulated raw scan of 11,000 × 11,000 pixels, turned, on a reference under another sun."""
    ground = Landscape(seed=1)
    draw_scan(ground, (0, 0), folder / "drawn.tif", np.random.default_rng(0))
    cv2.imwrite(str(folder / "scan.tif"), np.rot90(read_grey(folder / "drawn.tif")))
    photograph(ground, Shot((-600, 300, SCAN_M, 600 + SCAN_M), 0.8, 240, after_raid=False), folder / "reference.tif")
    words = ["place", folder / "scan.tif", "--reference", folder / "reference.tif", "-o", folder / "placed", "--json"]
    usage = min(
        (measure.run([*measure.GEOBOOST, *words, "--overwrite"]) for _ in range(2)), key=lambda usage: usage.seconds
    )
    (row,) = json.loads(usage.output)["placed"]
    print(f"A full scan: {usage.seconds:.1f} s, {usage.peak_mb:.0f} MB, position error {row['position_error_m']} m")


def main():
    parts = {part.__name__: part for part in (accuracy, beyond, unrelated, full_scan)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("shared", nargs="?", type=Path, help="the folder with data/weinsberg")
    parser.add_argument("--part", choices=parts, help="only this part")
    args = parser.parse_args()
    warnings.simplefilter("ignore", rasterio.errors.NotGeoreferencedWarning)
    for name in [args.part] if args.part else list(parts)[0 if args.shared else 2 :]:
        with tempfile.TemporaryDirectory() as folder:
            parts[name](args.shared, Path(folder))


if __name__ == "__main__":
    main()
