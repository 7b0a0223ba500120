"""Figures as a reader should see them: no false precision, and no small risk rounded to nothing."""

import math

import pandas as pd

from geoboost.wording import counted, some

NO_FIGURE = "–"


def amount(value: float | None) -> str:
    """Two significant digits, or the whole number if it has more."""
    if value is None or pd.isna(value):
        return NO_FIGURE
    if value == 0 or value >= 9.95:
        return f"{value:,.0f}"
    return "< 0.001" if value < 0.001 else f"{value:#.2g}"


def count(value: float | None) -> str:
    return NO_FIGURE if value is None or pd.isna(value) else f"{value:,.0f}"


def chance(value: float) -> str:
    """Never 0 % and never 100 %."""
    if math.isnan(value):
        return NO_FIGURE
    return "> 99 %" if value > 0.99 else "< 0.01 %" if value < 0.0001 else f"{amount(100 * value)} %"


def share(value: float | None) -> str:
    """0 % and 100 % only where they are exact."""
    if value is None or math.isnan(value):
        return "unknown"
    return "< 1 %" if 0 < value < 0.01 else "> 99 %" if 0.99 < value < 1 else f"{100 * value:.0f} %"


FILTERS = {function.__name__: function for function in (amount, count, chance, share, some)} | {"plural": counted}
