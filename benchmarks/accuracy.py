"""The detector's average precision beside both peers, with 95 % intervals from resampling the test ground."""

import argparse
import runpy
import tempfile
from pathlib import Path
from unittest import mock

import geopandas as gpd
import numpy as np

import geoboost
from benchmarks import peers
from benchmarks.sets import LOWEST_PROBABILITY, SCORED_M, interval, resampled_average_precision, simulated_set

SEEDS = 3
LABELS = {"clean": "train/craters.gpkg", "sloppy": "train/sloppy.gpkg", "few": "few/craters.gpkg"}


def our_detections(labels: Path, test: Path, output: Path, **options) -> Path:
    model = geoboost.train(labels.parent, labels, **options).model
    geoboost.detect(test, model, output, min_probability=LOWEST_PROBABILITY, overwrite=True)
    return output


def average_precision(shared: Path | None, truth: Path, found: Path) -> float:
    if shared is None:  # without their coverage, so that whole photos count, as they do for the intervals
        return geoboost.evaluate(gpd.read_file(found, layer="craters"), truth, diameters=SCORED_M).average_precision
    return runpy.run_path(str(shared / "score.py"))["score"](truth, found)["ap"]


def peer_detections(arguments, peer: str, labels: Path, test: Path, output: Path) -> Path:
    if not output.exists():
        peers.run_peer(arguments, peer, labels, [(test, output)])
    return output


def measure(arguments, folder: Path, kind: str, work: Path) -> None:
    """The figure is the mean over the seeds. The intervals are those of the first."""
    labels = folder / LABELS[kind]
    test = folder / "test"
    stem = f"{folder.name}-{kind}"
    truth = test / "craters.gpkg"

    def ours(name: str, **options) -> list[Path]:
        return [our_detections(labels, test, work / f"{stem}-{name}-{s}.gpkg", seed=s, **options) for s in range(SEEDS)]

    found = {"geoboost": ours("geoboost")}
    if kind == "sloppy":
        with mock.patch("geoboost.training.shaving._SHARES", (0.0,)):
            found["geoboost, moving and sparing but not dropping"] = ours("undropped")
        found["geoboost, labels as they are"] = ours("plain", learner="adaboost")
    for peer in arguments.peers if arguments.shared else ():
        if peer == "unet" or kind == "clean":
            found[peer] = [peer_detections(arguments, peer, labels, test, work / f"{stem}-{peer}.gpkg")]
    resampled = {name: resampled_average_precision(truth, paths[0]) for name, paths in found.items()}
    for name, paths in found.items():
        lead = "" if name == "geoboost" else interval(resampled["geoboost"] - resampled[name], "+.3f")
        figures = [average_precision(arguments.shared, truth, path) for path in paths]
        figure = f"{np.mean(figures):.3f}, of {figures} ({interval(resampled[name])})"
        print(f"| {folder.name} | {kind} | {name} | {figure} | {lead} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    peers.add_arguments(parser)
    parser.add_argument("--work", type=Path, help="keep detections here; the peers' are reused, as they take minutes")
    parser.add_argument("--sets", nargs="+", default=["film", "mars", "moon"])
    arguments = parser.parse_args()
    print("| Set | Labels | Detector | Average precision | geoboost's lead |\n| --- | --- | --- | --- | --- |")
    with tempfile.TemporaryDirectory() as scratch:
        work = arguments.work or Path(scratch)
        work.mkdir(parents=True, exist_ok=True)
        if arguments.shared:
            folders = [arguments.shared / "data" / name for name in arguments.sets]
        else:
            folders = [simulated_set(Path(scratch, "simulated"))]
        for folder in folders:
            for kind, labels in LABELS.items():
                if (folder / labels).exists():
                    measure(arguments, folder, kind, work)


if __name__ == "__main__":
    main()
