"""Replacing several files of a folder together. No system does that in one step, so it takes three:

1. The old files move into `old` in a hidden work folder. If one is open elsewhere, all move back.
2. `old` is renamed to `replaced`. From here on, the new files are the result.
3. They move into place from `new`.

So old and new files never lie side by side, and after a kill the work folder shows which ones to put in place.
"""

import os
import secrets
import shutil
import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout
from pyogrio.errors import DataLayerError, DataSourceError
from rasterio._err import CPLE_BaseError
from rasterio.errors import RasterioError

from geoboost.errors import LockedError, OutputError
from geoboost.geo.file_state import is_held_open

WORK_PREFIX = ".geoboost-"
_WRITE_FAULTS = (OSError, DataSourceError, DataLayerError, RasterioError, CPLE_BaseError, sqlite3.OperationalError)
_BESIDE_ANY = (".aux.xml", ".ovr", "-wal", "-shm", "-journal")
_BESIDE_SHAPEFILE = (".dbf", ".shx", ".prj", ".cpg", ".qix", ".sbn", ".sbx")


def with_sidecars(path: Path) -> list[Path]:
    """A file and what a GIS may keep beside it, which would be applied to a new file of that name."""
    parts = [path.with_suffix(suffix) for suffix in _BESIDE_SHAPEFILE if path.suffix.lower() == ".shp"]
    return [path, *parts, *(path.with_name(path.name + ending) for ending in _BESIDE_ANY)]


def check_closed(path: Path) -> None:
    for file in with_sidecars(path):
        if is_held_open(file):
            raise LockedError(f"{file} is open in another program, such as a GIS. Close it there, and run this again.")


@contextmanager
def replacing(main: Path, others: Sequence[str] = ()) -> Iterator[Path]:
    """An empty folder to write in. If the block succeeds, its files replace their namesakes in the folder of `main`.

    `main` and the `others` there go even if they are not written anew. Nothing else is touched.
    """
    # Not `mkdtemp`: on Windows, files made in its folder stay unreadable for the user's colleagues.
    work = main.with_name(WORK_PREFIX + secrets.token_hex(4))
    try:
        work.mkdir(parents=True)
        with _settling(work):
            (work / "new").mkdir()
            yield work / "new"
            _swap(work, [main.name, *others])
    except _WRITE_FAULTS as error:
        cause = str(getattr(error, "strerror", None) or error)[-200:].rstrip(". ")
        raise OutputError(
            f"{main} could not be written ({cause}). Check the free space, and that no other program has it open."
        ) from error


def finish_replacing(folder: Path) -> None:
    """Make a result whole again if the process that was replacing it was killed."""
    for new in folder.glob(f"{WORK_PREFIX}*/new"):
        try:
            # A timeout means that the process is alive, and a missing folder that it has just ended.
            with suppress(Timeout, FileNotFoundError), _settling(new.parent):
                pass
        except OSError as error:
            if _waiting(new.parent):
                raise OutputError(
                    f"Writing to {folder} was cut short, and its files cannot be put in place from {new.parent} "
                    f"({error.strerror}). Run this again with the right to write there."
                ) from error


@contextmanager
def _settling(work: Path) -> Iterator[None]:
    """Hold the work folder. Then put the files that wait in it into place, and remove it."""
    is_settled = False
    try:
        with FileLock(work / "lock", timeout=0):
            try:
                yield
            finally:
                _put_in_place(work)
                is_settled = True
    finally:
        if is_settled:
            shutil.rmtree(work, ignore_errors=True)


def _swap(work: Path, earlier: list[str]) -> None:
    folder = work.parent
    written = _names_in(work / "new")
    for name in written:
        with (work / "new" / name).open("r+b") as content:
            os.fsync(content.fileno())
    named = (file for name in (*earlier, *written) for file in with_sidecars(folder / name))
    outgoing = [file for file in dict.fromkeys(named) if file.is_file()]
    for file in outgoing:
        check_closed(file)
    if len(written) == 1 and set(outgoing) <= {folder / written[0]}:
        _move(work / "new" / written[0], folder / written[0])
        return
    (work / "old").mkdir()
    for file in outgoing:
        if file.exists():  # where case is ignored, it may have gone under another spelling
            _move(file, work / "old" / file.relative_to(folder))
    (work / "old").rename(work / "replaced")
    _put_in_place(work)


def _waiting(work: Path) -> Path | None:
    """The folder whose files are the result, once replacing has begun."""
    if (work / "replaced").exists():
        return work / "new"
    return work / "old" if (work / "old").exists() else None


def _put_in_place(work: Path) -> None:
    if waiting := _waiting(work):
        for name in _names_in(waiting):
            if not (work.parent / name).exists():  # what the user has saved there since a kill stays
                _move(waiting / name, work.parent / name)


def _names_in(folder: Path) -> list[str]:
    """Longer names first, so that a file appears only after its sidecars."""
    names = [file.relative_to(folder).as_posix() for file in folder.rglob("*") if file.is_file()]
    return sorted(names, key=len, reverse=True)


def _move(source: Path, target: Path) -> None:
    target.parent.mkdir(parents=True, exist_ok=True)
    source.replace(target)
