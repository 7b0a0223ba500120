"""Writing a risk map's rasters and zones."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from geoboost.geo import RESULT_TAG, write_layers
from geoboost.geo.outputs.layers import as_json
from geoboost.risk.cover_raster import write_cover
from geoboost.risk.mapping import RiskMap
from geoboost.risk.rasters import write_raster
from geoboost.risk.styles import cover_style, raster_style, zone_styles

ZONES_FILE = "zones.gpkg"
FILES: tuple[str, ...] = ("density.tif", "density.qml", "duds.tif", "duds.qml", "cover.tif", "cover.qml", ZONES_FILE)
"""The cover is written only where it is known."""
_ZONE_UNITS = {"area_ha": "hectares", "expected_duds": "bombs", "dud_chance": "0 to 1", "nearest_crater_m": "metres"}


def write_map(risk: RiskMap, folder: Path, notes: Mapping[str, Any]) -> None:
    """Write FILES, with `notes` in the zones' metadata. QGIS takes a raster's style from the .qml file beside it."""
    duds_per_crater = risk.settings.duds_per_crater
    rasters = (("density", "craters per hectare", 1.0), ("duds", "expected duds per hectare", duds_per_crater))
    for name, unit, factor in rasters:
        tags = {RESULT_TAG: as_json(risk.metadata | {"units": unit}), "units": unit}
        write_raster(folder / f"{name}.tif", risk.density.surface, risk.crs, risk.layout, factor, unit, tags)
        (folder / f"{name}.qml").write_text(raster_style(unit, factor / duds_per_crater), encoding="utf-8")
    if risk.craterset.cover is not None and risk.evidence.grounds is not None:
        write_cover(folder / "cover.tif", risk.evidence.grounds, risk.layout, {RESULT_TAG: as_json(risk.metadata)})
        (folder / "cover.qml").write_text(cover_style(), encoding="utf-8")
    layers = {"zones": risk.zones, "buffer_zone": risk.buffer_zone, "chance_zone": risk.chance_zone}
    if len(risk.evidence.findings):
        layers["finding_buffers"] = risk.finding_buffers
    optional = {"sites": risk.sites, "sections": risk.sections, "hotspots": risk.hotspots}
    layers |= {name: frame for name, frame in optional.items() if frame is not None}
    write_layers(folder / ZONES_FILE, layers, risk.metadata | {"units": _ZONE_UNITS, **notes}, zone_styles())
