"""The files of placed scans: `NAME.vrt` with control points, and `fits/NAME.jpg` to check by eye."""

import os
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path, PurePosixPath
from xml.etree import ElementTree

import cv2
import rasterio.shutil
from rasterio.io import MemoryFile

from geoboost.geo import Photo, atomic, open_raster
from geoboost.geo.photos.stated_place import ERROR_NOTE
from geoboost.registration.fit_picture import draw_fit
from geoboost.registration.links import Matcher
from geoboost.registration.placing import PlacedScan


def vrt_paths(folder: Path, names: Sequence[str]) -> list[Path]:
    """A file for each of these names of scans. The scan's extension stays only where it tells two apart."""
    stems = [str(PurePosixPath(name).with_suffix("")).replace("/", "-") for name in names]
    counts = Counter(stem.casefold() for stem in stems)
    unique = (
        stem if counts[stem.casefold()] == 1 else name.replace("/", "--")
        for stem, name in zip(stems, names, strict=True)
    )
    return [folder / f"{stem}.vrt" for stem in unique]


def picture_of(vrt: Path) -> Path:
    """In a folder of its own, or it would be taken for one more photo."""
    return vrt.parent / "fits" / f"{vrt.stem}.jpg"


def write_placed(scan: PlacedScan, vrt: Path, matcher: Matcher) -> None:
    """Files that would not change are left alone, so that a survey need not search the scan again."""
    text = _vrt_text(scan.photo, vrt.parent)
    is_same = vrt.is_file() and vrt.read_bytes() == text
    if not is_same or not picture_of(vrt).is_file():
        with atomic(picture_of(vrt)) as temporary:
            temporary.write_bytes(cv2.imencode(".jpg", draw_fit(scan, matcher))[1].tobytes())
    if not is_same:
        with atomic(vrt) as temporary:
            temporary.write_bytes(text)


def remove_placed(vrt: Path) -> None:
    """An earlier placement must not pass for this run's."""
    vrt.unlink(missing_ok=True)
    picture_of(vrt).unlink(missing_ok=True)


def _vrt_text(photo: Photo, folder: Path) -> bytes:
    assert photo.control is not None and photo.control.errors_m is not None
    with open_raster(photo.path) as dataset, MemoryFile(ext=".vrt") as memory:
        rasterio.shutil.copy(dataset, memory.name, driver="VRT")
        root = ElementTree.fromstring(memory.read())
        white_is_zero = dataset.tags(ns="IMAGE_STRUCTURE").get("MINISWHITE")
    for pattern in ("SRS", "GeoTransform", "GCPList", "Metadata[@domain]"):
        for stale in root.findall(pattern):
            root.remove(stale)
    if white_is_zero:
        structure = ElementTree.SubElement(root, "Metadata", domain="IMAGE_STRUCTURE")
        ElementTree.SubElement(structure, "MDI", key="MINISWHITE").text = white_is_zero
    for source in root.iter("SourceFilename"):
        base = photo.path.parent if source.get("relativeToVRT") == "1" else Path()
        file = (base / (source.text or "")).resolve()
        with suppress(ValueError):  # Windows has no relative path to another drive
            file = Path(os.path.relpath(file, folder.resolve()))
        source.text = file.as_posix()
        source.set("relativeToVRT", "0" if file.is_absolute() else "1")
    points = ElementTree.Element("GCPList", Projection=photo.placement.crs.to_wkt())
    control = photo.control
    for number, ((col, row), (x, y), error_m) in enumerate(
        zip(control.pixels, control.ground, photo.control.errors_m, strict=True), 1
    ):
        place = {"Pixel": f"{col:g}", "Line": f"{row:g}", "X": f"{x:.2f}", "Y": f"{y:.2f}"}
        ElementTree.SubElement(points, "GCP", place, Id=str(number), Info=f"{ERROR_NOTE}{error_m:.1f}")
    root.insert(0, points)
    ElementTree.indent(root)
    return ElementTree.tostring(root, encoding="utf-8")
