"""The local web server, which answers only geoboost's own page."""

import logging
import secrets
from pathlib import Path
from typing import Any

import waitress
from flask import Flask, Response, abort, request, send_from_directory
from werkzeug.exceptions import HTTPException, NotFound
from werkzeug.middleware.dispatcher import DispatcherMiddleware

from geoboost.errors import GeoboostError, InputError, LockedError
from geoboost.threads import thread_count

_STATIC = Path(__file__).with_name("static")
# Python would ask the Windows registry, which may say text/plain. A browser runs no module of that type.
_MEDIA_TYPES = {".html": "text/html", ".js": "text/javascript", ".css": "text/css"}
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
            # The spare threads store a verdict and list marks while the others cut pictures.
            self._waitress: Any = waitress.create_server(
                site, host="127.0.0.1", port=port, threads=thread_count(jobs) + 4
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


def guarded_app() -> Flask:
    """An app that serves the page's files, refuses other sites, and gives errors as JSON."""
    app = Flask(__name__, static_folder=None)
    app.config["TRUSTED_HOSTS"] = ["127.0.0.1", "localhost"]
    app.json.sort_keys = False  # type: ignore[attr-defined]
    app.before_request(_refuse_other_sites)

    app.get("/static/<path:name>")(page_file)

    @app.after_request
    def add_headers(response: Response) -> Response:
        for name, value in _HEADERS.items():
            response.headers.setdefault(name, value)
        return response

    app.register_error_handler(LockedError, lambda error: ({"error": str(error)}, 423))
    app.register_error_handler(GeoboostError, lambda error: ({"error": str(error)}, 409))
    app.register_error_handler(HTTPException, lambda error: ({"error": error.description}, error.code))
    return app


def page_file(name: str) -> Response:
    return send_from_directory(_STATIC, name, mimetype=_MEDIA_TYPES.get(Path(name).suffix))


def _refuse_other_sites() -> None:
    own_origin = f"http://{request.host}"
    from_own_page = request.headers.get("Sec-Fetch-Site", "none") in ("none", "same-origin")
    if not from_own_page or request.headers.get("Origin", own_origin) != own_origin:
        abort(403, "Only geoboost's own page may ask this server.")
