"""How much a model trained on a few labels gains from 200 verdicts, which are answered from the true labels."""

import argparse
import runpy
import tempfile
from pathlib import Path

import geopandas as gpd
import numpy as np

import geoboost
from geoboost.detection.matching import match
from geoboost.geo import read_craters
from geoboost.workflow.review import reviewing_job

CHIPS = 200


def answer_chips(result: Path, truth: gpd.GeoDataFrame) -> tuple[int, int]:
    """Answer the first chips of the workbench without fault, and count the confirmed and the rejected."""
    job = reviewing_job(result / "craters.gpkg")
    chips = job.queue.in_order()[:CHIPS]
    found = np.array([(chip.shape.x, chip.shape.y, chip.diameter_m) for chip in chips])
    true = np.column_stack([truth.get_coordinates(), truth["diameter_m"]])
    is_crater = [match(crater[None], true)[0] >= 0 for crater in found]
    for chip, confirmed in zip(chips, is_crater, strict=True):
        job.marks.change(chip.photo, chip.id, {"verdict": "crater" if confirmed else "not_crater"})
    return sum(is_crater), len(chips) - sum(is_crater)


def trial(shared: Path, folder: Path, seed: int, jobs: int | None) -> list[float]:
    """Average precision on test/ with the few labels, with the verdicts besides, and with all labels."""
    film = shared / "data" / "film"
    score = runpy.run_path(str(shared / "score.py"))["score"]

    def average_precision(name: str, labelled: str, **options: Path) -> float:
        model, found = folder / f"{name}.model", folder / f"{name}.gpkg"
        geoboost.train([film / labelled], film / labelled / "craters.gpkg", model, seed=seed, jobs=jobs, **options)
        geoboost.detect([film / "test"], model, found, min_probability=0.01, jobs=jobs)
        return score(film / "test" / "craters.gpkg", found)["ap"]

    few = average_precision("few", "few")
    geoboost.run([film / "train"], folder / "few.model", folder / "result", jobs=jobs)
    confirmed, rejected = answer_chips(folder / "result", read_craters(film / "train" / "craters.gpkg").craters)
    figures = [few, average_precision("reviewed", "few", reviewed=folder / "result"), average_precision("all", "train")]
    print(f"| {seed} | {confirmed} / {rejected} | {row(figures)} |", flush=True)
    return figures


def row(figures: list[float]) -> str:
    few, reviewed, full = figures
    return f"{few:.3f} | {reviewed:.3f} | {full:.3f} | {100 * (reviewed - few) / (full - few):.0f} %"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("shared", type=Path, help="the folder with data/film and score.py")
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--jobs", type=int)
    arguments = parser.parse_args()
    print(
        "| Seed | Confirmed / rejected | Few labels | With verdicts | All labels | Gap closed |\n" + "| --- " * 6 + "|"
    )
    trials = []
    for seed in range(arguments.seeds):
        with tempfile.TemporaryDirectory() as folder:
            trials.append(trial(arguments.shared, Path(folder), seed, arguments.jobs))
    print(f"| Mean | | {row(np.mean(trials, axis=0))} |")


if __name__ == "__main__":
    main()
