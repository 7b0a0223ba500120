"""The local web server that both pages share."""

import logging
import math
import secrets
from typing import Any

import waitress
from flask import Flask, Response, abort, render_template, request
from werkzeug.exceptions import HTTPException, NotFound
from werkzeug.middleware.dispatcher import DispatcherMiddleware

from geoboost.errors import GeoboostError, InputError, LockedError
from geoboost.review.pictures import Pictures
from geoboost.threads import thread_count

_MAX_PICTURE_PX = 2048
_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src 'self' data:; frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


class Server:
    """Serves `app` on loopback, under an address that changes with every start.

    The address keeps out other users of the machine, and a tab left open from another result.
    """

    def __init__(self, app: Flask, port: int, jobs: int | None) -> None:
        prefix = f"/{secrets.token_urlsafe(12)}"
        site = DispatcherMiddleware(NotFound("Open the address that geoboost printed."), {prefix: app})
        logging.getLogger("waitress.queue").setLevel(logging.ERROR)  # a page of chips always queues
        try:
            # The spare thread stores a verdict while the others cut pictures.
            self._waitress: Any = waitress.create_server(
                site, host="127.0.0.1", port=port, threads=thread_count(jobs) + 1
            )
        except OSError as error:
            raise InputError(f"Port {port} cannot be used: {error.strerror}. Leave out --port.") from error
        self.url = f"http://127.0.0.1:{self._waitress.effective_port}{prefix}/"

    def run(self) -> None:
        """Answer requests until Ctrl-C."""
        try:
            self._waitress.run()
        finally:
            self._waitress.close()


def page_app(page: str, pictures: Pictures) -> Flask:
    """An app that serves the page of this name, and pictures of the ground, to that page alone."""
    app = Flask(__name__)
    app.config["TRUSTED_HOSTS"] = ["127.0.0.1", "localhost"]
    app.before_request(_refuse_other_sites)

    @app.get("/")
    def index() -> str:
        return render_template(f"{page}.html", page=page)

    @app.get("/ground.jpg")
    def ground() -> Response:
        size_px = math.ceil(min(length(request.args, "size_px"), _MAX_PICTURE_PX))
        jpeg = pictures.jpeg(*place(request.args, pictures), length(request.args, "width_m"), size_px)
        return Response(jpeg, mimetype="image/jpeg", headers={"Cache-Control": "private, max-age=3600"})

    @app.after_request
    def add_headers(response: Response) -> Response:
        response.headers.update(_HEADERS)
        return response

    app.register_error_handler(LockedError, lambda error: ({"error": str(error)}, 423))
    app.register_error_handler(GeoboostError, lambda error: ({"error": str(error)}, 409))
    app.register_error_handler(HTTPException, lambda error: ({"error": error.description}, error.code))
    return app


def photo_name(fields: Any, pictures: Pictures) -> str:
    """The photo that a request names, which must be one of this result's."""
    if fields.get("photo") not in pictures.paths:
        abort(404, "There is no such photo.")
    return fields["photo"]


def place(fields: Any, pictures: Pictures) -> tuple[str, float, float]:
    """The photo and the point that a request names."""
    return photo_name(fields, pictures), _number(fields, "x"), _number(fields, "y")


def length(fields: Any, name: str) -> float:
    """A positive number from a request."""
    if (value := _number(fields, name)) <= 0:
        abort(400, f"{name} must be above zero.")
    return value


def diameter(fields: Any) -> float:
    """The diameter that a request gives, or NaN for a bare click."""
    return math.nan if fields.get("diameter_m") is None else length(fields, "diameter_m")


def or_null(value: float) -> float | None:
    """JSON has no NaN."""
    return None if math.isnan(value) else float(value)


def _number(fields: Any, name: str) -> float:
    try:
        value = float(fields.get(name))
    except (TypeError, ValueError):
        value = math.nan
    if not math.isfinite(value):
        abort(400, f"{name} must be a number.")
    return value


def _refuse_other_sites() -> None:
    own_origin = f"http://{request.host}"
    from_own_page = request.headers.get("Sec-Fetch-Site", "none") in ("none", "same-origin")
    if not from_own_page or request.headers.get("Origin", own_origin) != own_origin:
        abort(403, "Only geoboost's own page may ask this server.")
