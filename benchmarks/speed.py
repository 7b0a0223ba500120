"""The detector's speed beside the peers at equal threads, and on full scans."""

import argparse
import tempfile
from pathlib import Path

import geopandas as gpd
import numpy as np
import rasterio

import geoboost
from benchmarks import peers
from benchmarks.frames import decode_only, write_scan
from benchmarks.measure import best_seconds, in_fresh_process, own_peak_mb, seconds
from benchmarks.sets import LOWEST_PROBABILITY, SCAN_PX, interval, simulated_set

_SEARCHES = {"geoboost": 9, "unet": 9, "resnet": 3, "classic": 1}


def megapixels(folder: Path) -> float:
    total = 0
    for path in folder.glob("*.tif"):
        with rasterio.open(path) as photo:
            total += photo.width * photo.height
    return total / 1e6


def resampled_median(values) -> np.ndarray:
    return np.median(np.random.default_rng(len(values)).choice(values, (2000, len(values))), axis=1)


def our_rates(photos: Path, model: Path, threads: int) -> np.ndarray:
    outputs = [model.with_name(f"{model.name}-{number}.gpkg") for number in range(1 + _SEARCHES["geoboost"])]
    options = {"min_probability": LOWEST_PROBABILITY, "jobs": threads, "overwrite": True}
    times_s = [seconds(geoboost.detect, photos, model, output, **options) for output in outputs]
    return megapixels(photos) / np.array(times_s[1:])


def measure_beside_peers(arguments, folder: Path, scratch: Path) -> None:
    """Files in, a new GeoPackage out, in a warm process: each detector's first search is not counted."""
    labels = folder / "train/craters.gpkg"
    test = folder / "test"
    threads = arguments.threads
    figures = {}
    for peer in arguments.peers if arguments.shared else ():
        searches = [(test, scratch / f"{peer}-{number}.gpkg") for number in range(1 + _SEARCHES[peer])]
        training_s, rates = peers.run_peer(arguments, peer, labels, searches, threads)
        figures[peer] = training_s, rates[1:]
    peer_rates = {peer: resampled_median(rates)[::-1] for peer, (_, rates) in figures.items()}
    # The peers learn only the sizes of the labels. By default geoboost seeks more.
    sizes_m = tuple(gpd.read_file(labels)["diameter_m"].agg(["min", "max"]).round())
    ours = {"geoboost": ("model", None), "geoboost, {:g} to {:g} m".format(*sizes_m): ("narrow", sizes_m)}
    for name, (file, diameters) in ours.items():
        training_s = seconds(geoboost.train, labels.parent, labels, scratch / file, diameters=diameters, jobs=threads)
        figures[name] = training_s, our_rates(test, scratch / file, threads)
    print(f"| On {folder.name}, {threads} thread(s) | Training | Detection | Times the rate of |")
    print("| --- | --- | --- | --- |")
    for name, (training_s, rates) in figures.items():
        ratios = {peer: resampled_median(rates) / theirs for peer, theirs in peer_rates.items() if name in ours}
        leads = "; ".join(f"{peer}: {np.median(own):.1f} ({interval(own, '.1f')})" for peer, own in ratios.items())
        print(f"| {name} | {training_s:.1f} s | {np.median(rates):.2f} Mpx/s | {leads} |")
    again = np.median(our_rates(test, scratch / "model", threads))
    print(f"\nOver an earlier result, whose ids it keeps, geoboost reaches {again:.2f} Mpx/s.", flush=True)


def search_scan(scan: Path, model: Path, repeats: int) -> tuple[float, float, float, float]:
    """Seconds to decode it, to search it on one thread and on two, and this process's peak megabytes."""
    times = [[seconds(geoboost.detect, scan, model, jobs=jobs) for jobs in (1, 2)] for _ in range(repeats)]
    peak_mb = own_peak_mb()
    return best_seconds(repeats, decode_only, scan), *np.min(times, axis=0), peak_mb


def measure_scans(model: Path, scratch: Path) -> None:
    print("\n| Simulated, 0.2 m a pixel | Decoding alone | Detection | On two threads | Peak memory |")
    print("| --- | --- | --- | --- | --- |")
    for side_px, repeats in ((SCAN_PX, 5), (round(SCAN_PX * 10**0.5), 1)):
        scan = write_scan(scratch / "scan.tif", side_px, tiled=True)
        decode_s, one_s, two_s, peak_mb = in_fresh_process(search_scan, scan, model, repeats)
        print(
            f"| {side_px:,} × {side_px:,} | {decode_s:.2f} s | {one_s:.2f} s ({one_s / decode_s:.1f} times that) "
            f"| {two_s:.2f} s ({one_s / two_s:.2f} times as fast) | {peak_mb:.0f} MB |",
            flush=True,
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    peers.add_arguments(parser, default=["unet"])
    parser.add_argument("--threads", type=int, default=1, help="for every detector alike")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        folder = arguments.shared / "data/film" if arguments.shared else simulated_set(scratch / "simulated")
        geoboost.demo(scratch / "warm-up")
        measure_beside_peers(arguments, folder, scratch)
        measure_scans(scratch / "model", scratch)


if __name__ == "__main__":
    main()
