"""Running the review tool, and asking its server what the page would ask."""

import json
import re
from contextlib import contextmanager
from dataclasses import dataclass
from urllib.parse import urlencode
from urllib.request import Request, urlopen

import cv2
import numpy as np


@contextmanager
def reviewing(mapset, command, ending):
    with mapset.running(command, "Ctrl-C", ending) as said:
        yield Page(re.search(r"http://127\.0\.0\.1:\d+/\S+", said)[0])


@dataclass(frozen=True)
class Page:
    url: str

    def ask(self, path, method="GET", body=None, **query):
        content = None if body is None else json.dumps(body).encode()
        address = f"{self.url}{path}?{urlencode(query | {'opening': 0})}"
        with urlopen(Request(address, content, {"Content-Type": "application/json"}, method=method)) as answer:
            return answer.read() if path.endswith(".jpg") else json.load(answer)

    def picture(self, photo, x, y):
        return cv2.imdecode(np.frombuffer(self._around("ground.jpg", photo, x, y), np.uint8), cv2.IMREAD_GRAYSCALE)

    def add(self, photo, **mark):
        assert self.ask("marks", "POST", [mark], photo=photo)["marks"]

    def change(self, crater, **fields):
        """`crater` is a row of the map."""
        x, y = crater.geometry.centroid.coords[0]
        marks = [mark for mark in self._around("view", crater.photo, x, y)["marks"] if mark["kind"] == "crater"]
        nearest = min(marks, key=lambda mark: np.hypot(mark["x"] - x, mark["y"] - y))
        assert self.ask(f"marks/{nearest['id']}", "PATCH", fields, photo=crater.photo)["marks"]

    def _around(self, path, photo, x, y):
        return self.ask(path, photo=photo, x=x, y=y, width_m=100, height_m=100, size_px=100)
