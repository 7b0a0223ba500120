"""The points that a surveyor marks on the ground."""

from pathlib import Path

import pandas as pd

from geoboost.geo.crs import WGS84
from geoboost.geo.vectors.kinds import SUSPECTED_DUD
from geoboost.geo.vectors.tables import write_table
from geoboost.risk.mapping import RiskMap

STAKEOUT_FILE = "stakeout.csv"


def write_stakeout(risk: RiskMap, path: Path) -> None:
    """With sites, the findings whose buffer reaches one; otherwise all. Suspected duds come first."""
    marks = risk.marks[risk.marks["counts"]]
    sites = pd.Series("", marks.index)
    if risk.sites is not None:
        sites = (risk.site_marks["ground"] + 1).astype(str).groupby(level=0).agg(" ".join)
        marks = marks[marks.index.isin(sites.index)]
    marks = marks.sort_values("kind", key=lambda kinds: kinds != SUSPECTED_DUD, kind="stable")
    degrees = marks.geometry.to_crs(WGS84)
    table = {
        "point": marks["label"],
        "x": marks.geometry.x.round(1),
        "y": marks.geometry.y.round(1),
        "crs": risk.crs.to_string(),
        "lon": degrees.x.round(7),
        "lat": degrees.y.round(7),
        "kind": marks["kind"],
        "sites": sites.reindex(marks.index),
        **marks[["position_error_m", "buffer_m", "diameter_m"]].astype(float).round(1),
        "probability": marks["probability"].astype(float).round(3),
        "verdict": marks["verdict"],
    }
    write_table(pd.DataFrame(table), path)
