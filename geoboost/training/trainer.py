"""The course of a training: a first detector to learn about the labels, then a second from the corrected ones."""

import itertools
import logging
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import geopandas as gpd
import numpy as np

from geoboost import __version__
from geoboost.detection.matching import Ranking
from geoboost.detection.model import Model, Record, Scale
from geoboost.errors import InputError
from geoboost.geo import Photo
from geoboost.learners import DEFAULT_LEARNER, LEARNERS
from geoboost.progress import Progress
from geoboost.training import audit, ground
from geoboost.training.catalogue import Catalogue
from geoboost.training.folds import make_folds
from geoboost.training.loading import load_scenes, size_bare_points
from geoboost.training.marks import Role
from geoboost.training.scene import Scene
from geoboost.training.shaving import Shaved, label_samples, shave_labels
from geoboost.training.sizing import choose_scale
from geoboost.training.stages import STEPS, Fitted, Fitting
from geoboost.training.validation import ranking

LEAST_LABELS = 10
_FIRST_FOLDS, _FOLDS = 3, 5
_RECALL_CUTS = (0.0, 0.01, 0.02, 0.05, *np.linspace(0.1, 0.9, 9).round(1).tolist(), 0.95, 0.99)
_log = logging.getLogger("geoboost")


@dataclass(frozen=True, eq=False)
class Prepared:
    """The photos that show their labels, aligned, with the ground that counts as labelled."""

    scale: Scale
    scenes: list[Scene]
    first: Fitted
    left_out: dict[str, str]
    """The reason for each photo that is not learnt from."""


@dataclass(frozen=True, eq=False)
class Trainer:
    seed: int
    jobs: int | None
    progress: Progress

    def prepare(
        self, photos: Sequence[Photo], catalogue: Catalogue, diameters_m: tuple[float, float] | None
    ) -> Prepared:
        left_out = {photo.name: "it holds no label" for photo in photos if not _is_labelled(photo, catalogue)}
        photos = [photo for photo in photos if photo.name not in left_out]
        _require_labels(int((catalogue.points["role"] == Role.CRATER).sum()) * bool(photos), "on these photos")
        catalogue = size_bare_points(photos, catalogue, diameters_m, self.jobs, self.progress)
        crater_m = catalogue.diameters_m[catalogue.points["role"] == Role.CRATER]
        scale = choose_scale(
            crater_m, diameters_m, float(np.quantile([p.pixel_m for p in photos], 0.5, method="lower"))
        )
        left_out |= {
            p.name: "it is too coarse for these craters" for p in photos if not len(scale.levels_on(p.pixel_m))
        }
        photos = [photo for photo in photos if photo.name not in left_out]
        scenes = load_scenes(photos, catalogue, scale, self.jobs, self.progress)
        _require_samples(scenes, scale)
        sure = _count_labels([scene for scene in scenes if scene.confirmed])
        doubt = sure >= max(LEAST_LABELS, 0.25 * _count_labels(scenes))
        cautious = [ground.set_aside(s) if doubt and not s.confirmed else ground.near_labels(s) for s in scenes]
        first = self._fit(cautious, cautious, "real", final=False)
        scenes = list(map(ground.aligned_to, scenes, first.found))
        shown = _showing_their_labels(scenes, first.found)
        left_out |= {
            s.photo.name: "its craters are not where the labels are"
            for s, ok in zip(scenes, shown, strict=True)
            if not ok
        }
        found = list(itertools.compress(first.found, shown))
        scenes = list(map(ground.without_unlabelled_ground, itertools.compress(scenes, shown), found))
        _require_samples(scenes, scale)
        for name, reason in left_out.items():
            _log.warning(f"Left out {name}: {reason}.")
        return Prepared(scale, scenes, replace(first, found=found), left_out)

    def train(self, prepared: Prepared, learner: str) -> tuple[Model, gpd.GeoDataFrame]:
        """The model, and the audit of its labels."""
        truth = prepared.scenes
        scenes, findings = self._correct(prepared) if learner == DEFAULT_LEARNER else (truth, audit.nothing(truth[0]))
        fitted = self._fit(scenes, truth, LEARNERS[learner], final=True)
        record = self._record(truth, ranking(truth, fitted.found), fitted, learner)
        return Model(prepared.scale, *fitted.stages, record), findings

    def _fit(self, scenes: Sequence[Scene], truth: Sequence[Scene], rule: str, final: bool) -> Fitted:
        folds = make_folds(scenes, _FOLDS if final else _FIRST_FOLDS, self.seed)
        fitting = Fitting(scenes, folds, rule, final, self.seed, self.jobs)
        return fitting.run(truth, self._counter("Training" if final else "Checking the labels"))

    def _counter(self, stage: str) -> Callable[[], None]:
        steps = itertools.count(1)
        self.progress(stage, 0, STEPS)
        return lambda: self.progress(stage, next(steps), STEPS)

    def _correct(self, prepared: Prepared) -> tuple[list[Scene], gpd.GeoDataFrame]:
        found = prepared.first.found
        moved = list(map(audit.moved_onto, prepared.scenes, found))
        unlabelled = [
            audit.unlabelled_craters(*pair, prepared.first.labelled_share) for pair in zip(moved, found, strict=True)
        ]
        wary = [audit.corrected(scene, np.empty(0, int), own) for scene, own in zip(moved, unlabelled, strict=True)]
        samples = label_samples(wary, found, make_folds(wary, _FIRST_FOLDS, self.seed), self.seed)
        shaved = shave_labels(samples, self.seed, self.jobs)
        ends = np.cumsum([len(scene.marks.craters) for scene in moved])[:-1]
        each = list(map(Shaved, np.split(shaved.hardness, ends), np.split(shaved.dropped, ends)))
        findings = audit.hardest_first(list(map(audit.findings, prepared.scenes, moved, each, unlabelled, found)))
        return list(map(audit.corrected, moved, [own.dropped for own in each], unlabelled)), findings

    def _record(self, scenes: Sequence[Scene], held_out: Ranking, fitted: Fitted, learner: str) -> Record:
        # With calibrated probabilities, F1 is highest at a cut of half that F1 (Lipton, Elkan and Naryanaswamy, 2014).
        cut = round(float(np.clip(held_out.best_f1 / 2 / np.sqrt(fitted.labelled_share), 0.2, 0.5)), 2)
        precision, recall = held_out.at(cut)
        measured = fitted.independent and held_out.craters >= LEAST_LABELS
        return Record(
            cut=cut,
            precision=precision if measured else None,
            recall=recall if measured else None,
            average_precision=held_out.average_precision if measured else None,
            recall_curve=[[at, held_out.at(at)[1]] for at in sorted({*_RECALL_CUTS, cut})],
            trained_on=[scene.photo.name for scene in scenes],
            simulated=any(scene.photo.tags.get("SIMULATED") == "yes" for scene in scenes),
            labels=_count_labels(scenes),
            labelled_ha=sum(scene.labelled.area for scene in scenes) / 1e4,
            learner=learner,
            seed=self.seed,
            version=__version__,
        )


