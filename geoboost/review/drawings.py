"""What the analyst draws on a result besides craters: other findings, swept squares and cover."""

import geopandas as gpd
import numpy as np

from geoboost.geo import CraterSet
from geoboost.geo.vectors.anchors import on_their_scans
from geoboost.geo.vectors.areas import repaired
from geoboost.geo.vectors.craters import NEAR_RESULT_M, position_errors_m
from geoboost.geo.vectors.scans import scans_of
from geoboost.review.editable import EditableFile
from geoboost.review.shifts import PhotoShifts
from geoboost.review.verdicts import in_result

FINDING_LAYER = "findings"
SWEPT_LAYER = "swept"
COVER_LAYER = "drawn_cover"
POLYGON_LAYERS = {SWEPT_LAYER: ["photo", "reviewed_at", "comment"], COVER_LAYER: ["photo", "cover", "comment"]}
"""Their names and columns are the same in the file of verdicts and in the result."""


def drawn_findings_in(result: CraterSet, file: EditableFile) -> gpd.GeoDataFrame | None:
    """Each follows its scan. A suspected dud must not go when its photo does, so it then stays where it was drawn."""
    if (findings := file.read(FINDING_LAYER)) is None or result.coverage is None:
        return None
    placed = PhotoShifts(result).marks_in_result(on_their_scans(findings.to_crs(result.crs), scans_of(result)))
    if "position_error_m" in result.coverage:
        errors_m = placed["photo"].map(result.coverage.groupby("photo")["position_error_m"].max())
        placed["position_error_m"] = np.fmax(position_errors_m(placed), errors_m.astype(float))
    return placed[placed.dwithin(result.coverage.envelope.union_all(), NEAR_RESULT_M)].drop(columns="on_scan")


def drawn_polygons_in(result: CraterSet, file: EditableFile, layer: str) -> gpd.GeoDataFrame | None:
    """Those on the result's photos, by their feature id. None if the file has no such layer."""
    if (polygons := file.read(layer)) is None:
        return None
    placed = in_result(result, polygons).reindex(columns=[*POLYGON_LAYERS[layer], "geometry"])
    return placed.set_geometry(repaired(placed.geometry.to_numpy()), crs=placed.crs)
