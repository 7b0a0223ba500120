"""Writing so that nothing is lost: checks before the work, and files that appear whole or not at all."""

import tempfile
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from geoboost.errors import OutputError
from geoboost.geo.gdal import check_spelling
from geoboost.geo.outputs.replacing import WORK_PREFIX, check_closed, finish_replacing, replacing
from geoboost.geo.vectors.reading import companion_of, file_of

AUDIT_SUFFIX = ".audit.gpkg"
VECTOR_SUFFIXES = (".gpkg", ".geojson", ".shp", ".csv")
CRATERS_FILE = "craters.gpkg"
VERDICTS_FILE = "verdicts.gpkg"
LEARNT_MODEL = "learnt.model"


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
    check_spelling(path, OutputError)
    if path.name.lower() == VERDICTS_FILE:
        raise OutputError(f"{path} is where `geoboost review` keeps verdicts. Choose another name.")
    if path.parts[:1] == ("~",):
        raise OutputError(f"{path} would lie in a new folder called '~'. Write out the path of your home folder.")
    try:
        finish_replacing(path.parent)
        if path.exists():
            _check_replaceable(path, overwrite, inputs)
        folder = next(parent for parent in path.absolute().parents if parent.exists())
        with tempfile.TemporaryDirectory(prefix=WORK_PREFIX, dir=folder) as trial:
            (Path(trial) / path.name).touch()
    except OSError as error:
        raise OutputError(f"{path} cannot be written: {error.strerror}. Choose another place.") from error
    return path


def _check_replaceable(path: Path, overwrite: bool, inputs: Iterable[object]) -> None:
    if not path.is_file():
        raise OutputError(f"{path} is {'a folder' if path.is_dir() else 'not a plain file'}. Give the name of a file.")
    if any(file.exists() and file.samefile(path) for file in filter(None, map(file_of, inputs))):
        raise OutputError(f"{path} is an input, and those are never overwritten. Choose another name.")
    if not overwrite:
        raise OutputError(f"{path} exists. Add --overwrite to replace it, or choose another name.")
    check_closed(path)
    check_closed(companion_of(path))


@contextmanager
def atomic(path: str | Path) -> Iterator[Path]:
    """A temporary path of the same name. If the block succeeds, it and any files beside it are moved into place."""
    with replacing(Path(path)) as staging:
        yield staging / Path(path).name
