"""What it costs the detector when labels and photos come as they really do, and whether its probabilities hold."""

import argparse
import tempfile
from pathlib import Path

import geopandas as gpd
import numpy as np
import rasterio
import shapely
from affine import Affine

import geoboost
from benchmarks.sets import LOWEST_PROBABILITY, SCORED_M, footprints, simulated_set


def scored(model, photos: Path, truth, min_probability=LOWEST_PROBABILITY):
    return geoboost.evaluate(geoboost.detect(photos, model, min_probability=min_probability), truth, diameters=SCORED_M)


def altered(test: Path, target: Path, quarter_turns: int = 0, contrast: float = 1.0) -> gpd.GeoDataFrame:
    """Copies of the test photos, and their craters. The ground itself is turned, so that the sun turns with it."""
    target.mkdir()
    truth = gpd.read_file(test / "craters.gpkg")
    for path, box in zip(sorted(test.glob("*.tif")), footprints(test), strict=True):
        with rasterio.open(path) as photo:
            grey = np.rot90(photo.read(1), quarter_turns)
            profile = photo.profile
        grey = np.rint(grey.mean() + contrast * (grey - grey.mean())).astype(np.uint8)
        turned = shapely.affinity.rotate(box, 90 * quarter_turns)
        inside = truth.within(box)
        truth.loc[inside, "geometry"] = truth[inside].rotate(90 * quarter_turns, origin=box.centroid)
        transform = Affine(profile["transform"].a, 0, turned.bounds[0], 0, profile["transform"].e, turned.bounds[3])
        with rasterio.open(
            target / path.name, "w", "GTiff", *grey.shape[::-1], 1, profile["crs"], transform, "uint8"
        ) as copy:
            copy.write(grey, 1)
    return truth


def measure_costs(folder: Path, scratch: Path) -> None:
    train, test, truth = folder / "train", folder / "test", folder / "test/craters.gpkg"
    labels = gpd.read_file(train / "craters.gpkg")
    thirds = [shapely.box(w, s, w + (e - w) / 3, n) for w, s, e, n in shapely.bounds(footprints(train))]
    area = gpd.GeoDataFrame(geometry=thirds, crs=labels.crs)
    trainings = {
        "Clean labels": {"labels": labels},
        "Bare points": {"labels": labels[["geometry"]]},
        "Labels shifted by 30 m": {"labels": labels.set_geometry(labels.translate(24, -18))},
        "The western third labelled, with `--area`": {"labels": labels[labels.within(area.union_all())], "area": area},
        "The same without `--area`": {"labels": labels[labels.within(area.union_all())]},
    }
    print(f"| On {folder.name} | Average precision |\n| --- | --- |")
    models = {name: geoboost.train(train, **options).model for name, options in trainings.items()}
    for name, model in models.items():
        print(f"| {name} | {scored(model, test, truth).average_precision:.3f} |")
    changes = {"turned by 90°": (1, 1.0), "turned by 180°": (2, 1.0), "at half the contrast": (0, 0.5)}
    for name, change in changes.items():
        moved_truth = altered(test, scratch / name, *change)
        scores = scored(models["Clean labels"], scratch / name, moved_truth)
        print(f"| Test photos {name} | {scores.average_precision:.3f} |")


def measure_calibration(folders: list[Path]) -> None:
    print(
        "\n| Set | Cut | F1 there | Best F1 | Craters among detections of 0.6 to 0.8 |\n| --- | --- | --- | --- | --- |"
    )
    for folder in folders:
        model = geoboost.train(folder / "train", folder / "train/craters.gpkg").model
        at = {
            cut: scored(model, folder / "test", folder / "test/craters.gpkg", cut)
            for cut in (LOWEST_PROBABILITY, model.cut, 0.6, 0.8)
        }
        hits = round(at[0.6].precision * at[0.6].detections - at[0.8].precision * at[0.8].detections)
        count = at[0.6].detections - at[0.8].detections
        best = at[LOWEST_PROBABILITY].best_f1
        share = f"{hits} of {count} ({hits / max(count, 1):.0%})"
        print(f"| {folder.name} | {model.cut} | {at[model.cut].f1:.3f} | {best:.3f} | {share} |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("shared", type=Path, nargs="?", help="the folder with data/")
    shared = parser.parse_args().shared
    with tempfile.TemporaryDirectory() as scratch:
        if shared:
            folders = [shared / "data" / name for name in ("film", "mars", "moon")]
        else:
            folders = [simulated_set(Path(scratch, "simulated"))]
        measure_costs(folders[0], Path(scratch))
        measure_calibration(folders)


if __name__ == "__main__":
    main()
