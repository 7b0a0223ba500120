"""Craters found with no labels and no model: on real wartime photos, on quiet ground, and on the other sets."""

import argparse
import logging
import runpy
import tempfile
from dataclasses import dataclass
from pathlib import Path

import geopandas as gpd
import numpy as np
import shapely

import geoboost
from benchmarks.real_craters import turned, with_lone_craters
from benchmarks.sets import LOWEST_PROBABILITY, simulated_set
from geoboost.detection.matching import match
from geoboost.geo import open_photo
from geoboost.geo.circles import circles_of
from geoboost.learners import DEFAULT_LEARNER

TURN_DEG = 17
SURE = 0.7
LONE_FRAMES = 3


@dataclass(frozen=True)
class Trials:
    shared: Path
    work: Path
    seed: int
    jobs: int | None
    learner: str

    @property
    def war_photos(self) -> Path:
        return self.shared / "data/war"

    @property
    def quiet_frame(self) -> Path:
        return self.shared / "data/weinsberg/1945-03-19.tif"

    def learnt(self, photos, labels=None, **options):
        return geoboost.train(photos, labels, seed=self.seed, jobs=self.jobs, learner=self.learner, **options).model

    def scores(self, photos: Path, model, cut: float | None = None) -> dict[str, float]:
        found = self.work / "found.gpkg"
        geoboost.detect(photos, model, found, min_probability=cut, overwrite=True, jobs=self.jobs)
        return runpy.run_path(str(self.shared / "score.py"))["score"](photos / "craters.gpkg", found)

    def figures_on(self, photos: Path, model) -> dict[str, float]:
        truth = gpd.read_file(photos / "craters.gpkg", layer="craters")
        counted = (truth["diameter_m"].between(5, 40) & truth.get("sure", True)).sum()
        at_cut = self.scores(photos, model)
        mapped = geoboost.risk_map(geoboost.detect(photos, model, jobs=self.jobs), jobs=self.jobs).summary()
        return {
            "average precision": self.scores(photos, model, LOWEST_PROBABILITY)["ap"],
            **{name: at_cut[name] for name in ("precision", "recall", "f1")},
            "mapped / true": (mapped["estimated_craters"] or 0) / counted,
        }

    def war(self) -> dict[str, float]:
        """Also how many sure detections are found again when everything is done anew on turned photos."""
        model = self.learnt(self.war_photos)
        for photo in self.war_photos.glob("*.tif"):
            turned(photo, self.work / photo.name, TURN_DEG)
        before = geoboost.detect(self.war_photos, model, jobs=self.jobs).craters.query(f"probability >= {SURE}")
        after = geoboost.detect(self.work, self.learnt(self.work), jobs=self.jobs).craters
        kept = np.mean(match(circles_of(before), circles_of(after)) >= 0)
        return self.figures_on(self.war_photos, model) | {"kept when turned": kept}

    def each(self) -> dict[str, float]:
        """Average precision when each photo of `war` is all that there is to learn from."""
        figures = {}
        for photo in sorted(self.war_photos.glob("*.tif")):
            found = geoboost.detect(photo, self.learnt(photo), min_probability=LOWEST_PROBABILITY, jobs=self.jobs)
            figures[photo.stem] = geoboost.evaluate(found, photo.with_name("craters.gpkg"), diameters=(5, 40))
        return {name: scores.average_precision for name, scores in figures.items()}

    def film(self) -> dict[str, float]:
        return self.figures_on(self.shared / "data/film/test", self.learnt(self.shared / "data/film/test"))

    def mars(self) -> dict[str, float]:
        return self.figures_on(self.shared / "data/mars/test", self.learnt(self.shared / "data/mars/test"))

    def quiet(self) -> dict[str, float]:
        survey = geoboost.detect(self.quiet_frame, self.learnt(self.quiet_frame), jobs=self.jobs)
        mapped = geoboost.risk_map(survey, jobs=self.jobs).summary()
        km2 = survey.searched.area / 1e6
        return {"detections a km²": mapped["craters"] / km2, "mapped a km²": (mapped["estimated_craters"] or 0) / km2}

    def lone(self) -> dict[str, float]:
        hits = []
        false = 0
        for frame in range(LONE_FRAMES):
            photo = self.work / "lone.tif"
            truth = with_lone_craters(self.war_photos, self.quiet_frame, photo, LONE_FRAMES * self.seed + frame)
            found = geoboost.detect(photo, self.learnt(photo), jobs=self.jobs).craters
            claims = match(circles_of(found), circles_of(truth))
            hits += np.isin(np.arange(len(truth)), claims).tolist()
            false += (claims < 0).sum()
        return {"found": np.mean(hits), "other detections a frame": false / LONE_FRAMES}

    def square(self) -> dict[str, float]:
        """Average precision on the rest of each photo, without and with the labels of a square of a quarter of it."""
        labels = self.war_photos / "craters.gpkg"
        everything = gpd.read_file(labels, layer="craters")
        figures = []
        for photo in sorted(self.war_photos.glob("*.tif")):
            whole = open_photo(photo).footprint(everything.crs)
            own = everything[everything["photo"] == photo.name]
            square = _square_of_a_third(own[own["sure"]], whole, np.random.default_rng(self.seed))
            area, rest = (gpd.GeoDataFrame(geometry=[shape], crs=own.crs) for shape in (square, whole - square))
            models = self.learnt(photo), self.learnt(photo, own[own.within(square)], area=area)
            found = [geoboost.detect(photo, m, min_probability=LOWEST_PROBABILITY, jobs=self.jobs) for m in models]
            figures.append(
                [geoboost.evaluate(f, labels, area=rest, diameters=(5, 40)).average_precision for f in found]
            )
        without, labelled = np.transpose(figures)
        return {"without": without.mean(), "with": labelled.mean(), "photos improved": (labelled > without).sum()}


