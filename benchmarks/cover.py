"""Whether the map claims only what the photos can show: cover on real frames, spoilt photos, woods and saturation."""

import argparse
import logging
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path
from timeit import timeit

import cv2
import geopandas as gpd
import numpy as np
import pandas as pd
import rasterio
import shapely
from affine import Affine
from rasterio.features import geometry_mask

import geoboost
from benchmarks import risk_accuracy
from benchmarks.frames import CRS, ORIGIN, write, write_scan
from benchmarks.sets import SCAN_PX
from geoboost.cover.guide import CoverGuide
from geoboost.detection.detector import detect_photo, find_craters, read_with
from geoboost.detection.matching import match
from geoboost.features.windows import WINDOW_PX
from geoboost.geo import open_photo
from geoboost.geo.circles import circles_of
from geoboost.geo.cover_classes import Cover
from geoboost.geo.host_settings import one_opencv_thread
from geoboost.progress import silent
from geoboost.risk.contours import band
from geoboost.risk.grid import Grid
from geoboost.simulator import Landscape
from geoboost.simulator.canvas import Canvas
from geoboost.simulator.craters import draw_craters_at
from geoboost.simulator.farmland import draw_farmland
from geoboost.simulator.film import expose
from geoboost.simulator.patterns import region
from geoboost.training.starter import load_starter

TILES = Path(__file__).parents[1] / "sample_tiles"
PLOTS_A_PHOTO = 4
CRATERS_PER_HA = (20, 30, 50, 80, 130, 200, 400)


def spoilt(grey: np.ndarray, pixel_m: float) -> dict[str, np.ndarray]:
    """The photo in each form. Cloud and shadow cover its western two thirds."""
    noise = cv2.GaussianBlur(np.random.default_rng(0).standard_normal(grey.shape), (0, 0), 0.6)
    west = np.clip((2 / 3 * grey.shape[1] - np.arange(grey.shape[1])) / 40, 0, 1)
    coarse = cv2.resize(grey, None, fx=pixel_m / 5, fy=pixel_m / 5, interpolation=cv2.INTER_AREA)
    return {
        "cloud": grey * (1 - west) + west * (222 + 6 * noise),
        "shadow": grey * (1 - west) + west * (14 + 0.04 * grey + 4 * noise),
        "haze": 180 + 0.12 * (grey - grey.mean()) + 6 * noise,
        "light haze": 160 + 0.3 * (grey - grey.mean()) + 6 * noise,
        "blurred": cv2.GaussianBlur(grey, (0, 0), 4.2 / pixel_m) + 6 * noise,
        "a little blurred": cv2.GaussianBlur(grey, (0, 0), 1.4 / pixel_m) + 3 * noise,
        "enlarged": cv2.resize(coarse, grey.shape[::-1], interpolation=cv2.INTER_CUBIC),
        "snow": 235 + 0.04 * (grey - grey.mean()) + 4 * noise,
        "grain": 128 + 12 * noise,
        "negative": 255 - grey,
    }


