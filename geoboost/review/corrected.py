"""Craters whose place or size the analyst has corrected, and what they were before."""

import geopandas as gpd
import numpy as np
import shapely

CORRECTION = ["moved_east_m", "moved_north_m", "former_diameter_m"]
"""The columns of a verdict, and of its crater, that say what was corrected. Empty if nothing was."""


def is_corrected(marks: gpd.GeoDataFrame) -> np.ndarray:
    return marks.reindex(columns=CORRECTION)["moved_east_m"].notna().to_numpy()


def uncorrected(marks: gpd.GeoDataFrame) -> gpd.GeoDataFrame:
    """Craters or verdicts at the place and with the size that the model or the catalogue gave them."""
    if (corrected := is_corrected(marks)).any():
        xy = shapely.get_coordinates(marks.geometry) - marks[CORRECTION[:2]].astype(float).fillna(0).to_numpy()
        diameters_m = marks["diameter_m"].mask(corrected, marks["former_diameter_m"].astype(float))
        marks = marks.assign(diameter_m=diameters_m).set_geometry(shapely.points(xy), crs=marks.crs)
    return marks.drop(columns=CORRECTION, errors="ignore")


def with_corrections(craters: gpd.GeoDataFrame, verdicts: gpd.GeoDataFrame) -> gpd.GeoDataFrame:
    """The craters that `row` of the verdicts names get the place and the size that these have corrected."""
    verdicts = verdicts[is_corrected(verdicts)]
    if verdicts.empty:
        return craters
    rows = verdicts["row"].to_numpy()
    former = uncorrected(craters.loc[rows])
    craters = craters.assign(**craters.reindex(columns=CORRECTION).astype(float))
    moves_m = shapely.get_coordinates(verdicts.geometry) - shapely.get_coordinates(former.geometry)
    craters.loc[rows, CORRECTION] = np.column_stack([moves_m, former["diameter_m"]])
    craters.loc[rows, "diameter_m"] = verdicts["diameter_m"].to_numpy()
    craters.loc[rows, craters.geometry.name] = verdicts.geometry.to_numpy()
    return craters