def _square_of_a_third(craters: gpd.GeoDataFrame, whole: shapely.Polygon, random: np.random.Generator):
    """Of some squares around craters, the one that comes nearest to holding a third of them."""
    centres = craters.geometry.sample(20, random_state=random)
    squares = centres.buffer(np.sqrt(whole.area) / 4, cap_style="square").intersection(whole)
    return min(squares, key=lambda square: abs(craters.within(square).mean() - 1 / 3))


TRIALS = ("war", "each", "film", "mars", "quiet", "lone", "square")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("shared", nargs="?", type=Path, help="the folder with data/ and score.py")
    parser.add_argument("--only", nargs="+", choices=TRIALS, default=TRIALS)
    parser.add_argument("--seeds", type=int, nargs="+", default=[0, 1, 2])
    parser.add_argument("--learner", default=DEFAULT_LEARNER, help="adaboost is the same without shaving")
    parser.add_argument("--jobs", type=int)
    arguments = parser.parse_args()
    logging.getLogger("geoboost").setLevel(logging.ERROR)
    if arguments.shared is None:
        with tempfile.TemporaryDirectory() as work:
            photos = simulated_set(Path(work)) / "test"
            found = geoboost.detect(photos, min_probability=LOWEST_PROBABILITY, jobs=arguments.jobs)
            print("Simulated photos:", geoboost.evaluate(found, photos / "craters.gpkg").text())
        return
    for trial in arguments.only:
        rows = []
        for seed in arguments.seeds:
            with tempfile.TemporaryDirectory() as work:
                rows.append(
                    getattr(Trials(arguments.shared, Path(work), seed, arguments.jobs, arguments.learner), trial)()
                )
        print(
            f"{trial}:",
            "; ".join(f"{name} " + " ".join(f"{row[name]:.3f}" for row in rows) for name in rows[0]),
            flush=True,
        )


if __name__ == "__main__":
    main()