@dataclass(frozen=True)
class Trials:
    shared: Path | None
    work: Path
    jobs: int

    @property
    def data(self) -> Path:
        if self.shared is None:
            sys.exit("This trial needs the folder of measurement data.")
        return self.shared / "data"

    def learnt(self, photos, labels=None):
        return geoboost.train(photos, labels, jobs=self.jobs).model

    @cached_property
    def sample_model(self):
        return self.learnt(TILES / "train", TILES / "train/labels.gpkg")

    @cached_property
    def war_model(self):
        return self.learnt(self.data / "war")

    def sites(self, photos, model, plots: gpd.GeoDataFrame, **options) -> gpd.GeoDataFrame:
        found = geoboost.detect(photos, model, jobs=self.jobs, **options)
        return geoboost.risk_map(found, site=plots, jobs=self.jobs).sites

    def weinsberg(self) -> None:
        """Of the plots that lie at least half on a frame, the observed share of the part that does."""
        reference = self.data / "weinsberg/1945-03-19.tif"
        plots = gpd.read_file(reference.with_name("cover.gpkg"))
        scans = sorted(reference.with_name("scans").glob("*.png"))
        geoboost.place(scans, reference, self.work / "placed", jobs=self.jobs)
        frames = [reference, *sorted((self.work / "placed").glob("*.vrt"))]
        model = self.learnt(frames)
        for frame in frames:
            for name, drawn in (("automatic", None), ("taught by the others", plots)):
                halves = [plots.iloc[::2], plots.iloc[1::2]]
                pairs = [(plots, None)] if drawn is None else zip(halves, halves[::-1], strict=True)
                sites = pd.concat(self.sites(frame, model, scored, cover=told) for scored, told in pairs)
                sites = sites.reset_index()
                shown = sites["observed_share"] + sites["obscured_share"]
                means = (sites["observed_share"] / shown)[shown >= 0.5].groupby(sites["cover"]).mean()
                print(f"{frame.stem}, {name}:", means.round(2).to_dict(), flush=True)
        for frame in sorted(self.data.glob("film/t*/canberra*.tif")):
            views = geoboost.risk_map(geoboost.detect(frame, model, jobs=self.jobs)).evidence.grounds.views
            shares = views.area.groupby(views["cover"].map(lambda value: Cover(value).label)).sum() / views.area.sum()
            print(f"{frame.stem}:", shares.round(2).to_dict())

    def war(self) -> None:
        grounds = geoboost.risk_map(geoboost.detect(self.data / "war", self.war_model, jobs=self.jobs)).evidence.grounds
        sure = gpd.read_file(self.data / "war/craters.gpkg", layer="craters").query("sure")
        observed, churned = (sure.intersects(ground).mean() for ground in (grounds.observed, grounds.churned))
        print(f"Sure craters of war on open or churned ground: {observed:.1%} ({churned:.1%} on churned)")

    def bombed_photos(self) -> Iterator[tuple[Path, object]]:
        yield TILES / "test/test-1.tif", self.sample_model
        if self.shared:
            model = self.learnt(self.data / "film/test")
            yield from ((path, model) for path in sorted(self.data.glob("film/test/*.tif")))
            yield from ((path, self.war_model) for path in sorted(self.data.glob("war/*.tif")))

    def forms(self) -> None:
        """How many of each photo's most bombed plots keep half their chance, or are less than half observed."""
        rows = []
        for path, model in self.bombed_photos():
            with rasterio.open(path) as file:
                grey, transform = file.read(1).astype(float), file.transform
            clean = geoboost.detect(path, model, jobs=self.jobs)
            plots = _most_bombed(clean.craters, (transform @ (0.6 * grey.shape[1], 0))[0])
            before = geoboost.risk_map(clean, site=plots, jobs=self.jobs).sites["dud_chance"]
            for form, pixels in (spoilt(grey, transform.a) | self.covered(grey, transform, plots)).items():
                photo = write(self.work / "spoilt.tif", pixels.clip(1, 255).astype(np.uint8), transform)
                found = geoboost.detect(photo, model, jobs=self.jobs)
                after = geoboost.risk_map(found, site=plots, jobs=self.jobs).sites
                holds = (after["dud_chance"] >= before / 2) | (after["observed_share"] < 0.5)
                rows.append((form, path.stem, f"{holds.sum()}/{len(holds)}"))
                if form == "negative":
                    same = np.mean(match(circles_of(clean.craters), circles_of(found.craters)) >= 0)
                    rows.append(("its craters found on the negative", path.stem, f"{same:.0%}"))
        print(pd.DataFrame(rows).pivot(index=0, columns=1, values=2).to_string())

    def covered(self, grey: np.ndarray, transform: Affine, plots: gpd.GeoDataFrame) -> dict[str, np.ndarray]:
        """Real woods and a real town, laid over each plot and 25 m around it."""
        if self.shared is None:
            return {}
        with rasterio.open(self.data / "weinsberg/1945-03-19.tif") as file:
            frame, zoom = file.read(1).astype(float), file.res[0] / transform.a
        frame = np.interp(frame, *(np.quantile(own, [0.05, 0.5, 0.95]) for own in (frame, grey)))
        under = geometry_mask(plots.buffer(25, join_style="mitre"), grey.shape, transform, invert=True)
        forms = {}
        for name, window in (("woods", np.s_[250:380, 1030:1280]), ("town", np.s_[960:1170, 1600:1770])):
            piece = cv2.resize(frame[window], None, fx=zoom, fy=zoom)
            repeated = np.pad(piece, [(0, side) for side in grey.shape], "symmetric")
            forms[name] = np.where(under, repeated[: grey.shape[0], : grey.shape[1]], grey)
        return forms

    def cases(self) -> None:
        """The set's own unreadable photos, with a model from the sample tiles and with none."""
        script = self.data.with_name("cases.py")
        subprocess.run([sys.executable, script, TILES, self.work, "unreadable"], check=True, capture_output=True)
        plot = gpd.GeoDataFrame(geometry=[shapely.box(503200, 5400200, 503300, 5400300)], crs=CRS)
        for photo in (TILES / "test/test-1.tif", *sorted(self.work.glob("unreadable/*.tif"))):
            sites = [self.sites(photo, model, plot).iloc[0] for model in (self.sample_model, None)]
            print(
                photo.stem, *(f"chance {s.dud_chance:.1%}, observed {s.observed_share:.0%};" for s in sites), flush=True
            )

    def negatives(self) -> None:
        """How often random pieces of the real photos, and their negatives, are taken for what they are."""
        paths = [
            *self.data.glob("film/t*/*.tif"),
            *self.data.glob("war/*.tif"),
            *self.data.glob("weinsberg/scans/*.png"),
        ]
        random = np.random.default_rng(0)
        rows = []
        for path in sorted(paths):
            with rasterio.open(path) as file:
                whole = file.read(1)
            pixel_m = open_photo(path).pixel_m if path.suffix == ".tif" else 1.8
            corners = random.integers(250, 900, (8 * (min(whole.shape) > 1400), 2))
            pieces = [
                ("whole", whole),
                *(("400 px", whole[top : top + 400, left : left + 400]) for top, left in corners),
            ]
            for size, piece in pieces:
                for is_negative in (False, True):
                    pixels = 255 - piece if is_negative else piece
                    photo = open_photo(write(self.work / "piece.tif", pixels, ORIGIN @ Affine.scale(pixel_m, -pixel_m)))
                    taken = read_with(load_starter(), photo, load_starter().scale, CoverGuide()).photo.negative
                    rows.append((size, "negative" if is_negative else "positive", taken == is_negative))
                    if size == "whole" and taken != is_negative:
                        print(f"Mistaken: the {rows[-1][1]} of {path.stem}")
        print(pd.DataFrame(rows, columns=["size", "kind", "right"]).groupby(["size", "kind"]).agg(["sum", "size"]))

    def woods(self, raids: int = 100) -> None:
        plots = pd.concat(map(raid_with_woods, range(raids)))
        plots = plots[plots["obscured_share"] > 0.5]
        stated = plots.dropna(subset="dud_chance")
        print(f"{len(plots):,} plots in the woods of {raids} simulated raids; {len(stated):,} get a figure")
        print(f"The upper bound holds for {(stated['due'] <= stated['dud_chance_upper']).mean():.1%}")
        print(f"Its median is {stated['dud_chance_upper'].median():.1%}")
        print(f"Mean chance: stated {stated['dud_chance'].mean():.2%}, true {stated['due'].mean():.2%}")

    def saturation(self) -> None:
        """A site of 9 ha in the middle of a target of 16 ha."""
        site = gpd.GeoDataFrame(geometry=[shapely.box(500_150, 5_399_550, 500_450, 5_399_850)], crs=CRS)
        for seed, name in ((1, "sample"), (2, "sample"), (3, "no")):
            figures = []
            for per_ha in CRATERS_PER_HA:
                photo = write_target(self.work / "target.tif", per_ha, seed)
                row = self.sites(photo, self.sample_model if name == "sample" else None, site).iloc[0]
                figures.append(
                    f"{per_ha}: {row.expected_duds:.0f}{' saturated' * bool(row.saturated)} ({row.observed_share:.0%})"
                )
            print(f"Seed {seed}, {name} model. Craters a hectare: duds (observed).", "; ".join(figures), flush=True)

    @one_opencv_thread
    def cost(self) -> None:
        """CPU seconds on one thread, for the whole search of a photo and for the same without its cover."""
        photos = [write_scan(self.work / "full-scan.tif", SCAN_PX, tiled=True)]
        if self.shared:
            photos += [*sorted(self.data.glob("film/t*/*.tif")), *sorted(self.work.glob("placed/1947*.vrt"))]
        for path in photos:
            photo = open_photo(path)
            model = self.learnt(path)

            def bare(photo=photo, model=model) -> None:
                view = photo.view(model.scale.pixel_m)
                find_craters(model, view, model.scale.levels_on(photo.pixel_m), 1, silent, WINDOW_PX)
                view.coverage(photo.crs)

            without, whole = _least_cpu_seconds(bare, partial(detect_photo, model, photo, min_probability=0.001))
            print(f"{path.stem}: {without:.3f} s without, {whole:.3f} s with, {whole / without - 1:+.0%}", flush=True)


