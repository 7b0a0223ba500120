"""A small survey with a review, as an analyst would leave it."""

import geopandas as gpd
import rasterio
import shapely
from affine import Affine

import geoboost
from geoboost.simulator import Landscape, Shot, photograph
from geoboost.simulator.camera import write_photo
from geoboost.workflow.review import reviewing_job

GROUND = Landscape(seed=7, craters_per_ha=4)
CRS = GROUND.crs
ADDED_AT = (500_200.0, 5_400_040.0)


def fly(folder, ground=GROUND, sun=150, numbers=(3001, 3002)):
    """Overlapping photos, the second of them 30 m off."""
    for index, number in enumerate(numbers):
        shot = Shot((110 * index, 0, 110 * index + 330, 330), 0.75, sun, shift_m=(24.0 * index, -18.0 * index))
        photograph(ground, shot, folder / f"{number}.tif")
    return folder


def place_again(path, shift_m, turn_deg=0):
    with rasterio.open(path) as file:
        grey, transform = file.read(1), file.transform
    write_photo(
        grey, CRS, Affine.translation(*shift_m) @ Affine.rotation(turn_deg, transform @ (220, 220)) @ transform, path
    )


def queue_of(folder):
    """The craters in the order of the workbench, and a function that gives one of them a verdict."""
    job = reviewing_job(folder / "craters.gpkg")
    return job.queue.in_order(), lambda crater, verdict: job.marks.change(crater.photo, crater.id, {"verdict": verdict})


def review(folder):
    """Eight verdicts on detections, and one added crater."""
    queue, judge = queue_of(folder)
    for crater, verdict in zip(queue, ["not_crater"] * 5 + ["crater"] * 2 + ["unsure"], strict=False):
        judge(crater, verdict)
    marks = reviewing_job(folder / "craters.gpkg").marks
    marks.add(min(marks.pictures.photos), {"kind": "crater", "shape": shapely.Point(ADDED_AT), "diameter_m": 8.0})


def detect(photos, model, folder):
    """What `run` would write as craters.gpkg, without the time for a map."""
    geoboost.detect(photos, model, folder / "craters.gpkg", overwrite=True)
    return gpd.read_file(folder / "craters.gpkg", layer="craters")


def effect(craters):
    """What the review has done, by the id of each crater."""
    judged = craters.dropna(subset="verdict")
    return {row.crater_id: (row.verdict, row.source) for row in judged.itertuples()}
