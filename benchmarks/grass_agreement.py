"""How far the sites' figures from the GRASS tools lie from those of `geoboost run`, for the same scans and model."""

import argparse
import tempfile
from pathlib import Path

import geopandas as gpd
import pandas as pd
import rasterio
import shapely

import geoboost
from tests.grass.maps import figures
from tests.grass.project import Mapset, install_toolset
from tests.registration.scenes import CRS, write_scan

TILES = Path(__file__).parents[1] / "sample_tiles"
TURNS_DEG = (0, 20, 90, 125, 180, 250)
PLOTS = {"23 ha": (503_150, 5_400_100, 503_720, 5_400_500), "9 ha": (503_420, 5_400_150, 503_720, 5_400_450)}
TOWN = {"town": (520_200, 5_444_300, 521_700, 5_445_800)}
FIGURES = ["craters", "expected_duds", "suspect_area_m2", "observed_share"]


def compare(folder: Path, toolset: dict, scans: list[Path], reference: Path, plots: dict, model: Path) -> pd.DataFrame:
    """For each plot, the command's figures, and by how many percent those of the tools differ."""
    folder.mkdir(exist_ok=True)
    sites = gpd.GeoDataFrame({"name": list(plots)}, geometry=[shapely.box(*box) for box in plots.values()], crs=CRS)
    mapset = Mapset.create(folder / "project", CRS, toolset)
    mapset.run(f"r.in.gdal input='{reference}' output=reference; g.region raster=reference")
    files = ",".join(map(str, scans))
    rasters = figures(mapset, f"i.geoboost.place input='{files}' reference=reference output=placed")["rasters"]
    mapset.run(f"g.region raster={rasters},reference")
    mapset.run(f"i.geoboost.detect input={rasters} reference=reference load_model='{model}' output=craters")
    tools = []
    for west, south, east, north in plots.values():
        mapset.run(f"g.region w={west} s={south} e={east} n={north} res=10; v.in.region output=plot --overwrite")
        tools += figures(mapset, "r.geoboost.risk input=craters site=plot density=density")["sites"]
    command = geoboost.run(scans, model, folder / "result", reference=reference, site=sites).risk.sites
    command = pd.DataFrame(command[FIGURES]).reset_index(drop=True).astype(float)
    gaps = 100 * (pd.DataFrame(tools)[FIGURES] / command - 1)
    return command.join(gaps.add_suffix("_%")).assign(plot=list(plots))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, nargs="?", help="the folder of measurement data, for the real scans")
    data = parser.parse_args().data
    with rasterio.open(TILES / "test/test-2.tif") as tile:
        grey, transform = tile.read(1), tile.transform
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        toolset = install_toolset(folder)
        model = folder / "craters.model"
        geoboost.train(TILES / "train", TILES / "train/labels.gpkg", model)
        reference = TILES / "test/test-1.tif"
        tables = []
        for turn_deg in TURNS_DEG:
            scans = [folder / f"{turn_deg}" / f"{number}.png" for number in (3001, 3002)]
            with rasterio.open(reference) as tile:
                write_scan(scans[0], tile.read(1), tile.transform, turn_deg)
            write_scan(scans[1], grey, transform, turn_deg)
            tables.append(compare(scans[0].parent, toolset, scans, reference, PLOTS, model).assign(turn_deg=turn_deg))
        if data:
            stack = data.absolute() / "weinsberg"
            scans, reference = sorted(stack.glob("scans/*.png")), stack / "1945-03-19.tif"
            geoboost.train(reference, None, model, overwrite=True)
            tables.append(compare(folder / "real", toolset, scans, reference, TOWN, model))
    print(pd.concat(tables).sort_values("plot", kind="stable").round(2).to_string(index=False))


if __name__ == "__main__":
    main()
