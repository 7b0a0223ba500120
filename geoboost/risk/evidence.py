"""What a set of craters says: how much each one counts, and which ground was seen."""

import logging
from dataclasses import dataclass
from pathlib import PurePosixPath
from typing import Any

import geopandas as gpd
import numpy as np
import pandas as pd
import shapely

from geoboost.errors import InputError
from geoboost.geo import CraterSet, reproject
from geoboost.geo.crs import WGS84
from geoboost.geo.vectors.craters import ADDED, BOTH, CATALOGUE, position_errors_m, sources_of
from geoboost.geo.vectors.kinds import KINDS, VERDICTS
from geoboost.risk.findings import findings_of
from geoboost.risk.grounds import Grounds
from geoboost.risk.sweeps import Sweeps

WEAK_RECALL = 0.5  # below it, more of the map is allowance for missed craters than craters found
SWEPT_GROUND = "swept ground"
_LEAST_RECALL = 0.05  # below it, one detection would stand for over twenty craters
_WIDEST_CRATER_M = 100  # far beyond a bomb's; only a warning hangs on it
_UNMEASURED_DOUBT = 2.0  # a judgement: a model finds fewer real craters than planted ones, or than on its own photos
_log = logging.getLogger("geoboost")


@dataclass(frozen=True)
class Evidence:
    """`craters` are those not rejected, with the `weight` that each has in the density."""

    craters: gpd.GeoDataFrame
    recall: float | None
    """The share of true craters that the list is taken to hold. None if nothing is known of it."""
    measured_on: str | None
    """Whose craters that share was measured on: `these photos`, `other photos`, `planted craters` or `nothing`.

    It is `swept ground` once that holds enough craters, and None for a catalogue.
    """
    verdicts: dict[str, int]
    grounds: Grounds | None
    """None if the coverage is unknown, as are `photos`, `observed` and `partly_observed`."""
    findings: gpd.GeoDataFrame
    """What is no crater."""
    sweeps: Sweeps | None = None

    @classmethod
    def of(cls, craterset: CraterSet) -> Evidence:
        craters = craterset.craters
        model = craterset.metadata.get("model") or {}
        _check_are_craters(craters)
        verdict = _verdicts(craters)
        source = sources_of(craters)
        added = source == ADDED
        recall = _recall(model, craterset.metadata.get("min_probability")) if "probability" in craters else None
        kept = verdict != "not_crater"
        is_certain = (verdict == "crater") | source.isin([BOTH, ADDED, CATALOGUE])
        certainty = craters.get("probability", pd.Series(1.0, craters.index)).mask(is_certain, 1.0).where(kept, 0.0)
        grounds = Grounds.of(craterset)
        sweeps = Sweeps.of(craterset, grounds, certainty)
        measured_on = _measured_on(model, craterset.coverage) if "probability" in craters else None
        if sweeps and (recall or (measured_on and not sweeps.few_cases)):
            recall = sweeps.recall(recall or 1)
            measured_on = measured_on if sweeps.few_cases else SWEPT_GROUND
        # Detections also stand for the craters that the model misses; any other crater stands for itself.
        stands_alone = source.isin([ADDED, CATALOGUE])
        if sweeps:
            stands_alone |= craters.intersects(sweeps.complete)
        weight = certainty.where(stands_alone, certainty / (recall or 1))
        weighted = craters.assign(weight=weight)[kept]
        counts = {name: int((verdict[~added] == name).sum()) for name in VERDICTS}
        counts["added"] = int((added & kept).sum())
        return cls(weighted, recall, measured_on, counts, grounds, findings_of(craterset), sweeps)

    @property
    def photos(self) -> gpd.GeoDataFrame | None:
        return None if self.grounds is None else self.grounds.photos

    @property
    def observed(self) -> shapely.Geometry | None:
        return None if self.grounds is None else self.grounds.observed

    @property
    def partly_observed(self) -> shapely.Geometry | None:
        return None if self.grounds is None else self.grounds.partly_observed

    @property
    def doubt(self) -> float:
        """How many times as many craters there may be, because recall was not measured on the user's own."""
        return 1.0 if self.measured_on in (None, "these photos", SWEPT_GROUND) else _UNMEASURED_DOUBT

    def swept_share(self, ground: shapely.Geometry) -> float:
        """The share of this ground on which no crater can have been missed."""
        if self.sweeps is None or not ground.area:
            return 0.0
        return round((ground & self.sweeps.complete).area / ground.area, 3)

    @property
    def xy(self) -> np.ndarray:
        return shapely.get_coordinates(self.craters.geometry.to_numpy())

    @property
    def bombs(self) -> tuple[np.ndarray, np.ndarray]:
        """The places where bombs fell, and their weights: the craters, and the duds."""
        duds = self.findings[self.findings["kind"].isin([name for name, kind in KINDS.items() if kind.is_bomb])]
        weights = np.append(self.craters["weight"].to_numpy(float), np.ones(len(duds)))
        return np.vstack([self.xy, duds.get_coordinates()]), weights

    @property
    def errors_m(self) -> np.ndarray:
        """How far each crater may lie from its place on the map; 0 where that was not measured."""
        return np.nan_to_num(position_errors_m(self.craters))


