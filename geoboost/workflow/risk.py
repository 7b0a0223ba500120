"""From craters to the risk map and its report."""

import os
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
from geoboost.geo.vectors.reading import as_sources, split_layer
from geoboost.handover.assessment import read_text
from geoboost.progress import Progress, silent
from geoboost.risk.mapping import RiskMap, map_risk
from geoboost.risk.rasters import Layout
from geoboost.risk.settings import RiskSettings
from geoboost.risk.site_names import name_column
from geoboost.risk.styles import crater_styles
from geoboost.survey.folder import borrow
from geoboost.workflow.map_files import RISK_FILES, write_companions, write_figures
from geoboost.workflow.recipe import write_recipe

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
    """Map the risk of duds from detections or any catalogue of craters, and write it into the folder `output`.

    `site` holds plots or routes to assess, and `cover` polygons that override the cover found on the photos.
    `known` is one or more catalogues of findings from elsewhere. Verdicts beside a file of craters are applied.
    `like` is a raster on whose grid to write. `crs` stands in for files that state none.
    `settings` are those of `RiskSettings`: bandwidth_m, cell_m, dud_rate, buffer_m, max_chance, corridor_m,
    site_name.
    """
    chosen = RiskSettings(**settings)
    if output is not None:
        for name in RISK_FILES:
            check_output(Path(output) / name, overwrite, [craters, site, cover, like, *as_sources(known)])
        read_text(Path(output))
    layout = None if like is None else Layout.of_raster(Path(like), crs)
    with nullcontext() if output is None else borrow(Path(output)):
        path = split_layer(craters)[0] if isinstance(craters, str | os.PathLike) else None
        stored = _placed(read_craters(craters, assumed_crs=crs), site, layout, crs)
        catalogues = read_catalogues(known, _ground_of(stored), stored.crs, crs)
        craterset = joined = brought_up_to_date(stored, path, catalogues)
        target = None if output is None else _file_of_craters(Path(output), stored, path, bool(catalogues), report)
        if cover is not None:
            craterset = with_drawn_cover(craterset, read_cover(cover, crs))
        craterset = with_reviewed_cover(craterset)
        sites = None if site is None else read_sites(site, craterset.crs, assumed_crs=crs)
        risk = map_risk(without_cut_ground(craterset), chosen, sites, layout, jobs, progress)
        if output is not None:
            write_figures(risk, Path(output), Path(output), report, progress)
        if target is not None and target == path:
            rewrite(stored, joined, target)
        elif target is not None:
            write_craters(
                replace(joined, metadata=joined.metadata | {_COPY: len(joined.craters)}), target, crater_styles()
            )
        if output is not None and report:
            write_companions(
                risk, Path(output), has_craters=target is not None or _is_file(path, Path(output) / CRATERS_FILE)
            )
            options = {"craters": craters, "site": site, "known": known, "cover": cover, "like": like, "crs": crs}
            write_recipe(Path(output), "risk", options | settings)
    return risk


def check_risk_options(result_crs: Any, *, site: Source | None = None, crs: Any = None, **settings: Any) -> None:
    """Fail now, not after hours of detecting, if `risk_map` would refuse these options."""
    chosen = RiskSettings(**settings)
    if site is not None:
        name_column(read_sites(site, result_crs, assumed_crs=crs), chosen.site_name)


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
    folder: Path, stored: CraterSet, path: Path | None, has_catalogues: bool, report: bool
) -> Path | None:
    """Where the map's craters go: back into a result that is mapped in its own folder, or else into a copy."""
    target = folder / CRATERS_FILE
    if not target.exists():
        return target if has_catalogues or report else None
    if _is_file(path, target):
        return path if stored.is_survey else None  # a catalogue of the user's is never written to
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
