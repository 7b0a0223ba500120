"""Writing so that nothing is lost: checks before the work, and files that appear whole or not at all."""

import os
import shutil
import sqlite3
import tempfile
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from pyogrio.errors import DataLayerError, DataSourceError
from rasterio._err import CPLE_BaseError
from rasterio.errors import RasterioError

from geoboost.errors import OutputError
from geoboost.geo.gdal import check_vector_path
from geoboost.geo.vectors.reading import split_layer

AUDIT_SUFFIX = ".audit.gpkg"
VECTOR_SUFFIXES = (".gpkg", ".geojson", ".shp", ".csv")
CRATERS_FILE = "craters.gpkg"
VERDICTS_FILE = "verdicts.gpkg"
LEARNT_MODEL = "learnt.model"
_WRITE_FAULTS = (OSError, DataSourceError, DataLayerError, RasterioError, CPLE_BaseError, sqlite3.OperationalError)


def audit_of(model: Path) -> Path:
    """Where a model's label audit lies."""
    return model.with_name(model.stem + AUDIT_SUFFIX)


def check_output(
    path: str | Path, overwrite: bool = False, inputs: Iterable[object] = (), suffixes: Collection[str] = ()
) -> Path:
    """Fail now if writing would fail later or destroy something. Of `inputs`, only paths are looked at."""
    path = Path(path)
    if suffixes and path.suffix.lower() not in suffixes:
        raise OutputError(f"{path} has no extension that can be written. Use {', '.join(suffixes)}.")
    check_vector_path(path, OutputError)
    if path.name.lower() == VERDICTS_FILE:
        raise OutputError(f"{path} is where `geoboost review` keeps verdicts. Choose another name.")
    if path.parts[:1] == ("~",):
        raise OutputError(f"{path} would lie in a new folder called '~'. Write out the path of your home folder.")
    try:
        if path.exists():
            _check_replaceable(path, overwrite, inputs)
        folder = next(parent for parent in path.absolute().parents if parent.exists())
        with tempfile.TemporaryDirectory(prefix=".geoboost-", dir=folder) as trial:
            (Path(trial) / path.name).touch()
    except OSError as error:
        raise OutputError(f"{path} cannot be written: {error.strerror}. Choose another place.") from error
    return path


def _check_replaceable(path: Path, overwrite: bool, inputs: Iterable[object]) -> None:
    if not path.is_file():
        raise OutputError(f"{path} is {'a folder' if path.is_dir() else 'not a plain file'}. Give the name of a file.")
    files = [split_layer(item)[0] for item in inputs if isinstance(item, str | os.PathLike)]
    if any(file.exists() and file.samefile(path) for file in files):
        raise OutputError(f"{path} is an input, and those are never overwritten. Choose another name.")
    if not overwrite:
        raise OutputError(f"{path} exists. Add --overwrite to replace it, or choose another name.")


@contextmanager
def atomic(path: str | Path) -> Iterator[Path]:
    """A temporary path of the same name. If the block succeeds, it and any files beside it are moved into place."""
    path = Path(path)
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        staging = Path(tempfile.mkdtemp(prefix=".geoboost-", dir=path.parent))
        try:
            yield staging / path.name
            _publish(staging, path)
        finally:
            shutil.rmtree(staging, ignore_errors=True)
    except _WRITE_FAULTS as error:
        cause = str(getattr(error, "strerror", None) or error)[-200:].rstrip(". ")
        raise OutputError(
            f"{path} could not be written ({cause}). Check the free space, and that no other program has it open."
        ) from error


def _publish(staging: Path, path: Path) -> None:
    files = sorted(staging.iterdir(), key=lambda file: file.name == path.name)
    for file in files:
        with file.open("r+b") as written:
            os.fsync(written.fileno())
    # What a GIS kept beside the old file would be applied to the new one.
    stale = [path.with_name(path.name + ending) for ending in (".aux.xml", ".ovr", "-wal", "-shm", "-journal")]
    if path.suffix.lower() == ".shp":
        stale += [path.with_suffix(suffix) for suffix in (".qix", ".sbn", ".sbx")]
    for file in stale:
        file.unlink(missing_ok=True)
    for file in files:
        file.replace(path.with_name(file.name))
