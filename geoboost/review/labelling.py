"""The page of `geoboost label`: craters and fully labelled squares, each on the photo on which it was drawn."""

from pathlib import Path
from typing import Any

import geopandas as gpd
import shapely
from flask import Flask, request

from geoboost.errors import InputError
from geoboost.geo.vectors.anchors import missing_anchors, on_their_scans, with_anchors
from geoboost.geo.vectors.scans import OpenedScan
from geoboost.review.editable import EditableLayer
from geoboost.review.pictures import Pictures
from geoboost.review.server import diameter, length, or_null, page_app, photo_name, place

_LAYERS = {"craters": ("Point", ["photo", "diameter_m"]), "area": ("Polygon", ["photo"])}


class Labelling:
    """The labels in `path`, which grows as they are drawn."""

    def __init__(self, path: Path, pictures: Pictures) -> None:
        self.path = path
        self.pictures = pictures
        self.layers = {name: EditableLayer(path, name) for name in _LAYERS}
        stored = {name: rows for name, layer in self.layers.items() if (rows := layer.read()) is not None}
        if path.exists() and not (stored and all(_is_drawn_here(name, rows) for name, rows in stored.items())):
            raise InputError(f"{path} was not written by `geoboost label`, and stays as it is. Choose another -o.")
        self._scans = [OpenedScan.of(pictures.photo(name), pictures.crs) for name in pictures.paths]
        for name, rows in stored.items():
            rows = rows.to_crs(pictures.crs)
            self.layers[name].update(missing_anchors(on_their_scans(rows, self._scans), rows, self._scans))

    def rows(self, layer: str) -> gpd.GeoDataFrame:
        """Those on the photos at hand, under the names and at the places that these have now."""
        rows = self.layers[layer].read()
        if rows is None:
            return gpd.GeoDataFrame(columns=_LAYERS[layer][1], geometry=[], crs=self.pictures.crs)
        placed = on_their_scans(rows.to_crs(self.pictures.crs), self._scans)
        return placed[placed["on_scan"] >= 0]

    def marks(self, photo: str) -> list[dict[str, Any]]:
        """What has been drawn on one photo."""
        craters, squares = (rows[rows["photo"] == photo] for rows in (self.rows("craters"), self.rows("area")))
        return [
            *(
                {"layer": "craters", "id": feature_id, "x": point.x, "y": point.y, "diameter_m": or_null(diameter_m)}
                for feature_id, point, diameter_m in zip(
                    craters.index, craters.geometry, craters["diameter_m"], strict=True
                )
            ),
            *(
                {"layer": "area", "id": feature_id, "x": west, "y": south, "width_m": east - west}
                | {"height_m": north - south}
                for feature_id, west, south, east, north in squares.bounds.itertuples()
            ),
        ]

    def add(self, layer: str, geometry: shapely.Geometry, photo: str, **columns: Any) -> int:
        row = gpd.GeoDataFrame([{"photo": photo, **columns}], geometry=[geometry], crs=self.pictures.crs)
        return self.layers[layer].add(with_anchors(row, next(scan for scan in self._scans if scan.name == photo)))


def labelling_app(labelling: Labelling) -> Flask:
    pictures = labelling.pictures
    app = page_app("label", pictures)

    @app.get("/photos")
    def photos() -> dict[str, Any]:
        counts = labelling.rows("craters")["photo"].value_counts()
        listed = [{"name": name, "craters": int(counts.get(name, 0))} for name in pictures.paths]
        return {"file": labelling.path.name, "photos": listed}

    @app.get("/marks")
    def marks() -> dict[str, Any]:
        name = photo_name(request.args, pictures)
        return {"bounds": pictures.photo(name).footprint(pictures.crs).bounds, "marks": labelling.marks(name)}

    @app.post("/craters")
    def add_crater() -> dict[str, int]:
        photo, x, y = place(request.json, pictures)
        return {"id": labelling.add("craters", shapely.Point(x, y), photo=photo, diameter_m=diameter(request.json))}

    @app.post("/area")
    def add_square() -> dict[str, int]:
        photo, west, south = place(request.json, pictures)
        east, north = west + length(request.json, "width_m"), south + length(request.json, "height_m")
        return {"id": labelling.add("area", shapely.box(west, south, east, north), photo=photo)}

    @app.delete("/<any(craters, area):layer>/<int:feature_id>")
    def remove(layer: str, feature_id: int) -> dict[str, int]:
        labelling.layers[layer].remove(feature_id)
        return {}

    return app


def _is_drawn_here(layer: str, rows: gpd.GeoDataFrame) -> bool:
    """Detections have the same layer and columns, and a `probability` besides."""
    geometry_type, columns = _LAYERS[layer]
    return set(columns) <= set(rows) and "probability" not in rows and (rows.geom_type == geometry_type).all()
