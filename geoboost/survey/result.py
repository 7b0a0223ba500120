"""A survey's result as layers, with the account of what could not be done."""

from dataclasses import dataclass
from typing import Any

import geopandas as gpd
import numpy as np

from geoboost.geo import CraterSet
from geoboost.wording import counted, some


@dataclass(frozen=True, eq=False)
class Survey(CraterSet):
    """The craters of one or more photos. `risk_map` and `evaluate` take it as it is."""

    reused: int = 0
    """The photos whose detections an earlier run had stored."""

    @property
    def broken(self) -> list[dict[str, str]]:
        """The `photo` and the `reason` for each one that could not be searched."""
        return self.metadata["survey"]["broken"]

    @property
    def misplaced(self) -> list[dict[str, str]]:
        """Likewise for each one that was searched, but whose place other photos contradict."""
        return self.metadata["survey"]["misplaced"]

    @property
    def complete(self) -> bool:
        """Whether no photo is `broken` or `misplaced`."""
        return not self.broken and not self.misplaced

    def summary(self) -> dict[str, Any]:
        """The figures as a dictionary, which `geoboost detect --json` prints."""
        survey = self.metadata["survey"]
        overlap: gpd.GeoDataFrame = self.overlap
        return {
            "craters": int(self.craters["probability"].notna().sum()),
            "min_probability": self.metadata["min_probability"],
            "observed_ha": round(float(overlap.area.sum()) / 1e4, 2),
            "complete": self.complete,
            "detected": survey["photos"] - self.reused - len(self.broken),
            "reused": self.reused,
            **survey,
        }

    def text(self) -> str:
        """The figures in words, as `geoboost detect` prints them."""
        summary = self.summary()
        searched = summary["photos"] - len(self.broken)
        lines = [
            f"Searched {counted(searched, 'photo')} and found {counted(summary['craters'], 'crater')} "
            f"of probability {summary['min_probability']:g} or more."
        ]
        if shifts := summary["shifts"]:
            largest = max(shifts, key=lambda shift: shift["shift_m"])
            moved = (
                f"the largest shift is {largest['shift_m']} m ({largest['photo']})"
                if largest["shift_m"]
                else "none had to move"
            )
            lines.append(f"Aligned {counted(len(shifts), 'photo')}; {moved}.")
        if self.coverage is not None and (errors_m := self.coverage["position_error_m"].dropna()).any():
            largest_m = np.fmax(errors_m.max(), self.craters["position_error_m"].max())
            lines.append(f"The position error is typically {errors_m.median():.1f} m, and up to {largest_m:.1f} m.")
        if unaligned := summary["unaligned"]:
            lines.append(f"Could not be aligned: {some([' with '.join(pair['photos']) for pair in unaligned])}.")
        if negatives := summary["negatives"]:
            lines.append(f"Taken for negatives, and turned back: {some(negatives)}.")
        if summary["too_early"]:
            lines.append(
                f"Not taken after {summary['after']}, so not counted as observed: {some(summary['too_early'])}."
            )
        if self.broken:
            lines.append(
                f"INCOMPLETE: the ground of {some([fault['photo'] for fault in self.broken])} was not searched."
            )
        if self.misplaced:
            names = some([fault["photo"] for fault in self.misplaced])
            lines.append(f"INCOMPLETE: perhaps in the wrong place, so not counted as observed: {names}.")
        return "\n".join(lines)