def _least_cpu_seconds(*works: Callable[[], object]) -> np.ndarray:
    """They take turns, so that a slow minute of the machine hits all alike."""
    return np.min([[timeit(work, timer=time.process_time, number=1) for work in works] for _ in range(10)], axis=0)


def _most_bombed(craters: gpd.GeoDataFrame, east_m: float) -> gpd.GeoDataFrame:
    """Plots of 1 ha west of `east_m` that do not overlap."""
    squares = craters[craters.geometry.x < east_m - 50].buffer(50, cap_style="square")
    chosen = []
    for square in sorted(squares, key=lambda square: -craters.within(square).sum()):
        if len(chosen) < PLOTS_A_PHOTO and not shapely.intersects(chosen, square).any():
            chosen.append(square)
    return gpd.GeoDataFrame(geometry=chosen, crs=craters.crs)


def raid_with_woods(seed: int) -> pd.DataFrame:
    """The plots of a simulated raid. A third of the ground is under woods of up to 1 km, which hide every crater."""
    random = np.random.default_rng([seed, 1])
    grid = Grid(20.0)
    window = grid.window_around(risk_accuracy.COVERAGE)
    depth = region(window.shape, 1 / 3, random.uniform(300, 1000) / grid.cell_m, random)
    woods = shapely.union_all(band(depth, window, grid, 0, np.inf))
    return risk_accuracy.trial(seed, plots=150, woods=woods)[0]


