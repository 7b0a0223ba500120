"""`geoboost.info`."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from geoboost.detection.model_file import is_model, load_model
from geoboost.errors import InputError
from geoboost.geo import open_photo, read_craters, read_labels
from geoboost.geo.photos.finding import PHOTO_SUFFIXES
from geoboost.geo.vectors.datasets import split_layer

_LOOK_PIXEL_M = 1.0  # fine enough to find a film's border


@dataclass(frozen=True)
class Description:
    """What `info` found in a file: its `facts`, and their `wording` for a terminal."""

    kind: str
    """One of model, photo, labels and detections."""
    facts: dict[str, Any]
    wording: str

    def summary(self) -> dict[str, Any]:
        """The figures as a dictionary, which `geoboost info --json` prints."""
        return {"kind": self.kind, **self.facts}

    def text(self) -> str:
        """The figures in words, as `geoboost info` prints them."""
        return self.wording


def info(path: str | Path, *, crs: Any = None) -> Description:
    """Describe a model, a photo, labels or detections, as geoboost reads them.

    Args:
        path: The file.
        crs: The CRS, if the file states none.

    Returns:
        An object whose `text()` and `summary()` give the facts.
    """
    file = split_layer(path)[0]
    if file.suffix.lower() == ".gdb":
        return _craters(path, crs)
    if not file.is_file():
        raise InputError(f"{path} is {'a folder' if file.is_dir() else 'not there'}. Name one file.")
    if file.suffix.lower() == ".model" or is_model(file):
        model = load_model(file)
        photos = ", ".join(model.record.trained_on)
        return Description("model", model.describe(), f"A model ({model.record.learner}) of {photos}.\n{model.text()}")
    return _photo(file, crs) if file.suffix.lower() in PHOTO_SUFFIXES else _craters(path, crs)


def _photo(path: Path, crs: Any) -> Description:
    photo = open_photo(path, crs=crs)
    whole = photo.footprint(photo.crs)
    ground = photo.view(_LOOK_PIXEL_M, None).coverage(photo.crs)
    facts = {
        "rows": photo.shape[0],
        "columns": photo.shape[1],
        "pixel_m": photo.pixel_m,
        "file_crs": photo.placement.crs.name,
        "crs": photo.crs.name,
        "bounds": list(whole.bounds),
        "footprint_ha": whole.area / 1e4,
        "ground_ha": ground.area / 1e4,
    }
    wording = (
        "A photo of {columns:,} × {rows:,} pixels at {pixel_m:.3g} m a pixel, in {file_crs}.\n"
        "It spans x {bounds[0]:.0f} to {bounds[2]:.0f} and y {bounds[1]:.0f} to {bounds[3]:.0f} in {crs}.\n"
        "Of its {footprint_ha:.1f} ha, {ground_ha:.1f} ha are ground; any rest is collar, film border or nodata."
    )
    return Description("photo", facts, wording.format(**facts))


def _craters(path: str | Path, crs: Any) -> Description:
    result = read_craters(path, assumed_crs=crs)
    detected = "probability" in result.craters
    labels = None
    if not detected:
        labels = read_labels(path, result.crs, assumed_crs=crs)
    craters = result.craters if labels is None else labels.craters
    sizes_m = craters["diameter_m"].dropna()
    kind = "detections" if detected else "labels"
    facts: dict[str, Any] = {"craters": len(craters), "without_diameter": len(craters) - len(sizes_m)}
    facts |= {"crs": result.crs.name, "bounds": craters.total_bounds.tolist() if len(craters) else None}
    lines = ["{craters:,} " + kind + ", {without_diameter:,} of them without a diameter."]
    if len(sizes_m):
        facts["diameters_m"] = np.quantile(sizes_m, [0, 0.5, 1]).tolist()
        lines.append("Diameters from {diameters_m[0]:.1f} to {diameters_m[2]:.1f} m, median {diameters_m[1]:.1f} m.")
    if len(craters):
        lines.append(
            "They span x {bounds[0]:.0f} to {bounds[2]:.0f} and y {bounds[1]:.0f} to {bounds[3]:.0f} in {crs}."
        )
    if labels is not None and labels.area is not None:
        facts["labelled_ha"] = labels.area.area / 1e4
        lines.append("{labelled_ha:.1f} ha are marked as labelled in full.")
    if result.searched is not None:
        facts["searched_ha"] = result.searched.area / 1e4
        lines.append("{searched_ha:.1f} ha were searched.")
    if "model" in result.metadata:
        facts |= {"model": result.metadata["model"], "min_probability": result.metadata.get("min_probability")}
        lines.append("Found by the model {model[name]}, from a probability of {min_probability}.")
    return Description(kind, facts, "\n".join(lines).format(**facts))
