"""The share of the detections that are craters, as the analyst's verdicts on this film show it."""

from dataclasses import dataclass
from typing import Any

import geopandas as gpd
import numpy as np
import pandas as pd
from scipy.special import expit, log_expit, logit

FEW_CASES = 30  # a share from 30 cases is still uncertain by up to 0.15 either way, at 90 % confidence
_OFFSETS = np.linspace(-12, 12, 241)  # to four times the prior's spread, in steps of 0.1
_PRIOR_SPREAD = 3.0  # of the offset in log odds: the model's probabilities may be far off on other film
_SURE = 0.9  # such detections come late in the queue, so the verdicts may say nothing of them
_ENOUGH_SURE = 5  # verdicts on sure detections: a spot check that costs the analyst little


@dataclass(frozen=True)
class FoundPrecision:
    precision: float
    low: float
    high: float
    """These two bound it with a confidence of 90 %."""
    confirmed: int
    rejected: int
    few_cases: bool
    sure_unchecked: bool
    """Whether hardly any of the detections that the model is sure of has been judged."""


def found_precision(craters: gpd.GeoDataFrame, model: dict[str, Any]) -> FoundPrecision | None:
    """None without a verdict that can score the model. Verdicts that it was trained on cannot.

    The queue shows doubtful craters first, so their share would be too low. Instead the verdicts fix one offset to the
    log odds of all detections, and those without a verdict count by their corrected probability.
    """
    table = craters.reindex(columns=["probability", "verdict", "reviewed_at"]).dropna(subset="probability")
    if until := model.get("verdicts_until"):
        given = pd.to_datetime(table["reviewed_at"], utc=True, format="ISO8601", errors="coerce")
        table = table.assign(verdict=table["verdict"].where(given > pd.Timestamp(until)))
    is_crater, is_wrong = (table["verdict"].astype(object).eq(name).to_numpy() for name in ("crater", "not_crater"))
    judged = is_crater | is_wrong
    if not judged.any():
        return None
    log_odds = logit(table["probability"].to_numpy(float).clip(0.001, 0.999))
    signs = np.where(is_crater[judged], 1, -1)
    log_likelihood = log_expit(signs * (log_odds[judged] + _OFFSETS[:, None])).sum(axis=1)
    log_posterior = log_likelihood - 0.5 * (_OFFSETS / _PRIOR_SPREAD) ** 2
    levels, counts = np.unique(log_odds[~judged].round(2), return_counts=True)
    shares = (is_crater.sum() + expit(levels + _OFFSETS[:, None]) @ counts) / len(table)
    cumulative = np.cumsum(np.exp(log_posterior - log_posterior.max()))
    low, middle, high = shares[np.searchsorted(cumulative, cumulative[-1] * np.array([0.05, 0.5, 0.95]))].tolist()
    is_sure = log_odds >= logit(_SURE)
    sure_unchecked = bool((is_sure & judged).sum() < min(_ENOUGH_SURE, is_sure.sum()))
    few_cases = bool(judged.sum() < FEW_CASES)
    return FoundPrecision(middle, low, high, int(is_crater.sum()), int(is_wrong.sum()), few_cases, sure_unchecked)
