"""The model file: a ZIP archive of `model.json` and NumPy arrays. Reading one runs no code from it."""

import hashlib
import io
import json
import math
import zipfile
import zlib
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np

from geoboost.boosting import Forest
from geoboost.boosting.archives import as_members, packed
from geoboost.detection import cascade
from geoboost.detection.candidates import Prefilter
from geoboost.detection.classifier import APPEARANCE_TERMS, Classifier
from geoboost.detection.context import CONTEXT_TERMS, OWN_TERMS, Context, FittedContext, RaidContext
from geoboost.detection.model import LEAST_CRATER_PX, MOST_SIZE_RATIO, Model, Record, Scale
from geoboost.errors import ModelError
from geoboost.features.channels import CHANNEL_COUNT
from geoboost.features.texture import FEATURE_NAMES

FORMAT = "geoboost model"
VERSION = 2
MOST_BYTES = 64 * 2**20
"""Packed or unpacked. A trained model has less than one megabyte."""
_HEADER = "model.json"
_FOREST_ARRAYS = ("feature", "threshold", "value", "base")
_DAMAGE = (zipfile.BadZipFile, zlib.error, EOFError, OSError, RuntimeError, LookupError, ValueError, TypeError)


def load_model(path: str | Path | Model) -> Model:
    """Read a model that `geoboost.train` wrote. Anything else raises `ModelError`; a `Model` is passed through."""
    if isinstance(path, Model):
        return path
    path = Path(path)
    try:
        with path.open("rb") as file:
            content = file.read(MOST_BYTES + 1)
    except OSError as error:
        raise ModelError(f"The model {path} cannot be read: {error.strerror}. `geoboost train` makes one.") from None
    return model_from_bytes(content, path)


def is_model(path: Path) -> bool:
    """Whether a file starts as models do; it may still be damaged."""
    with path.open("rb") as file:
        return _starts_as_model(file.read(64))


def _starts_as_model(content: bytes) -> bool:
    return content.startswith(b"PK") and content[30:].startswith(_HEADER.encode())


def model_to_bytes(model: Model) -> bytes:
    prefilter = model.prefilter
    classifier = model.classifier
    context = model.context
    header = {
        "format": FORMAT,
        "version": VERSION,
        "scale": asdict(model.scale),
        "record": asdict(model.record),
        "gate_trees": model.cascade.gate_trees.tolist(),
        "gate_scores": model.cascade.gate_scores.tolist(),
        "sifter": [prefilter.early_trees, prefilter.early_score, prefilter.least_score],
        "look_weights": classifier.appearance_weights.tolist(),
        "vote_weights": classifier.vote_weights.tolist(),
        "context_weights": context.weights.tolist(),
        "typical_m": context.typical_m,
        "raid": [context.lone_per_km2, context.companions] if isinstance(context, RaidContext) else None,
    }
    forests = {
        "cascade": model.cascade.forest,
        "sifter": prefilter.forest,
        "sunlit": classifier.sunlit,
        "sunless": classifier.sunless,
        "sizer": classifier.sizer,
    }
    return packed({_HEADER: json.dumps(header, indent=1, allow_nan=False), **as_members(forests)})


def model_from_bytes(content: bytes, path: Path) -> Model:
    if not _starts_as_model(content):
        raise ModelError(f"{path} is not a geoboost model. Give a file that `geoboost train` wrote.")
    too_large = ModelError(f"{path} is beyond the {MOST_BYTES // 2**20} MB that a model may have. Train it again.")
    if len(content) > MOST_BYTES:
        raise too_large
    try:
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            if sum(member.file_size for member in archive.infolist()) > MOST_BYTES:
                raise too_large
            header = json.loads(archive.read(_HEADER))
            _require(header["format"] == FORMAT and header["version"] >= 1, "its header is not geoboost's")
            if header["version"] > VERSION:
                raise ModelError(
                    f"{path} has format {header['version']}, and this geoboost reads up to {VERSION}. Upgrade geoboost."
                )
            if header["version"] == 1:
                header = _upgraded(header)
            stages = _read_cascade(archive, header), _read_prefilter(archive, header), _read_classifier(archive, header)
            digest = hashlib.sha256(content).hexdigest()
            return Model(_read_scale(header), *stages, _read_context(header), _read_record(header), path.name, digest)
    except (*_DAMAGE, MemoryError, OverflowError) as error:
        raise ModelError(f"The model {path} is damaged ({error}). Copy it again, or train it again.") from None


