"""All that one page works on."""

import re
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import shapely
from shapely.geometry import mapping

from geoboost.errors import InputError
from geoboost.geo import reproject
from geoboost.geo.cover_classes import COLOURS, Covered
from geoboost.geo.crs import WGS84
from geoboost.geo.vectors.kinds import KINDS
from geoboost.workbench.labelling import Labelling
from geoboost.workbench.marks import Mark, Marks, Step, is_crater
from geoboost.workbench.queue import Queue
from geoboost.workbench.reviewing import Reviewing
from geoboost.workbench.sites import Sites
from geoboost.workbench.updating import Updater

MOST_MARKS = 3000
"""In one view. More would only hide the photo."""
_MOST_SITES = 500  # in one view; each is clipped and simplified for every request
_FARTHEST_M = 50_000  # typed coordinates that lie further from the photos are in another CRS
_USUAL_DIAMETER_M = 10.0  # until there are marks to take it from
_NUMBER = r"[-+]?\d+(?:[.,]\d+)?"


@dataclass(frozen=True, eq=False)
class Job:
    title: str
    marks: Marks
    sites: Sites
    updater: Updater | None = None
    report: Path | None = None

    @cached_property
    def queue(self) -> Queue | None:
        return Queue(self.marks, self.sites) if isinstance(self.marks, Reviewing) else None

    def describe(self) -> dict[str, Any]:
        """What the page needs once."""
        pictures = self.marks.pictures
        queue = [] if self.queue is None else self.queue.in_order()
        sizes_m = [mark.diameter_m for mark in self.marks.by_id.values() if is_crater(mark) and mark.diameter_m > 0]
        facts = ("name", "date", "note", "is_reference")
        photos = [
            {fact: getattr(own, fact) for fact in facts} | {"outline": _corners(own.outline)}
            for own in pictures.photos.values()
        ]
        sites = zip(self.sites.names, self.sites.grounds, strict=True)
        updater = self.updater
        return {
            "title": self.title,
            "mode": "label" if self.queue is None else "review",
            "crs": pictures.crs.name,
            "photos": photos,
            "unplaced": [scan.describe(pictures.crs) for scan in pictures.unplaced.values()],
            "kinds": {name: {"title": kind.title, "buffers": kind.buffers} for name, kind in KINDS.items()},
            "covers": {cover.label: colour for cover, colour in COLOURS.items()},
            "sites": [{"name": name, "bounds": ground.bounds} for name, ground in sites],
            "buffer_m": self.sites.buffer_m,
            "typical_diameter_m": float(np.median(sizes_m)) if sizes_m else _USUAL_DIAMETER_M,
            "queue": [mark.id for mark in queue],
            "verdicts": [mark.verdict for mark in queue],
            "history": self.marks.history,
            "update": updater and {"refusal": updater.refusal, "can_learn": updater.can_learn, "note": updater.note},
            "has_report": self.report is not None and self.report.exists(),
        }

    def view(self, photo: str, box: shapely.Polygon, pixel_m: float, with_buffers: bool) -> dict[str, Any]:
        """What lies on this part of a photo. `with_buffers` adds the marks whose buffer may reach it."""
        reach_m = self.sites.buffer_m * max(kind.buffers for kind in KINDS.values()) if with_buffers else 0
        marks = self.marks.near(box.buffer(reach_m), photo)
        count = len(marks)
        if count > MOST_MARKS:
            distances_m = shapely.distance([mark.shape for mark in marks], box.centroid)
            marks = [marks[row] for row in np.sort(distances_m.argsort()[:MOST_MARKS])]

        def drawn(shape: shapely.Geometry) -> dict[str, Any]:
            return mapping(shapely.clip_by_rect(shape, *box.buffer(5 * pixel_m).bounds).simplify(pixel_m / 2))

        sites = [
            {"shape": drawn(self.sites.grounds[row]), "buffer": drawn(self.sites.with_buffer(row))}
            for row in self.sites.near(box)[:_MOST_SITES]
        ]
        return {
            "marks": self._on_picture(photo, marks),
            "left_out": count - len(marks),
            "sites": sites,
            "cover": [
                {"cover": own.label, "shape": drawn(shape)} for own, shape in self._covers.get(photo, {}).items()
            ],
            "counts": self.marks.status(photo) if isinstance(self.marks, Labelling) else None,
        }

    def outcome(self, step: Step) -> dict[str, Any]:
        """The marks that a step has changed, as its photo shows them. The last is the one to select."""
        marks = self._on_picture(step.photo, [change.mark for change in step.changes])
        marks = [mark | {"is_gone": change.after is None} for mark, change in zip(marks, step.changes, strict=True)]
        return {"photo": step.photo, "marks": marks, "notice": step.notice, "history": self.marks.history}

    def locate(self, text: str) -> tuple[float, float]:
        """Two numbers in either order, in the job's CRS or in degrees: whichever way lies nearest to the photos."""
        numbers = [float(number.replace(",", ".")) for number in re.findall(_NUMBER, text)]
        if len(numbers) == 1 and re.fullmatch(r"\s*\d+,\d+\s*", text):  # two whole numbers, not one with decimals
            numbers = [float(number) for number in text.split(",")]
        if len(numbers) != 2:
            raise InputError("Type two numbers: east and north, or latitude and longitude in decimal degrees.")
        pictures = self.marks.pictures
        orders = np.array([numbers, numbers[::-1]])
        signs = np.array([[1, 1], [1, -1], [-1, 1], [-1, -1]] if re.search("[SW]", text.upper()) else [[1, 1]])
        degrees = (signs[:, None] * orders).reshape(-1, 2)
        places = np.vstack([orders, np.column_stack(reproject(degrees[:, 0], degrees[:, 1], WGS84, pictures.crs))])
        places = places[np.isfinite(places).all(axis=1)]
        photos = shapely.GeometryCollection([listed.outline for listed in pictures.photos.values()])
        distances_m = shapely.distance(shapely.points(places), photos)
        if distances_m.min() > _FARTHEST_M:
            raise InputError(f"That lies far from the photos. Type coordinates in {pictures.crs.name}, or in degrees.")
        x, y = places[distances_m.argmin()]
        return x, y

    @cached_property
    def _covers(self) -> dict[str, Covered]:
        return self.marks.craterset.cover_by_photo() if isinstance(self.marks, Reviewing) else {}

    def _on_picture(self, photo: str, marks: list[Mark]) -> list[dict[str, Any]]:
        shapes = self.marks.shown_on(photo, marks)
        return [self.marks.describe(mark) | _place(shape) for mark, shape in zip(marks, shapes, strict=True)]


def _place(shape: shapely.Geometry) -> dict[str, Any]:
    """A point has `x` and `y`. A polygon has `rings`, of which the first is its outline if it has only one."""
    if shape.geom_type == "Point":
        return {"x": shape.x, "y": shape.y}
    return {"rings": [ring.coords[:-1] for ring in shapely.get_rings(shapely.get_parts(shape))]}


def _corners(outline: shapely.Geometry) -> list[list[float]]:
    hull = outline.convex_hull
    return shapely.get_coordinates(hull.simplify(hull.length / 500)).round(1).tolist()