def _check_are_craters(craters: gpd.GeoDataFrame) -> None:
    """Any layer reads as a catalogue, also one that was given by mistake or joined to itself."""
    if {"finding", "hardness"} <= set(craters):
        raise InputError("This is a model's label audit, which lists only doubtful labels. Give the file of craters.")
    if wide := int((craters.reindex(columns=["diameter_m"])["diameter_m"] > _WIDEST_CRATER_M).sum()):
        _log.warning(f"Craters over {_WIDEST_CRATER_M} m wide: {wide:,}. Check that the file holds craters, in metres.")
    if repeats := int(craters.get_coordinates().round(1).duplicated().sum()):
        _log.warning(f"Craters at the very place of another: {repeats:,}. Each counts; delete any that are repeats.")


def _verdicts(craters: gpd.GeoDataFrame) -> pd.Series:
    verdict = craters.get("verdict", pd.Series("", craters.index)).astype(object).fillna("")
    if unknown := set(verdict) - {"", *VERDICTS}:
        raise InputError(
            f"The craters' column 'verdict' holds {min(map(str, unknown))!r}. "
            f"Use {', '.join(VERDICTS)} or nothing, or rename the column."
        )
    return verdict


def _measured_on(model: dict[str, Any], coverage: gpd.GeoDataFrame | None) -> str:
    if not model.get("recall_curve"):
        return "nothing"
    if model.get("measured_on") == "planted":
        return "planted craters"
    labelled = model.get("labelled_photos") or [{"name": name} for name in model.get("trained_on", [])]
    is_own = coverage is not None and any(_is_among(photo, coverage) for photo in labelled)
    return "these photos" if is_own else "other photos"


def _is_among(photo: dict[str, Any], coverage: gpd.GeoDataFrame) -> bool:
    """Frame numbers repeat from sortie to sortie, so the place must agree too. Models of format 1 did not record it."""
    names = coverage["photo"].fillna("").map(lambda name: PurePosixPath(name).name)
    namesakes = coverage[names == PurePosixPath(photo["name"]).name]
    if "lon" not in photo:
        return not namesakes.empty
    centre = shapely.Point(*reproject(photo["lon"], photo["lat"], WGS84, coverage.crs))
    return bool(namesakes.envelope.intersects(centre).any())


def _recall(model: dict[str, Any], min_probability: float | None) -> float | None:
    """Probabilities are calibrated, so those above a cut sum to the true count times the recall at that cut."""
    if not model.get("recall_curve") or min_probability is None:
        _log.warning("The share of craters that the detector misses is unknown, so the map does not allow for them.")
        return None
    recall = recall_at(model["recall_curve"], min_probability)
    if recall < WEAK_RECALL:
        _log.warning(
            f"At a least probability of {min_probability:g} the model finds only {recall:.0%} of craters, so the map "
            "rests on few of them. Detect again with a lower --min-probability, or train on more labels."
        )
    return recall


def recall_at(curve: list[list[float]], min_probability: float) -> float:
    """The share of craters found at this cut. If it is tiny or unmeasured, bombed ground would look quiet."""
    cuts, recalls = np.array(sorted(curve)).T
    if min_probability > cuts[-1]:
        raise InputError(
            f"The model's recall was measured only up to a probability of {cuts[-1]:g}, so a map from "
            f"{min_probability:g} up cannot allow for the craters that it misses. Use a lower --min-probability."
        )
    if (recall := float(np.interp(min_probability, cuts, recalls))) < _LEAST_RECALL:
        raise InputError(
            f"At a least probability of {min_probability:g} the model finds only {recall:.0%} of craters, too few for "
            "a risk map. Use a lower --min-probability, or train on squares in which every crater is labelled."
        )
    return recall
