"""The dates of a result's photos as text. A GIS may have saved that column as dates, or as dates with a time."""

from typing import Any

import pandas as pd


def day_as_text(value: Any) -> str | None:
    """Such as 1945-03-22. None for an empty cell."""
    return None if pd.isna(value) or value == "" else str(value)[: len("YYYY-MM-DD")]


def days_as_text(dates: pd.Series) -> pd.Series:
    return pd.Series([day_as_text(value) for value in dates], dates.index, "string", dates.name)
