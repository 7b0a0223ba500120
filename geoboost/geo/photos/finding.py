"""From what the user typed to a list of photo files, and their names."""

import glob
import logging
import math
import os
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path

from geoboost.errors import InputError, PhotoError
from geoboost.geo.gdal import RESULT_TAG
from geoboost.geo.photos.opening import open_raster, vrt_sources
from geoboost.geo.photos.stated_place import is_placed
from geoboost.wording import some

PHOTO_SUFFIXES = (".tif", ".tiff", ".jp2", ".j2k", ".jpg", ".jpeg", ".png", ".vrt", ".img")

_UNREADABLE_SUFFIXES = (".ecw", ".sid", ".bmp")


def find_photos(specs: str | os.PathLike | Iterable[str | os.PathLike]) -> list[Path]:
    """The photos among files, folders and globs: sorted, and each only once."""
    found: dict[Path, Path] = {}
    for spec in [specs] if isinstance(specs, str | os.PathLike) else specs:
        for path in _photos_of(Path(spec).expanduser()):
            found.setdefault(path.resolve(), path)
    if not found:
        raise InputError("No photos were given. Name a file, a folder or a pattern such as 'scans/*.tif'.")
    # A shell expands `scans/*` before we see it, so sidecars and results can also arrive by name.
    paths = [found[key] for key in sorted(found)]
    return _photos_among(paths) or paths


def _photos_of(spec: Path) -> list[Path]:
    spellings = [spec, *(Path(unicodedata.normalize(form, str(spec))) for form in ("NFC", "NFD"))]
    spec = next((path for path in spellings if path.exists()), spec)
    if spec.is_file():
        return [spec]
    matches = [spec] if spec.is_dir() else [Path(match) for match in glob.glob(str(spec), recursive=True)]  # noqa: PTH207
    if not matches:
        raise InputError(f"{spec} does not exist, and matches no file. Check the path.")
    try:
        files = [file for match in matches for file in (match.iterdir() if match.is_dir() else [match])]
    except OSError as error:
        raise InputError(f"{error.filename} cannot be listed: {error.strerror}. Check its permissions.") from error
    if not any(_has_photo_name(file) for file in files):
        raise InputError(
            f"{spec} holds no photos ({', '.join(PHOTO_SUFFIXES)}). "
            f"To search the folders inside it, give a pattern such as '{spec / '**' / '*.tif'}'."
        )
    return [file for file in files if _has_photo_name(file)]


def _has_photo_name(path: Path) -> bool:
    # Formats that cannot be read are listed too, so that they are reported rather than passed over.
    known = path.suffix.lower() in PHOTO_SUFFIXES + _UNREADABLE_SUFFIXES
    return known and not path.name.startswith(".") and not path.is_dir()


def _is_placed_raster(path: Path) -> bool:
    """A photo that was named outright needs no extension. Sidecars, even overviews, have no place of their own."""
    with suppress(PhotoError), open_raster(path) as dataset:
        return is_placed(dataset, path)
    return False


def _photos_among(paths: list[Path]) -> list[Path]:
    """Without sidecars, earlier results, previews of other photos, and files that a VRT among them stands for."""
    paths = [path for path in paths if _has_photo_name(path) or _is_placed_raster(path)]
    stems = Counter(path.with_suffix("") for path in paths)
    sizes: dict[Path, dict[Path, float]] = defaultdict(dict)
    passed_over: set[Path] = set()
    for path in paths:
        with suppress(PhotoError), open_raster(path) as dataset:  # a broken photo is reported when it is opened
            if any(key.lower().startswith(RESULT_TAG) for key in dataset.tags()):
                passed_over.add(path.resolve())
                continue
            if dataset.driver == "VRT":
                passed_over |= vrt_sources(path)
            if stems[path.with_suffix("")] > 1:
                sizes[path.with_suffix("")][path] = math.inf if is_placed(dataset, path) else dataset.width
    for namesakes in sizes.values():  # a preview has no place, and is smaller than its scan
        passed_over |= {path.resolve() for path, size in namesakes.items() if size < max(namesakes.values())}
    photos = [path for path in paths if path.resolve() not in passed_over]
    if photos and len(photos) < len(paths):
        names = [path.name for path in paths if path.resolve() in passed_over]
        logging.getLogger("geoboost").info(f"Passed over as results, previews or parts of a VRT: {some(names)}")
    return photos


def photo_names(paths: Sequence[Path]) -> list[str]:
    """A unique short name for each photo: its file name, after as many folders as it takes to tell it apart."""
    parts = [Path(os.path.abspath(path)).parts for path in paths]  # noqa: PTH100 (a link keeps its own name)
    depths = [1] * len(parts)
    while True:
        names = ["/".join(part[-depth:]) for part, depth in zip(parts, depths, strict=True)]
        counts = Counter(names)
        clashes = [index for index, name in enumerate(names) if counts[name] > 1 and depths[index] < len(parts[index])]
        if not clashes:
            return names
        for index in clashes:
            depths[index] += 1


def names_photo(typed: str, path: Path) -> bool:
    """Whether a name in a user's table means this photo: with or without folders and extension, in any case."""
    ending = "/" + folded(typed).strip().replace("\\", "/").removeprefix("./").lstrip("/")
    full = "/" + folded(path.absolute().as_posix())
    return full.endswith(ending) or full.removesuffix(path.suffix.casefold()).endswith(ending)


def unknown_photos(typed: Iterable[str], paths: Sequence[Path]) -> list[str]:
    """Those of the names in a user's table that mean none of these photos, each once. An empty cell is no name."""
    names = dict.fromkeys(name for name in typed if name.strip())
    return [name for name in names if not any(names_photo(name, path) for path in paths)]


def folded(name: str) -> str:
    """The same in any case, and whether `ö` is one character or, as on macOS, two."""
    return unicodedata.normalize("NFC", name).casefold()
