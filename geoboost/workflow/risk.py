"""From craters to the risk map and its report."""

import os
from contextlib import nullcontext
from pathlib import Path
from typing import Any

import geopandas as gpd

from geoboost.cover.drawn import read_cover, with_drawn_cover
from geoboost.geo import CraterSet, Source, atomic, check_output, read_craters, read_sites, read_vector, result_crs
from geoboost.geo.host_settings import one_opencv_thread
from geoboost.geo.outputs.files import VERDICTS_FILE
from geoboost.geo.vectors.reading import split_layer
from geoboost.progress import Progress, silent
from geoboost.review.verdicts import apply_verdicts, read_verdicts
from geoboost.risk.files import COVER_FILES, FILES, write_map
from geoboost.risk.mapping import RiskMap, map_risk
from geoboost.risk.rasters import Layout
from geoboost.risk.settings import RiskSettings
from geoboost.survey.folder import borrow

REPORT_FILE = "report.html"
RISK_FILES = (*FILES, REPORT_FILE)


@one_opencv_thread
def risk_map(
    craters: Source | CraterSet,
    output: str | Path | None = None,
    *,
    site: Source | None = None,
    cover: Source | None = None,
    like: str | Path | None = None,
    crs: Any = None,
    report: bool = True,
    overwrite: bool = False,
    jobs: int | None = None,
    progress: Progress = silent,
    **settings: Any,
) -> RiskMap:
    """Map the risk of duds from detections or any catalogue of craters, and write it into the folder `output`.

    `site` holds plots or routes to assess, and `cover` polygons that override the cover found on the photos.
    `like` is a raster on whose grid to write. `crs` stands in for files that state none.
    `settings` are those of `RiskSettings`: bandwidth_m, cell_m, dud_rate, buffer_m, max_chance, corridor_m.
    """
    chosen = RiskSettings(**settings)
    if output is not None:
        for name in RISK_FILES:
            check_output(Path(output) / name, overwrite, [craters, site, cover, like])
    layout = None if like is None else Layout.of_raster(Path(like), crs)
    with nullcontext() if output is None else borrow(Path(output)):
        craterset = _placed(_read_reviewed(craters, crs), site, layout, crs)
        if cover is not None:
            craterset = with_drawn_cover(craterset, read_cover(cover, crs))
        sites = None if site is None else read_sites(site, craterset.crs, assumed_crs=crs)
        risk = map_risk(craterset, chosen, sites, layout, jobs, progress)
        if output is not None:
            _write(risk, Path(output), report, progress)
    return risk


def check_risk_options(result_crs: Any, *, site: Source | None = None, crs: Any = None, **settings: Any) -> None:
    """Fail now, not after hours of detecting, if `risk_map` would refuse these options."""
    RiskSettings(**settings)
    if site is not None:
        read_sites(site, result_crs, assumed_crs=crs)


def _read_reviewed(craters: Source | CraterSet, crs: Any) -> CraterSet:
    craterset = read_craters(craters, assumed_crs=crs)
    if isinstance(craters, str | os.PathLike):
        verdicts = split_layer(craters)[0].with_name(VERDICTS_FILE)
        if verdicts.exists():
            return apply_verdicts(craterset, read_verdicts(verdicts))
    return craterset


def _placed(craterset: CraterSet, site: Source | None, like: Layout | None, assumed_crs: Any) -> CraterSet:
    """In true metres. A catalogue without a single crater has no place, so it takes the grid's or the sites'."""
    places = craterset.craters if craterset.coverage is None or craterset.coverage.empty else craterset.coverage
    if places.empty and like is not None:
        places = gpd.GeoDataFrame(geometry=[like.outline(like.crs)], crs=like.crs)
    elif places.empty and site is not None:
        places = read_vector(site, ("sites", "site"), assumed_crs)
    return craterset.to_crs(result_crs(places))


def _write(risk: RiskMap, folder: Path, report: bool, progress: Progress) -> None:
    # All files are staged together, so that a failure leaves the earlier result whole.
    with atomic(folder / "zones.gpkg") as staged:
        progress("Writing the map", 0, 2)
        write_map(risk, staged.parent)
        progress("Writing the map", 1, 2)
        if report:
            from geoboost.report.page import write_report

            write_report(risk, staged.with_name(REPORT_FILE))
    # What was made from the earlier result must not pass for part of this one.
    stale = [f"{name}{ending}" for name in FILES if name.endswith(".tif") for ending in (".aux.xml", ".ovr")]
    stale += COVER_FILES if risk.craterset.cover is None else ()
    for name in stale if report else [*stale, REPORT_FILE]:
        (folder / name).unlink(missing_ok=True)
    progress("Writing the map", 2, 2)
