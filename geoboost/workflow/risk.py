"""From craters to the risk map and its report."""

from contextlib import nullcontext, suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import geopandas as gpd
import shapely

from geoboost.cover.drawn import read_cover, with_drawn_cover, with_reviewed_cover
from geoboost.errors import InputError, OutputError
from geoboost.findings.catalogues import Known, read_catalogues
from geoboost.findings.record import brought_up_to_date, differs, take_over_edits
from geoboost.findings.removed import without_cut_ground
from geoboost.geo import (
    CraterSet,
    Source,
    check_output,
    read_craters,
    read_sites,
    read_vector,
    result_crs,
    write_craters,
)
from geoboost.geo.host_settings import one_opencv_thread
from geoboost.geo.outputs.files import CRATERS_FILE
from geoboost.geo.outputs.replacing import replacing
from geoboost.geo.vectors.reading import as_sources, file_of
from geoboost.handover.assessment import read_text, write_template
from geoboost.handover.project import project_photos
from geoboost.progress import Progress, silent
from geoboost.risk.files import ZONES_FILE
from geoboost.risk.mapping import RiskMap, map_risk
from geoboost.risk.rasters import Layout
from geoboost.risk.settings import RiskSettings
from geoboost.risk.site_names import name_column
from geoboost.risk.styles import crater_styles
from geoboost.survey.folder import RECORD, claim_if_survey
from geoboost.workflow.last_command import LAST_COMMAND_FILE, write_last_command
from geoboost.workflow.map_files import RISK_FILES, write_figures

_COPY = "copied_craters"
"""In the metadata of a file that `risk` wrote as a copy: how many craters it had then."""


@one_opencv_thread
def risk_map(
    craters: Source | CraterSet,
    output: str | Path | None = None,
    *,
    site: Source | None = None,
    known: Known = None,
    cover: Source | None = None,
    like: str | Path | None = None,
    crs: Any = None,
    report: bool = True,
    overwrite: bool = False,
    jobs: int | None = None,
    progress: Progress = silent,
    **settings: Any,
) -> RiskMap:
    """Map the risk of duds from detections or from any catalogue of craters.

    Args:
        craters: The result of `detect`, a file or a GeoDataFrame. Verdicts beside a file are applied.
        output: The folder for the map and the report. Without it, nothing is written.
        site: Plots, routes or points to assess.
        known: One or more catalogues of findings from elsewhere.
        cover: Polygons with a column `cover`. They correct the cover where they lie.
        like: A raster on whose grid to write the map.
        crs: The CRS of input files that state none.
        report: Also write the report and the QGIS project.
        overwrite: Replace an earlier output. Inputs and verdicts are never replaced.
        jobs: The number of threads; all cores by default. It never changes the result.
        progress: Is called with the stage's name, the steps done and the steps in all.
        settings: Options of the map: `bandwidth_m`, `cell_m`, `dud_rate`, `buffer_m`, `max_chance`, `corridor_m` and
            `site_name`.

    Returns:
        An object with the GeoDataFrames `zones` and `sites`, and with `density_at(xy)`.
    """
    chosen = RiskSettings(**settings)
    folder = None if output is None else Path(output)
    with nullcontext() if folder is None else claim_if_survey(folder):
        if folder is not None:
            for name in RISK_FILES:
                check_output(folder / name, overwrite, [craters, site, cover, like, *as_sources(known)])
            read_text(folder)
        layout = None if like is None else Layout.of_raster(Path(like), crs)
        path = file_of(craters)
        stored = _placed(read_craters(craters, assumed_crs=crs), site, layout, crs)
        catalogues = read_catalogues(known, _ground_of(stored), stored.crs, crs)
        craterset = joined = brought_up_to_date(stored, path, catalogues)
        target = None if folder is None else _file_of_craters(folder, stored, joined, path, bool(catalogues), report)
        if target is not None:
            check_output(target, overwrite=True)
        if cover is not None:
            craterset = with_drawn_cover(craterset, read_cover(cover, crs))
        craterset = with_reviewed_cover(craterset)
        sites = checked_sites(site, craterset.crs, crs, chosen)
        risk = map_risk(without_cut_ground(craterset), chosen, sites, layout, jobs, progress)
        if folder is None:
            return risk
        earlier = [*RISK_FILES, RECORD, *project_photos(folder), *([LAST_COMMAND_FILE] if report else [])]
        with replacing(folder / ZONES_FILE, earlier) as staging:
            shown = path if _is_file(path, folder / CRATERS_FILE) else None
            if target is not None:
                if target == path:
                    take_over_edits(stored, target)
                else:
                    joined = replace(joined, metadata=joined.metadata | {_COPY: len(joined.craters)})
                shown = staging / CRATERS_FILE
                write_craters(joined, shown, crater_styles())
            write_figures(risk, staging, folder, shown, report, progress)
            if report:
                options = {"craters": craters, "site": site, "known": known, "cover": cover, "like": like, "crs": crs}
                write_last_command(staging, "risk", options | settings)
        if report:
            write_template(risk, folder)
    return risk


def checked_sites(
    site: Source | None, result_crs: Any, assumed_crs: Any, settings: RiskSettings
) -> gpd.GeoDataFrame | None:
    """Fails now, not after hours of detecting, if the map would refuse them."""
    if site is None:
        return None
    sites = read_sites(site, result_crs, assumed_crs=assumed_crs)
    name_column(sites, settings.site_name)
    return sites


def rewrite(stored: CraterSet, joined: CraterSet, path: Path) -> bool:
    """Replace a result's file by what is known now, if that is more. What was edited in it is kept as verdicts."""
    if is_more := differs(stored, joined):
        take_over_edits(stored, path)
        write_craters(joined, path, crater_styles())
    return is_more


def _is_file(path: Path | None, other: Path) -> bool:
    return path is not None and other.exists() and other.samefile(path)


def _ground_of(craterset: CraterSet) -> shapely.Geometry | None:
    places = craterset.craters if craterset.coverage is None else craterset.coverage
    return None if places.empty else shapely.box(*places.total_bounds)


def _file_of_craters(
    folder: Path, stored: CraterSet, joined: CraterSet, path: Path | None, has_catalogues: bool, report: bool
) -> Path | None:
    """Where the map's craters go: back into an outdated result that is mapped in its own folder, or into a copy."""
    target = folder / CRATERS_FILE
    if not target.exists():
        return target if has_catalogues or report else None
    if _is_file(path, target):
        # A catalogue of the user's is never written to.
        return path if stored.is_survey and differs(stored, joined) else None
    with suppress(InputError):
        there = read_craters(target)
        if there.metadata.get(_COPY) == len(there.craters) and not (
            there.is_survey and differs(there, brought_up_to_date(there, target, []))
        ):
            return target
    if has_catalogues:
        raise OutputError(f"{target} holds other craters, or edits. Map that file, or choose another folder.")
    return None


def _placed(craterset: CraterSet, site: Source | None, like: Layout | None, assumed_crs: Any) -> CraterSet:
    """In true metres. A catalogue without a single crater has no place, so it takes the grid's or the sites'."""
    places = craterset.craters if craterset.coverage is None or craterset.coverage.empty else craterset.coverage
    if places.empty and like is not None:
        places = gpd.GeoDataFrame(geometry=[like.outline(like.crs)], crs=like.crs)
    elif places.empty and site is not None:
        places = read_vector(site, ("sites", "site"), assumed_crs)
    return craterset.to_crs(result_crs(places))
