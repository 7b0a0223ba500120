"""The sample tiles: three overlapping photos with hurried labels to train on, and two of other ground to test on."""

from pathlib import Path

import geopandas as gpd
import numpy as np
import shapely

from geoboost.geo import write_layers
from geoboost.simulator.camera import Shot, photograph
from geoboost.simulator.landscape import Landscape

_LANDSCAPE = Landscape(seed=1944)
_SHOTS = {
    "train": {
        "train-1.tif": Shot((0, 0, 600, 600), 0.6, 140, 33, border=True),
        "train-2.tif": Shot((480, 30, 1075, 625), 0.7, 215, 41, border=True),
        "train-3.tif": Shot((220, 500, 820, 1100), 0.8, 100, 27, border=True),
    },
    "test": {
        "test-1.tif": Shot((3000, 0, 3540, 540), 0.6, 175, 36, border=True),
        "test-2.tif": Shot((3330, 60, 3870, 600), 0.75, 245, 30, border=True),
    },
}
SAMPLE_FILES = ("train/labels.gpkg", *(f"{part}/{name}" for part in _SHOTS for name in (*_SHOTS[part], "truth.gpkg")))


def write_sample_tiles(folder: str | Path) -> None:
    """Write `train/` and `test/`, each with its photos and `truth.gpkg`, and the partly wrong `train/labels.gpkg`."""
    for part, shots in _SHOTS.items():
        home = Path(folder, part)
        for name, shot in shots.items():
            photograph(_LANDSCAPE, shot, home / name)
        shown = shapely.union_all([shapely.box(*shot.shown) for shot in shots.values()])
        truth = _LANDSCAPE.craters(shown.bounds)
        shown = shapely.transform(shown, lambda points: points + _LANDSCAPE.origin)
        truth = truth[truth.within(shown)]
        _write(truth, home / "truth.gpkg")
        if part == "train":
            _write(spoil_labels(truth, shown, _LANDSCAPE.seed), home / "labels.gpkg")


def spoil_labels(
    truth: gpd.GeoDataFrame, area: shapely.Geometry, seed: int, missed: float = 0.1, wrong: float = 0.12
) -> gpd.GeoDataFrame:
    """Labels as clicked in a hurry: a share `missed`, a share `wrong` added anywhere in `area`, all a little off."""
    random = np.random.default_rng(seed)
    kept = truth[random.random(len(truth)) >= missed]
    diameters_m = kept.diameter_m.to_numpy()
    places = kept.get_coordinates().to_numpy() + random.normal(0, 0.05, (len(kept), 2)) * diameters_m[:, None]
    strays = gpd.GeoSeries([area]).sample_points(round(wrong * len(truth)), rng=random).get_coordinates().to_numpy()
    diameters_m = np.append(diameters_m, random.choice(diameters_m, len(strays)))
    diameters_m *= random.lognormal(0, 0.06, len(diameters_m))
    points = gpd.points_from_xy(*np.vstack([places, strays]).T, crs=truth.crs)
    labels = gpd.GeoDataFrame({"diameter_m": diameters_m.round(2)}, geometry=points)
    return labels.sample(frac=1, random_state=random, ignore_index=True)


def _write(craters: gpd.GeoDataFrame, path: Path) -> None:
    write_layers(path, {"craters": craters}, {"simulated": True})
