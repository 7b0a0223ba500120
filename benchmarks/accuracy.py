"""The detector's average precision beside the peers, with 95 % intervals from resampling the test ground."""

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


def our_detections(photos: Path, labels: Path | None, searches: list[tuple[Path, Path]], **options) -> None:
    model = geoboost.train(photos, labels, **options).model
    for test, output in searches:
        geoboost.detect(test, model, output, min_probability=LOWEST_PROBABILITY, overwrite=True, jobs=options["jobs"])


def average_precision(shared: Path | None, truth: Path, found: Path) -> float:
    if shared is None:  # without their coverage, so that whole photos count, as they do for the intervals
        return geoboost.evaluate(gpd.read_file(found, layer="craters"), truth, diameters=SCORED_M).average_precision
    return runpy.run_path(str(shared / "score.py"))["score"](truth, found)["ap"]


def detections(arguments, labels: Path, kind: str, tests: dict[str, Path], work: Path) -> dict[str, dict[str, list]]:
    """For each test set, the files of each detector. One training serves all the sets."""
    found = {test: {} for test in tests}

    def searches(name: str, run: str) -> list[tuple[Path, Path]]:
        outputs = {test: work / f"{test}-{kind}-{run}.gpkg" for test in tests}
        for test, output in outputs.items():
            found[test].setdefault(name, []).append(output)
        return [(tests[test], output) for test, output in outputs.items()]

    def ours(name: str, run: str, **options) -> None:
        for seed in range(SEEDS):
            own = searches(name, f"{run}-{seed}")
            our_detections(labels.parent, labels, own, seed=seed, jobs=arguments.jobs, **options)

    ours("geoboost", "geoboost")
    if kind == "sloppy":
        with mock.patch("geoboost.training.shaving._SHARES", (0.0,)):
            ours("geoboost, moving and sparing but not dropping", "undropped")
        ours("geoboost, labels as they are", "plain", learner="adaboost")
    for peer in arguments.peers if arguments.shared else ():
        if peer != "classic" or kind == "clean":
            own = searches(peer, peer)
            if not all(output.exists() for _, output in own):
                peers.run_peer(arguments, peer, labels, own)
    return found


def without_labels(arguments, photos: Path, work: Path) -> list[Path]:
    outputs = [work / f"{photos.name}-unlabelled-{seed}.gpkg" for seed in range(SEEDS)]
    for seed, output in enumerate(outputs):
        our_detections(photos, None, [(photos, output)], seed=seed, jobs=arguments.jobs)
    return outputs


def print_rows(shared: Path | None, title: str, truth: Path, found: dict[str, list[Path]]) -> None:
    """The figure is the mean over the seeds. The intervals are those of the first, and the lead is the first row's."""
    resampled = [resampled_average_precision(truth, paths[0]) for paths in found.values()]
    for (name, paths), own in zip(found.items(), resampled, strict=True):
        lead = "" if own is resampled[0] else interval(resampled[0] - own, "+.3f")
        figures = [average_precision(shared, truth, path) for path in paths]
        print(f"| {title} | {name} | {np.mean(figures):.3f}, of {figures} ({interval(own)}) | {lead} |", flush=True)


def measure(arguments, folder: Path, kind: str, work: Path) -> None:
    """`war` has nothing to train on, so the detectors of `film` search it too."""
    tests = {folder.name: folder / "test"}
    if (folder.name, kind) == ("film", "clean"):
        tests = {"war": folder.with_name("war")} | tests
    for name, found in detections(arguments, folder / LABELS[kind], kind, tests, work).items():
        if name == "war":
            found = {"geoboost, no labels": without_labels(arguments, tests[name], work)} | found
        print_rows(arguments.shared, f"{name} | {folder.name}, {kind}", tests[name] / "craters.gpkg", found)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    peers.add_arguments(parser)
    parser.add_argument("--work", type=Path, help="keep detections here; the peers' are reused, as they take minutes")
    parser.add_argument("--sets", nargs="+", default=["film", "mars", "moon"], help="film brings war with it")
    parser.add_argument("--labels", nargs="+", choices=LABELS, default=LABELS)
    parser.add_argument("--jobs", type=int)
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
            for kind in arguments.labels:
                if (folder / LABELS[kind]).exists():
                    measure(arguments, folder, kind, work)


if __name__ == "__main__":
    main()
