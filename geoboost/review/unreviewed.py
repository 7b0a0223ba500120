"""A stored result as it was before any review, so that the verdicts of today can be applied to it."""

from dataclasses import replace

import geopandas as gpd
import numpy as np
import pandas as pd

from geoboost.geo import CraterSet
from geoboost.geo.vectors.craters import ADDED, MISSED, sources_of
from geoboost.review.corrected import uncorrected

AS_WRITTEN = "as_written"
"""The key in a result's metadata of what it held when geoboost wrote it."""
REVIEW_COLUMNS = ["verdict", "reviewed_at", "comment", "added", MISSED]


def drawn_rows(result: CraterSet) -> np.ndarray:
    """Which craters geoboost did not write. A row that was copied and pasted repeats an id."""
    ids = pd.to_numeric(result.craters["crater_id"], errors="coerce")
    written = result.metadata.get(AS_WRITTEN, {})
    is_ours = (ids <= written.get("last_id", np.inf)) & (sources_of(result.craters) != ADDED)
    is_ours |= ids.isin([int(number) for number in written.get("verdicts", {})])
    return (~is_ours | ids.duplicated()).to_numpy()


def without_review(result: CraterSet) -> CraterSet:
    """The result without all that comes from verdicts and from drawing."""
    craters = result.craters[~drawn_rows(result) & (sources_of(result.craters) != ADDED)]
    craters = uncorrected(craters).drop(columns=REVIEW_COLUMNS, errors="ignore")
    findings = result.findings
    if findings is not None:
        findings = findings[~drawn_findings(findings) & (findings["source"] != ADDED)]
    return replace(result, craters=craters.astype({"crater_id": "int64"}), findings=findings)


def drawn_findings(findings: gpd.GeoDataFrame) -> pd.Series:
    return findings["finding_id"].isna() | findings["finding_id"].duplicated()