def _is_labelled(photo: Photo, catalogue: Catalogue) -> bool:
    area = catalogue.area_on(photo)
    return len(catalogue.rows_on(photo)) > 0 or (area is not None and area.area > 0)


def _count_labels(scenes: Sequence[Scene]) -> int:
    return len({number for scene in scenes for number in scene.marks.craters.number})


def _require_labels(count: int, where: str) -> None:
    if count < LEAST_LABELS:
        raise InputError(
            f"Training needs at least {LEAST_LABELS} labelled craters, and there are {count} {where}. "
            "Mark more, for example with `geoboost label`; a hundred or so make a good model."
        )


def _require_samples(scenes: Sequence[Scene], scale: Scale) -> None:
    _require_labels(
        _count_labels(scenes), f"of {scale.smallest_m:.3g} to {scale.largest_m:.3g} m on the photos' ground"
    )
    craters_m2 = sum((scene.marks.craters.circles[:, 2] ** 2).sum() for scene in scenes)
    if sum(scene.labelled.area for scene in scenes) < min(2 * craters_m2, 1e4):
        raise InputError(
            "The labelled area holds too little of the photos' ground to learn what is not a crater. "
            "Check that it lies on the photos, and draw it around whole groups of craters."
        )


def _showing_their_labels(scenes: Sequence[Scene], found: Sequence[np.ndarray]) -> list[bool]:
    """False for a photo on which far fewer labels show than on the others, as when it is from before the raid."""
    counts = list(map(ground.shown_labels, scenes, found))
    usual = max((shown / labels for shown, labels in counts if labels >= LEAST_LABELS), default=0)
    return [
        scene.confirmed or any(scene.marks.reviewed) or shown >= 0.25 * usual * labels or usual * labels < 2
        for scene, (shown, labels) in zip(scenes, counts, strict=True)
    ]
