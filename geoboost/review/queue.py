"""The craters of a result in the order of review, and the verdicts on them."""

from pathlib import Path
from threading import Lock
from typing import Any

import geopandas as gpd
import numpy as np
import pandas as pd
import shapely

from geoboost.geo import CraterSet
from geoboost.geo.vectors.anchors import with_anchors
from geoboost.geo.vectors.craters import ADDED, BOTH, CATALOGUE, DETECTED, sources_of
from geoboost.geo.vectors.scans import scans_of
from geoboost.review.server import or_null
from geoboost.review.shifts import PhotoShifts
from geoboost.review.unreviewed import without_review
from geoboost.review.verdicts import judged_craters, store_verdicts, stored_verdicts, verdict_layer

WITHDRAWN = "withdrawn"  # an added crater after undo keeps its number, so that the page's numbers stay good
_ORDER = {CATALOGUE: 0, DETECTED: 1, BOTH: 2, ADDED: 3}
_COLUMNS = [
    "x",
    "y",
    "diameter_m",
    "probability",
    "photo",
    "crater_id",
    "finding",
    "verdict",
    "verdict_id",
    "added",
    "source",
]


class Queue:
    """Craters are numbered from the most doubtful on, with those that the analyst added last."""

    def __init__(self, craterset: CraterSet, folder: Path) -> None:
        craterset = without_review(craterset) if craterset.is_survey else craterset
        self.folder = folder
        self._crs = craterset.craters.crs
        self._lock = Lock()
        coverage = craterset.coverage
        self._coverage = None if coverage is None else coverage[coverage["status"] != "broken"]
        self._sightings = craterset.sightings
        self._placement = PhotoShifts(craterset)
        self.paths = _paths(craterset.craters) | _paths(self._coverage)
        self._scans = {scan.name: scan for scan in scans_of(craterset)}
        craters = craterset.craters.assign(
            verdict=None, verdict_id=-1, added=False, source=sources_of(craterset.craters)
        )
        if (verdicts := stored_verdicts(folder)) is not None:
            craters = judged_craters(craterset, verdicts)
        craters = craters[craters["photo"].isin(self.paths)]  # what no photo shows cannot be judged here
        craters = _most_doubtful_first(craters).assign(x=lambda f: f.geometry.x, y=lambda f: f.geometry.y)
        self._craters = pd.DataFrame(craters).reindex(columns=_COLUMNS).astype({"verdict": object})

    def __len__(self) -> int:
        return len(self._craters)

    def verdicts(self) -> list[str]:
        """Each crater's verdict, or "" for none."""
        return self._craters["verdict"].fillna("").tolist()

    def typical_diameter_m(self) -> float | None:
        return or_null(self._craters["diameter_m"].median())

    def describe(self, start: int, stop: int) -> list[dict[str, Any]]:
        """The craters with these numbers. Each has a view in every photo of its ground, its own photo first."""
        craters = self._craters.iloc[start:stop]
        sighted = self._sighted(craters)
        return [
            {
                "number": crater.Index,
                "diameter_m": or_null(crater.diameter_m),
                "probability": or_null(crater.probability),
                "finding": _finding(crater),
                "views": self._views(crater, sighted.get(crater.crater_id, {})),
            }
            for crater in craters.itertuples()
        ]

    def nearby(self, photo: str, x: float, y: float, reach_m: float, limit: int = 500) -> list[dict[str, Any]]:
        """The craters nearest to a point of `photo`, where that photo shows them."""
        craters = self._craters
        xy = craters[["x", "y"]].to_numpy(float)
        distance_m = np.abs(xy - self._placement.in_result(photo, np.array([[x, y]]))).max(axis=1)
        numbers = np.flatnonzero(distance_m <= reach_m)
        numbers = numbers[distance_m[numbers].argsort()[:limit]]
        shown = self._placement.on_photo(photo, xy[numbers])
        return [
            {"number": int(number), "x": x, "y": y, "diameter_m": or_null(diameter_m)}
            for number, (x, y), diameter_m in zip(numbers, shown, craters["diameter_m"].iloc[numbers], strict=True)
        ]

    def judge(self, number: int, verdict: str | None) -> None:
        """Store a verdict in place of the crater's earlier one. None takes the verdict back."""
        with self._lock:
            crater = self._craters.iloc[number]
            x, y = self._on_photo(crater, crater.photo)
            earlier = [int(crater.verdict_id)] if crater.verdict_id >= 0 else []
            verdict_id = -1
            if verdict:
                row = {"verdict": verdict, "diameter_m": crater.diameter_m, "added": bool(crater.added)}
                verdict_id = self._store(row, crater.photo, x, y, earlier)
            elif earlier:
                verdict_layer(self.folder).remove(*earlier)
            self._craters.loc[number, "verdict"] = verdict or (WITHDRAWN if crater.added else None)
            self._craters.loc[number, "verdict_id"] = verdict_id

    def add(self, photo: str, x: float, y: float, diameter_m: float) -> int | None:
        """Confirm a crater that was missed, at a point of `photo`, and return its number. None off its ground."""
        placed = self._placement.in_result(photo, np.array([[x, y]]))[0]
        if self._coverage is not None and photo not in self._covering(*placed):
            return None
        with self._lock:
            row = {"verdict": "crater", "diameter_m": diameter_m, "added": True}
            verdict_id = self._store(row, photo, x, y, [])
            row |= {"x": placed[0], "y": placed[1], "photo": photo, "verdict_id": verdict_id, "source": ADDED}
            added = pd.DataFrame([row]).astype({"verdict": object})
            self._craters = pd.concat([self._craters, added], ignore_index=True)
            return len(self) - 1

    def _store(self, row: dict[str, Any], photo: str, x: float, y: float, replacing: list[int]) -> int:
        row = row | {"photo": photo, "path": str(self.paths[photo])}
        verdict = gpd.GeoDataFrame([row], geometry=[shapely.Point(x, y)], crs=self._crs)
        return store_verdicts(self.folder, with_anchors(verdict, self._scans[photo]), replacing)

    def _on_photo(self, crater: Any, photo: str) -> np.ndarray:
        return self._placement.on_photo(photo, np.array([[crater.x, crater.y]]))[0]

    def _sighted(self, craters: pd.DataFrame) -> dict[Any, dict[str, float]]:
        """For each crater's id, its probability in each photo in which it was detected."""
        if self._sightings is None:
            return {}
        sighted: dict[Any, dict[str, float]] = {}
        for row in self._sightings[self._sightings["crater_id"].isin(craters["crater_id"])].itertuples():
            sighted.setdefault(row.crater_id, {})[row.photo] = row.probability
        return sighted

    def _covering(self, x: float, y: float) -> list[str]:
        """The photos that show this place of the result as ground."""
        if self._coverage is None:
            return []
        rows = self._coverage.sindex.query(shapely.Point(x, y), "intersects", sort=True)
        return list(self._coverage["photo"].iloc[rows])

    def _views(self, crater: Any, sighted: dict[str, float]) -> list[dict[str, Any]]:
        views = []
        for photo in dict.fromkeys([crater.photo, *sighted, *self._covering(crater.x, crater.y)]):
            x, y = self._on_photo(crater, photo)
            views.append({"photo": photo, "x": x, "y": y, "probability": sighted.get(photo)})
        return views


def _paths(rows: gpd.GeoDataFrame | None) -> dict[str, Path]:
    if rows is None or "path" not in rows:
        return {}
    return {photo: Path(path) for photo, path in rows[["photo", "path"]].dropna().drop_duplicates().to_numpy()}


def _finding(crater: Any) -> str | None:
    """Why a crater is in the queue, unless it is simply a detection."""
    if crater.source in (ADDED, CATALOGUE):
        return "added" if crater.source == ADDED else "known"
    return None if pd.isna(crater.finding) else crater.finding


def _most_doubtful_first(craters: gpd.GeoDataFrame) -> gpd.GeoDataFrame:
    """In an audit, the labels that the model disputes most; otherwise the detections nearest to even odds.

    Craters that only a catalogue or only the model has come before those that both have.
    """
    if "finding" in craters:
        certainty = -craters["hardness"]
        last = craters["finding"] == "moved"
    else:
        certainty = (craters["probability"] - 0.5).abs()
        last = np.zeros(len(craters))
    return craters.iloc[np.lexsort((certainty, last, craters["source"].map(_ORDER)))].reset_index(drop=True)
