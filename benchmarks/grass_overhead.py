"""Time i.geoboost.detect beside `geoboost detect` on one simulated raster of 64 megapixels."""

import argparse
import tempfile
from pathlib import Path
from statistics import median

import geoboost
from benchmarks.frames import write_scan
from benchmarks.measure import seconds
from benchmarks.review_speed import SAMPLE
from tests.grass.project import Mapset, install_toolset

SIDE_PX = 8000
COMMANDS = {
    "geoboost detect": '"$GEOBOOST" detect scan.tif --model craters.model -o craters.gpkg --overwrite',
    "i.geoboost.detect": "i.geoboost.detect input=scan load_model=craters.model output=craters --overwrite",
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", type=Path, help="a model; without it, one is trained on the sample tiles")
    model = parser.parse_args().model
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        if model:
            (folder / "craters.model").symlink_to(model.absolute())
        else:
            geoboost.train([SAMPLE.parent], SAMPLE.with_name("labels.gpkg"), folder / "craters.model")
        write_scan(folder / "scan.tif", SIDE_PX, tiled=True)
        mapset = Mapset.create(folder / "project", "EPSG:25832", install_toolset(folder))
        mapset.run("r.in.gdal input=scan.tif output=scan; g.region raster=scan")
        plain = Mapset(mapset.path, {"GEOBOOST": mapset.environment["GEOBOOST"], "PATH": "/bin"}, folder)
        runs = [
            [seconds(where.run, command) for where, command in zip((plain, mapset), COMMANDS.values(), strict=True)]
            for _ in range(3)
        ]
        craters = mapset.run("v.db.select -c craters").stdout.count("\n")
    times = [median(column) for column in zip(*runs, strict=True)]
    for tool, time_s in zip(COMMANDS, times, strict=True):
        print(f"{tool}: {time_s:.1f} s")
    print(f"The addon adds {times[1] - times[0]:.1f} s, for {craters:,} craters.")


if __name__ == "__main__":
    main()
