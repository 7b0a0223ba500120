"""What the page can ask."""

import math
from collections.abc import Callable
from functools import partial
from threading import RLock
from typing import Any

import shapely
from flask import Flask, Response, abort, request

from geoboost.errors import InputError, LockedError
from geoboost.workbench import fields
from geoboost.workbench.job import Job
from geoboost.workbench.marks import COVER, Marks, Refusal, Step
from geoboost.workbench.server import guarded_app, page_file
from geoboost.workbench.updating import Update

_MAX_PICTURE_PX = 3072  # more than most screens have; it bounds the memory of a request
_REPORT_POLICY = "default-src 'none'; img-src data:; style-src 'unsafe-inline'"


class Workbench:
    """Holds the job, and opens it again when its files have changed."""

    def __init__(self, opener: Callable[[], Job]) -> None:
        self._opener = opener
        self._is_outdated = False
        self.lock = RLock()
        self.job = opener()
        self.opening = 0
        """Counts how often the job was opened again. The marks' ids change then."""
        self.update: Update | None = None

    @property
    def is_updating(self) -> bool:
        return self.update is not None and self.update.state["running"]

    def outdate(self) -> None:
        self._is_outdated = True

    def refresh(self) -> None:
        if not self.is_updating and (self._is_outdated or self.job.marks.is_stale):
            self.job = self._opener()
            self.opening += 1
            self._is_outdated = False


def workbench_app(bench: Workbench) -> Flask:
    app = guarded_app()
    _serve_views(app, bench)
    _serve_changes(app, bench)
    _serve_result(app, bench)
    return app


def _serve_views(app: Flask, bench: Workbench) -> None:
    @app.get("/")
    def index() -> Response:
        return page_file("workbench.html")

    @app.get("/job")
    def job() -> dict[str, Any]:
        with bench.lock:
            bench.refresh()
            return bench.job.describe() | {"opening": bench.opening, "is_updating": bench.is_updating}

    @app.get("/ground.jpg")
    def ground() -> Response:
        pictures = bench.job.marks.pictures
        size_px = math.ceil(min(fields.number(request.args, "size_px", 1), _MAX_PICTURE_PX))
        wanted = fields.bounds(request.args), size_px, fields.tone(request.args)
        if scan := pictures.unplaced.get(request.args.get("scan", "")):
            jpeg = pictures.jpeg_of(scan.turned(request.args.get("turns", 0, int)), *wanted, scan.photo.crs)
        else:
            jpeg = pictures.jpeg(request.args.get("photo", ""), *wanted)
        return Response(jpeg, mimetype="image/jpeg", headers={"Cache-Control": "private, max-age=3600"})

    @app.get("/view")
    def view() -> dict[str, Any]:
        pictures = bench.job.marks.pictures
        photo = pictures[request.args.get("photo")].name
        box = shapely.box(*fields.bounds(request.args))
        pixel_m = fields.number(request.args, "width_m") / fields.number(request.args, "size_px", 1)
        pictures.prepare(photo, box)
        with bench.lock:
            return bench.job.view(photo, box, pixel_m, request.args.get("buffers") == "1")

    @app.get("/craters")
    def craters() -> list[dict[str, Any]]:
        with bench.lock:
            return bench.job.queue.describe(request.args.getlist("id", int)) if bench.job.queue else []

    @app.get("/sweep/<int:site>")
    def sweep(site: int) -> dict[str, Any]:
        with bench.lock:
            return bench.job.sites.sweep(site, bench.job.marks)

    @app.get("/place")
    def place() -> dict[str, float]:
        return dict(zip("xy", bench.job.locate(request.args.get("text", "")), strict=True))


def _serve_changes(app: Flask, bench: Workbench) -> None:
    def step(action: Callable[[Marks], Step]) -> dict[str, Any]:
        with bench.lock:
            if bench.is_updating:
                raise LockedError("The map is being updated.")
            if request.args.get("opening", type=int) != bench.opening:
                raise InputError("The marks were read again since this page was opened. Reload it.")
            try:
                return bench.job.outcome(action(bench.job.marks))
            except Refusal as refusal:
                return {"marks": [], "notice": str(refusal), "history": bench.job.marks.history}

    def photo() -> str:
        return bench.job.marks.pictures[request.args.get("photo")].name

    @app.post("/marks")
    def add() -> dict[str, Any]:
        drawn = [fields.of_mark(own) for own in request.json or ()]
        if not drawn or not all(
            {"kind", "shape"} <= set(own) and (own["kind"] == COVER) == (COVER in own) for own in drawn
        ):
            abort(400, "A new mark needs a kind and a place.")
        return step(lambda marks: marks.add(photo(), *drawn))

    @app.patch("/marks/<int:number>")
    def change(number: int) -> dict[str, Any]:
        return step(lambda marks: marks.change(photo(), number, fields.of_mark(request.json)))

    @app.delete("/marks/<int:number>")
    def remove(number: int) -> dict[str, Any]:
        return step(lambda marks: marks.remove(photo(), number))

    @app.post("/undo")
    def undo() -> dict[str, Any]:
        return step(Marks.undo)

    @app.post("/redo")
    def redo() -> dict[str, Any]:
        return step(Marks.redo)

    @app.put("/points")
    def points() -> dict[str, str]:
        pictures = bench.job.marks.pictures
        if (scan := pictures.unplaced.get(request.args.get("scan", ""))) is None:
            abort(404, "There is no such scan.")
        pixels, ground = (fields.points(request.get_json().get(side)) for side in ("pixels", "ground"))
        if len(pixels) != len(ground):
            abort(400, "Each point on the scan needs one on the ground.")
        scan.save(pixels, ground, pictures.crs)
        bench.outdate()
        return {"file": str(scan.points_file)}


def _serve_result(app: Flask, bench: Workbench) -> None:
    @app.post("/update")
    def start_update() -> dict[str, Any]:
        with bench.lock:
            if (updater := bench.job.updater) is None or updater.refusal:
                raise InputError(updater.refusal if updater else "There is no map to update.")
            if not bench.is_updating:
                bench.update = Update(partial(updater.run, bool(request.get_json().get("learn"))), bench.outdate)
        return update()

    @app.get("/update")
    def update() -> dict[str, Any]:
        return bench.update.state if bench.update else {"running": False}

    @app.get("/report.html")
    def report() -> Response:
        if bench.job.report is None or not bench.job.report.exists():
            abort(404, "There is no report yet.")
        headers = {"Content-Security-Policy": _REPORT_POLICY, "Cache-Control": "no-store"}
        return Response(bench.job.report.read_bytes(), mimetype="text/html", headers=headers)
