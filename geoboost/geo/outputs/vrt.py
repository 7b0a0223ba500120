"""A photo's own pixels with other control points, as a VRT."""

import os
from contextlib import suppress
from pathlib import Path
from xml.etree import ElementTree

import rasterio.shutil
from pyproj import CRS
from rasterio.io import MemoryFile

from geoboost.geo.photos.control_points import ControlPoints
from geoboost.geo.photos.opening import open_raster
from geoboost.geo.photos.stated_place import ERROR_NOTE

_MOST_STEPS_UP = 2  # from a folder inside a result to the folder that holds both the result and the scans


def vrt_text(photo: Path, control: ControlPoints, crs: CRS, folder: Path) -> bytes:
    """The content of a VRT that is to lie in `folder`."""
    with open_raster(photo) as dataset, MemoryFile(ext=".vrt") as memory:
        rasterio.shutil.copy(dataset, memory.name, driver="VRT")
        root = ElementTree.fromstring(memory.read().decode(errors="replace"))  # tags are copied byte for byte
        white_is_zero = dataset.tags(ns="IMAGE_STRUCTURE").get("MINISWHITE")
    for pattern in ("SRS", "GeoTransform", "GCPList", "Metadata[@domain]"):
        for stale in root.findall(pattern):
            root.remove(stale)
    if white_is_zero:
        structure = ElementTree.SubElement(root, "Metadata", domain="IMAGE_STRUCTURE")
        ElementTree.SubElement(structure, "MDI", key="MINISWHITE").text = white_is_zero
    for source in root.iter("SourceFilename"):
        base = photo.parent if source.get("relativeToVRT") == "1" else Path()
        file = _link(base / (source.text or ""), folder)
        source.text = file.as_posix()
        source.set("relativeToVRT", "0" if file.is_absolute() else "1")
    points = ElementTree.Element("GCPList", Projection=crs.to_wkt())
    for index, ((col, row), (x, y)) in enumerate(zip(control.pixels, control.ground, strict=True)):
        place = {"Pixel": f"{col:.10g}", "Line": f"{row:.10g}", "X": f"{x:.2f}", "Y": f"{y:.2f}"}
        note = "" if control.errors_m is None else f"{ERROR_NOTE}{control.errors_m[index]:.1f}"
        ElementTree.SubElement(points, "GCP", place, Id=str(index + 1), Info=note)
    root.insert(0, points)
    ElementTree.indent(root)
    return ElementTree.tostring(root, encoding="utf-8")


def _link(file: Path, folder: Path) -> Path:
    """Relative for a file nearby, which will be moved along. Absolute for one elsewhere, which will stay."""
    with suppress(ValueError):  # Windows has no relative path to another drive
        relative = Path(os.path.relpath(file.resolve(), folder.resolve()))
        if relative.parts.count("..") <= _MOST_STEPS_UP:
            return relative
    return file.resolve()
