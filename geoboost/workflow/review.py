"""Labelling and reviewing in the browser."""

import logging
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

import geopandas as gpd

from geoboost.errors import InputError
from geoboost.findings.record import brought_up_to_date, earlier_result
from geoboost.geo import CraterSet, check_output, open_photo, open_photos, read_craters, read_vector, result_crs
from geoboost.geo.outputs.files import AUDIT_SUFFIX, CRATERS_FILE, VERDICTS_FILE, audit_of
from geoboost.review.labelling import Labelling, labelling_app
from geoboost.review.pictures import Pictures
from geoboost.review.queue import Queue
from geoboost.review.reviewing import reviewing_app
from geoboost.review.server import Server
from geoboost.review.verdicts import VERDICTS, anchor_verdicts
from geoboost.workflow.risk import rewrite


@dataclass(frozen=True)
class Serving:
    """How a page is served. `announce` gets its address as soon as it answers; port 0 takes any free port."""

    announce: Callable[[str], None]
    port: int = 0
    jobs: int | None = None


@dataclass(frozen=True)
class Stored:
    """What a file holds when its page is closed."""

    path: Path
    counts: dict[str, int]


def label(photos: Sequence[str | Path], output: Path, serving: Serving, *, crs: str | None = None) -> Stored:
    """Serve the labelling page until Ctrl-C. The labels of an earlier sitting in `output` are carried on."""
    opened = open_photos(photos, crs=crs)
    check_output(output, overwrite=True, suffixes=[".gpkg"]).parent.mkdir(parents=True, exist_ok=True)
    labelling = Labelling(output, Pictures({photo.name: photo.path for photo in opened}, result_crs(opened), crs))
    _serve(Server(labelling_app(labelling), serving.port, serving.jobs), serving)
    return Stored(output, {"craters": len(labelling.rows("craters")), "squares": len(labelling.rows("area"))})


def review(result: Path, serving: Serving, *, crs: str | None = None) -> Stored:
    """Serve the review page until Ctrl-C, for a result folder, a file of craters, a model or its label audit."""
    path = _reviewed_file(result)
    craterset = _read_audit(path, crs) if path.name.endswith(AUDIT_SUFFIX) else _read_detections(path)
    anchor_verdicts(path.with_name(VERDICTS_FILE), craterset)
    _bring_up_to_date(path)
    queue = Queue(craterset, path.parent)
    _check_photos(queue.paths, path)
    pictures = Pictures(queue.paths, craterset.craters.crs, crs, craterset.negatives)
    _serve(Server(reviewing_app(queue, pictures, str(result)), serving.port, serving.jobs), serving)
    _bring_up_to_date(path)
    counts = Counter(queue.verdicts())
    return Stored(path.parent / VERDICTS_FILE, {name: counts[name] for name in VERDICTS} | {"left": counts[""]})


def _bring_up_to_date(path: Path) -> None:
    """So that the file of craters can be handed over as it is. The map has to be drawn again."""
    if (stored := earlier_result(path)) is not None:
        rewrite(stored, brought_up_to_date(stored, path, []), path)


def _serve(server: Server, serving: Serving) -> None:
    serving.announce(server.url)
    server.run()


def _reviewed_file(result: Path) -> Path:
    if result.is_dir():
        candidates = [*result.glob(CRATERS_FILE)] or sorted(result.glob(f"*{AUDIT_SUFFIX}"))
        if len(candidates) != 1:
            raise InputError(
                f"{result} holds neither craters.gpkg nor a single label audit. Give the folder of `geoboost run`, "
                "or name the file of craters or the model."
            )
        return candidates[0]
    if not result.exists():
        raise InputError(f"{result} does not exist. Give the folder of `geoboost run`, a file of craters or a model.")
    audit = audit_of(result)
    return audit if result.suffix.lower() != ".gpkg" and audit.exists() else result


def _read_audit(path: Path, crs: str | None) -> CraterSet:
    """The audit, with its photos' outlines as coverage, so that a label can be seen on each of them."""
    audit = read_vector(path, ("audit",), None)
    photos = audit[["photo", "path"]].drop_duplicates().assign(status="searched")
    outlines = [
        open_photo(file, crs=crs).as_in_gis().footprint(audit.crs) if Path(file).exists() else None
        for file in photos["path"]
    ]
    return CraterSet(audit, gpd.GeoDataFrame(photos, geometry=outlines, crs=audit.crs))


def _read_detections(path: Path) -> CraterSet:
    craterset = read_craters(path)
    if craterset.coverage is None or not {"photo", "probability"} <= set(craterset.craters):
        raise InputError(f"{path} does not say which photos show its craters. Review the result of `geoboost run`.")
    return craterset


def _check_photos(paths: dict[str, Path], result: Path) -> None:
    missing = [path for path in paths.values() if not path.exists()]
    if missing and len(missing) == len(paths):
        raise InputError(
            f"The photos of {result} are no longer where they were, such as {missing[0]}. Put them back, or run "
            "geoboost on them again: verdicts are kept."
        )
    if missing:
        logging.getLogger("geoboost").warning("%d photos cannot be shown, such as %s.", len(missing), missing[0])