def _require(condition: Any, fault: str) -> None:
    if not condition:
        raise ValueError(fault)


def _numbers(values: Any, count: int) -> np.ndarray:
    numbers = np.array(values, float)
    _require(numbers.shape == (count,) and np.isfinite(numbers).all(), "a list of numbers is not as it should be")
    return numbers


def _read_forest(archive: zipfile.ZipFile, name: str, features: int) -> Forest:
    # Each member is read whole first, because that is what checks its CRC.
    members = {part: io.BytesIO(archive.read(f"{name}/{part}.npy")) for part in _FOREST_ARRAYS}
    return Forest.from_arrays({part: np.lib.format.read_array(member) for part, member in members.items()}, features)


def _read_cascade(archive: zipfile.ZipFile, header: dict[str, Any]) -> cascade.Cascade:
    forest = _read_forest(archive, "cascade", CHANNEL_COUNT)
    gates = len(header["gate_trees"])
    trees = _numbers(header["gate_trees"], gates).astype(int)
    _require(forest.depth == cascade.DEPTH, "the cascade's trees have the wrong depth")
    _require(
        trees[-1] == len(forest) and (np.diff(trees, prepend=0) >= 0).all(), "the cascade's gates are out of order"
    )
    return cascade.Cascade(forest, trees, _numbers(header["gate_scores"], gates))


def _read_prefilter(archive: zipfile.ZipFile, header: dict[str, Any]) -> Prefilter:
    early_trees, early_score, least_score = _numbers(header["sifter"], 3).tolist()
    return Prefilter(_read_forest(archive, "sifter", len(FEATURE_NAMES)), int(early_trees), early_score, least_score)


def _upgraded(header: dict[str, Any]) -> dict[str, Any]:
    """Format 1 had no forest for an unknown sun, and one set of weights both for the vote and for the appearance.

    It always searched three levels an octave.
    """
    weights = [*header["look_weights"], 0.0]
    scale = header["scale"] | {"levels_per_octave": 3}
    return header | {"scale": scale, "look_weights": weights, "vote_weights": weights, "raid": None}


def _read_classifier(archive: zipfile.ZipFile, header: dict[str, Any]) -> Classifier:
    sunlit, sizer = (_read_forest(archive, name, len(FEATURE_NAMES)) for name in ("sunlit", "sizer"))
    sunless = _read_forest(archive, "sunless", len(FEATURE_NAMES)) if header["version"] > 1 else sunlit[:0]
    weights = (_numbers(header[name], APPEARANCE_TERMS) for name in ("vote_weights", "look_weights"))
    return Classifier(sunlit, sunless, sizer, *weights)


def _read_context(header: dict[str, Any]) -> Context:
    _require(0 < header["typical_m"] < math.inf, "its typical diameter is impossible")
    if header["raid"] is None:
        return FittedContext(_numbers(header["context_weights"], CONTEXT_TERMS), header["typical_m"])
    raid = _numbers(header["raid"], 2)
    _require((raid > 0).all(), "its density of craters is impossible")
    return RaidContext(_numbers(header["context_weights"], OWN_TERMS), header["typical_m"], *raid.tolist())


def _read_scale(header: dict[str, Any]) -> Scale:
    scale = Scale(**header["scale"])
    _require(0 < 0.99 * LEAST_CRATER_PX * scale.pixel_m <= scale.smallest_m, "its pixel size is impossible")
    _require(1 <= scale.largest_m / scale.smallest_m <= MOST_SIZE_RATIO, "its diameters are impossible")
    _require(scale.levels_per_octave in (2, 3), "its levels are impossible")
    return scale


def _read_record(header: dict[str, Any]) -> Record:
    record = Record(**header["record"])
    shares = np.array([record.cut, record.precision or 0, record.recall or 0, *np.ravel(record.recall_curve)], float)
    _require(((shares >= 0) & (shares <= 1)).all(), "its cut, precision or recall is not between 0 and 1")
    return record
