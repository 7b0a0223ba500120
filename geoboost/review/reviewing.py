"""The page of `geoboost review`."""

from typing import Any

from flask import Flask, abort, request

from geoboost.review.pictures import Pictures
from geoboost.review.queue import Queue
from geoboost.review.server import diameter, length, page_app, place
from geoboost.review.verdicts import VERDICTS


def reviewing_app(queue: Queue, pictures: Pictures, title: str) -> Flask:
    app = page_app("review", pictures)

    @app.get("/queue")
    def overview() -> dict[str, Any]:
        return {"title": title, "verdicts": queue.verdicts(), "typical_diameter_m": queue.typical_diameter_m()}

    @app.get("/craters/<int:start>-<int:stop>")
    def craters(start: int, stop: int) -> list[dict[str, Any]]:
        return queue.describe(start, stop)

    @app.get("/nearby")
    def nearby() -> list[dict[str, Any]]:
        return queue.nearby(*place(request.args, pictures), reach_m=length(request.args, "width_m") / 2)

    @app.put("/craters/<int:number>")
    def judge(number: int) -> dict[str, int]:
        if number >= len(queue):
            abort(404, "There is no such crater.")
        if (verdict := request.get_json().get("verdict")) not in (*VERDICTS, None):
            abort(400, f"The verdict must be one of {', '.join(VERDICTS)}.")
        queue.judge(number, verdict)
        return {}

    @app.post("/craters")
    def add() -> dict[str, int | None]:
        return {"number": queue.add(*place(request.json, pictures), diameter(request.json))}

    return app
