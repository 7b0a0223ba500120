"""A QGIS project that opens a result with its photos. All its paths are relative."""

import zipfile
from dataclasses import dataclass
from pathlib import Path
from xml.etree import ElementTree

import geopandas as gpd
import numpy as np
import shapely
from jinja2 import Environment, PackageLoader, StrictUndefined

from geoboost.errors import GeoboostError
from geoboost.geo import Photo, as_crs, layer_names, open_raster
from geoboost.geo.outputs.files import CRATERS_FILE
from geoboost.geo.outputs.vrt import vrt_text
from geoboost.geo.photo_dates import days_as_text
from geoboost.geo.photos.control_points import ControlPoints
from geoboost.geo.photos.georeferencing import lattice
from geoboost.geo.photos.result_photos import ResultPhotos
from geoboost.risk.files import ZONES_FILE
from geoboost.risk.mapping import RiskMap
from geoboost.risk.styles import cover_style, crater_styles, photo_style, raster_style, zone_styles

PROJECT_FILE = "project.qgz"
PHOTO_FOLDER = "project-photos"
MOST_PHOTOS = 200  # QGIS opens every layer when it loads a project
_POINTS_A_SIDE = 7  # far more than the six that the polynomial of QGIS needs, and spread evenly
_SAMPLE_PX = 256  # to each side of the middle: quick to read, and clear of the border
# From the top: the file, the layer, its title, and whether it is switched on.
_VECTORS = (
    (ZONES_FILE, "sites", "Sites", True),
    (ZONES_FILE, "hotspots", "Hotspots", True),
    (CRATERS_FILE, "findings", "Other findings", True),
    (CRATERS_FILE, "craters", "Craters", True),
    (ZONES_FILE, "sections", "Sections of routes", True),
    (ZONES_FILE, "finding_buffers", "Buffers of other findings", True),
    (ZONES_FILE, "buffer_zone", "Buffer zone", True),
    (ZONES_FILE, "chance_zone", "Chance zone", False),
    (ZONES_FILE, "zones", "Zones", False),
    (CRATERS_FILE, "coverage", "Coverage", False),
)
_POINT_LAYERS = ("craters", "findings")


@dataclass(frozen=True)
class _Layer:
    title: str
    source: str
    style: str
    is_shown: bool
    geometry: str = ""
    """Empty for a raster."""
    group: str = ""

    @property
    def style_elements(self) -> str:
        return "".join(ElementTree.tostring(element, "unicode") for element in ElementTree.fromstring(self.style))


def write_project(risk: RiskMap, staging: Path, home: Path, craters: Path | None) -> None:
    """For the map that lies in `staging` and will move to `home`. `craters` is its file of craters, if it has one."""
    files = {ZONES_FILE: zone_styles(), CRATERS_FILE: crater_styles()}
    present = {ZONES_FILE: layer_names(staging / ZONES_FILE), CRATERS_FILE: layer_names(craters) if craters else []}
    layers = [
        # The zones are on only for a district, since they would tint the photos that a site is judged on.
        _Layer(
            title,
            f"./{file}|layername={name}",
            files[file][name],
            is_shown or (name == "zones" and risk.sites is None),
            "Point" if name in _POINT_LAYERS else "Polygon",
        )
        for file, name, title, is_shown in _VECTORS
        if name in present[file]
    ]
    layers.append(_Layer("Expected duds", "./duds.tif", raster_style("expected duds per hectare", 1.0), False))
    if (staging / "cover.tif").exists():
        layers.append(_Layer("Cover", "./cover.tif", cover_style(), False))
    layers += _photo_layers(risk, staging, home)
    shown = risk.zones if risk.sites is None else risk.sites
    templates = Environment(
        loader=PackageLoader("geoboost.handover"), autoescape=True, undefined=StrictUndefined, trim_blocks=True
    )
    text = templates.get_template("project.qgs").render(
        layers=layers,
        crs=risk.crs,
        file_crs=as_crs(risk.craterset.metadata.get("survey", {}).get("crs") or risk.crs),
        bounds=shapely.box(*shown.total_bounds).buffer(100).bounds,
    )
    with zipfile.ZipFile(staging / PROJECT_FILE, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("project.qgs", text.encode(errors="replace"))


def _photo_layers(risk: RiskMap, staging: Path, home: Path) -> list[_Layer]:
    """Each photo gets a VRT that puts it where the result has it. The latest date is switched on."""
    photos = ResultPhotos(risk.craterset)
    rows = _photos_to_show(risk)
    layers: list[_Layer] = []
    days = days_as_text(rows["date"]).fillna("Date unknown")
    for number, (name, day) in enumerate(zip(rows["photo"], days, strict=True), 1):
        if (photo := photos.corrected(name)) is None:
            continue
        pixels = lattice((0, 0, *photo.shape[::-1]), _POINTS_A_SIDE)
        if (around := _around_sites(risk, photo)) is not None:  # QGIS fits a polynomial, which is then best there
            pixels = np.vstack([pixels, lattice(around, 2 * _POINTS_A_SIDE)])
        control = ControlPoints(pixels, photo.placement.points_on_ground(pixels, risk.crs))
        vrt = staging / PHOTO_FOLDER / f"{number}.vrt"
        try:
            style = photo_style(*_grey_range(photo.path), photo.negative)
            text = vrt_text(photo.path, control, risk.crs, home / PHOTO_FOLDER)
        except GeoboostError:
            continue  # the report names a photo that cannot be read
        vrt.parent.mkdir(exist_ok=True)
        vrt.write_bytes(text)
        layers.append(
            _Layer(name, f"./{PHOTO_FOLDER}/{vrt.name}", style, not layers or layers[0].group == day, group=day)
        )
    return layers


def project_photos(folder: Path) -> list[str]:
    """The files that an earlier project there has for its photos."""
    return [f"{PHOTO_FOLDER}/{vrt.name}" for vrt in (folder / PHOTO_FOLDER).glob("*.vrt") if vrt.stem.isdecimal()]


def _around_sites(risk: RiskMap, photo: Photo) -> tuple[float, ...] | None:
    """The bounds, in the photo's pixels, of the sites that it shows."""
    if risk.sites is None or (shown := risk.sites.envelope.buffer(100).clip(photo.footprint(risk.crs).envelope)).empty:
        return None
    return photo.placement.shape_in_pixels(shapely.box(*shown.total_bounds), risk.crs).bounds


def _photos_to_show(risk: RiskMap) -> gpd.GeoDataFrame:
    """The latest first. Of too many, those nearest to the sites or hotspots."""
    coverage = risk.craterset.coverage
    if coverage is None:
        return gpd.GeoDataFrame(columns=["photo", "date"])
    rows = coverage[(coverage["status"] != "broken") & (coverage["path"].fillna("") != "")]
    places = risk.hotspots if risk.sites is None else risk.sites
    if len(rows) > MOST_PHOTOS and places is not None:
        middles = shapely.multipoints(places.representative_point().to_numpy())
        rows = rows.iloc[np.argsort(rows.distance(middles).to_numpy(), kind="stable")]
    return rows[:MOST_PHOTOS].sort_values("date", ascending=False, kind="stable")


def _grey_range(path: Path) -> tuple[float, float]:
    """Of the first band, in the middle of the photo."""
    with open_raster(path) as dataset:
        top, left = (max(side // 2 - _SAMPLE_PX, 0) for side in dataset.shape)
        grey = dataset.read(1, window=((top, top + 2 * _SAMPLE_PX), (left, left + 2 * _SAMPLE_PX)))
    black, white = np.nanquantile(grey, [0.002, 0.998]).tolist()
    return black, white
