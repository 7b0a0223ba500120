"""The files of placed scans: `NAME.vrt` with control points, and `fits/NAME.jpg` to check by eye."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path, PurePosixPath

import cv2

from geoboost.geo import atomic
from geoboost.geo.outputs.vrt import vrt_text
from geoboost.registration.fit_picture import draw_fit
from geoboost.registration.links import Matcher
from geoboost.registration.placing import PlacedScan
from geoboost.registration.rectified import rectified_of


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
    assert scan.photo.control is not None
    text = vrt_text(scan.photo.path, scan.photo.control, scan.photo.placement.crs, vrt.parent)
    is_same = vrt.is_file() and vrt.read_bytes() == text
    if not is_same or not picture_of(vrt).is_file():
        with atomic(picture_of(vrt)) as temporary:
            temporary.write_bytes(cv2.imencode(".jpg", draw_fit(scan, matcher))[1].tobytes())
    if not is_same:
        rectified_of(vrt).unlink(missing_ok=True)
        with atomic(vrt) as temporary:
            temporary.write_bytes(text)


def remove_placed(vrt: Path) -> None:
    """An earlier placement must not pass for this run's."""
    vrt.unlink(missing_ok=True)
    picture_of(vrt).unlink(missing_ok=True)
    rectified_of(vrt).unlink(missing_ok=True)
