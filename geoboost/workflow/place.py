"""Place raw scans on a photo that is placed."""

import logging
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from geoboost.errors import InputError
from geoboost.geo import Source, check_output, find_photos, open_photos, photo_names, result_crs
from geoboost.geo.host_settings import one_opencv_thread
from geoboost.geo.vectors.areas import site_ground
from geoboost.progress import Progress, silent
from geoboost.registration.links import Matcher
from geoboost.registration.placed_files import picture_of, remove_placed, vrt_paths, write_placed
from geoboost.registration.placing import PlacedScan, Scan, open_as_scan, place_scans
from geoboost.registration.rectified import rectified_of, write_rectified
from geoboost.survey.dates import Dates, read_dates
from geoboost.wording import counted

_LINE = "  {scan}: position error {position_error_m} m at its {ties} ties, and up to {largest_error_m} m far from them"


@dataclass(frozen=True)
class PlaceResult:
    """What `place` wrote into the folder `output`."""

    output: Path
    placed: list[dict[str, Any]]
    """The `scan`, `path`, `picture`, `position_error_m`, `largest_error_m`, `pixel_m`, `ties`, `placed_on`.

    Also its `date` and its `rectified` file, or None.
    """
    unplaced: list[dict[str, str]]
    """The `scan` and the `reason` for each of the others."""

    @property
    def complete(self) -> bool:
        """Whether every scan was placed."""
        return not self.unplaced

    def summary(self) -> dict[str, Any]:
        """The figures as a dictionary, which `geoboost place --json` prints."""
        return {"output": str(self.output), "complete": self.complete, "placed": self.placed, "unplaced": self.unplaced}

    def text(self) -> str:
        """The figures in words, as `geoboost place` prints them."""
        lines = [f"Placed {len(self.placed)} of {counted(len(self.placed) + len(self.unplaced), 'scan')}."]
        lines += [_LINE.format(**row) for row in self.placed]
        lines += [f"  {row['scan']}: NOT PLACED" for row in self.unplaced]
        if self.placed:
            lines.append(f"The placed scans are in {self.output}. Check each picture in {self.output / 'fits'}.")
        return "\n".join(lines)


@one_opencv_thread
def place(
    scans: Any,
    reference: Any,
    output: str | Path,
    *,
    site: Source | None = None,
    dates: Dates | None = None,
    rectify: bool = False,
    crs: Any = None,
    overwrite: bool = False,
    jobs: int | None = None,
    progress: Progress = silent,
) -> PlaceResult:
    """Place raw scans on a reference, by matching the images.

    Args:
        scans: Files, folders or patterns.
        reference: One or more photos that are in the right place.
        output: The folder for `NAME.vrt` of each placed scan, and for pictures of the fits.
        site: Ground that the scans show. It says where to look on a large reference.
        dates: A table or a mapping with the date of each photo.
        rectify: Also write each placed scan as a north-up GeoTIFF.
        crs: The CRS of input files that state none.
        overwrite: Replace an earlier output. Inputs and verdicts are never replaced.
        jobs: The number of threads; all cores by default. It never changes the result.
        progress: Is called with the stage's name, the steps done and the steps in all.

    Returns:
        An object with `placed`, `unplaced` and `complete`. A scan that cannot be placed stops no other.
    """
    output = Path(output)
    references = open_photos(reference, crs=crs)
    metric = result_crs(references)
    fixed = {file for photo in references for file in photo.files}
    paths = [path for path in find_photos(scans) if path.resolve() not in fixed]
    if not paths:
        raise InputError("The only scan given is the reference itself. Name the scans that are to be placed on it.")
    names = photo_names(paths)
    days = [None] * len(paths) if dates is None else read_dates(dates, paths)
    vrts = vrt_paths(output, names)
    for vrt in vrts:
        for file in (vrt, picture_of(vrt), rectified_of(vrt)):
            check_output(file, overwrite, [*paths, *fixed])
    opened = [open_as_scan(path, name, references[0], crs) for path, name in zip(paths, names, strict=True)]
    matcher = Matcher()
    sound = [scan for scan in opened if isinstance(scan, Scan)]
    found = iter(place_scans(sound, references, site_ground(site, metric, crs), metric, matcher, jobs, progress))
    result = PlaceResult(output, [], [])
    for done, (name, scan, day, vrt) in enumerate(zip(names, opened, days, vrts, strict=True), 1):
        outcome = next(found) if isinstance(scan, Scan) else scan
        if isinstance(outcome, PlacedScan):
            write_placed(outcome, vrt, matcher)
            if rectify:
                write_rectified(outcome.photo, references[0].placement.crs, rectified_of(vrt), jobs)
            extras = {"date": day and day.isoformat(), "rectified": str(rectified_of(vrt)) if rectify else None}
            result.placed.append(_row(outcome, vrt) | extras)
        else:
            remove_placed(vrt)
            logging.getLogger("geoboost").warning(str(outcome))
            result.unplaced.append({"scan": name, "reason": str(outcome)})
        progress("Writing", done, len(names))
    return result


def _row(scan: PlacedScan, vrt: Path) -> dict[str, Any]:
    control = scan.photo.control
    assert control is not None and control.errors_m is not None
    return {
        "scan": scan.photo.name,
        "path": str(vrt),
        "picture": str(picture_of(vrt)),
        "position_error_m": round(scan.error_m, 1),
        "largest_error_m": round(float(control.errors_m.max()), 1),
        "pixel_m": round(scan.photo.pixel_m, 3),
        "ties": sum(link.pixels.shape[1] for _, link in scan.partners),
        "placed_on": [partner.name for partner, _ in scan.partners],
    }