def write_target(path: Path, per_ha: float, seed: int) -> Path:
    """Simulated farmland of 600 m, whose middle 400 m were bombed evenly. Later craters fall on earlier ones."""
    random = np.random.default_rng(seed)
    canvas = Canvas(Landscape(seed), (0, 0, 600, 600), 0.6)
    draw_farmland(canvas)
    count = round(16 * per_ha)
    draw_craters_at(canvas, np.column_stack([random.uniform(100, 500, (count, 2)), 5 * 3 ** random.beta(3, 3, count)]))
    return write(path, expose(canvas.lit(150, 35), random, border=False), ORIGIN @ Affine.scale(0.6, -0.6))


SIMULATED = ("forms", "woods", "saturation", "cost")
TRIALS = ("weinsberg", "war", "cases", "negatives", *SIMULATED)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("shared", nargs="?", type=Path, help="the folder with data/ and cases.py")
    parser.add_argument("--only", nargs="+", choices=TRIALS)
    parser.add_argument("--jobs", type=int, default=1)
    arguments = parser.parse_args()
    logging.getLogger("geoboost").setLevel(logging.ERROR)
    with tempfile.TemporaryDirectory() as work:
        trials = Trials(arguments.shared, Path(work), arguments.jobs)
        for name in arguments.only or (TRIALS if arguments.shared else SIMULATED):
            getattr(trials, name)()


if __name__ == "__main__":
    main()
