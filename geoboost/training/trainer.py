"""The course of a training: a first detector to learn about the labels, then a second from the corrected ones."""

import itertools
import logging
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace

import geopandas as gpd
import numpy as np

from geoboost import __version__
from geoboost.detection.matching import Ranking
from geoboost.detection.model import Model, Record, Scale
from geoboost.errors import InputError
from geoboost.geo import Photo
from geoboost.labels.audit import audit_layer, empty_audit
from geoboost.labels.checks import LEAST_LABELS, check_sizes, check_skill, count_labels, require_labels, require_samples
from geoboost.labels.labelled_area import aligned_to, near_labels, set_aside, shown_labels, without_unlabelled_ground
from geoboost.labels.loading import load_scenes, size_bare_points
from geoboost.labels.photo_labels import Role
from geoboost.labels.scene import Scene
from geoboost.labels.scoring import ranking
from geoboost.labels.sizing import check_range, choose_scale
from geoboost.labels.table import LabelTable
from geoboost.learners import DEFAULT_LEARNER, LEARNERS
from geoboost.progress import Progress
from geoboost.training.folds import FIRST_FOLDS, FOLDS, make_folds
from geoboost.training.shaving import correct_labels
from geoboost.training.stages import STEPS, Fitted, Fitting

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

    def prepare(self, photos: Sequence[Photo], table: LabelTable, diameters_m: tuple[float, float] | None) -> Prepared:
        left_out: dict[str, str] = {}

        def sort_out(photos: Sequence[Photo], useful: Iterable[bool], reason: str) -> list[Photo]:
            for photo in itertools.compress(photos, [not own for own in useful]):
                left_out[photo.name] = reason
                _log.warning(f"Left out {photo.name}: {reason}.")
            return [photo for photo in photos if photo.name not in left_out]

        self._check_options(diameters_m)
        photos = sort_out(photos, (_is_labelled(photo, table) for photo in photos), "it holds no label")
        is_crater = table.points["role"] == Role.CRATER
        require_labels(int(is_crater.sum()) if photos else 0, "on these photos")
        table = size_bare_points(photos, table, diameters_m, self.jobs, self.progress)
        pixel_m = float(np.quantile([photo.pixel_m for photo in photos], 0.5, method="lower"))
        scale = choose_scale(table.diameters_m[is_crater], diameters_m, pixel_m)
        photos = sort_out(
            photos, (len(scale.levels_on(p.pixel_m)) > 0 for p in photos), "it is too coarse for these craters"
        )
        scenes = load_scenes(photos, table, scale, self.jobs, self.progress)
        photos = sort_out(photos, (bool(scene.tiles) for scene in scenes), "none of its ground is labelled")
        scenes = [scene for scene in scenes if scene.tiles]
        require_samples(scenes, scale)
        check_sizes(scenes)

        label_count = count_labels(scenes)
        first = self._first_round(scenes, scale)
        scenes = list(map(aligned_to, scenes, first.found))
        shown = _showing_their_labels(scenes, first.found)
        sort_out(photos, shown, "its craters are not where the labels are")
        pairs = list(itertools.compress(zip(scenes, first.found, strict=True), shown))
        scenes = [without_unlabelled_ground(scene, found, label_count) for scene, found in pairs]
        require_samples(scenes, scale)
        return Prepared(scale, scenes, replace(first, found=[found for _, found in pairs]), left_out)

    def train(self, prepared: Prepared, learner: str) -> tuple[Model, gpd.GeoDataFrame]:
        """The model, and the audit of its labels."""
        truth = prepared.scenes
        if learner == DEFAULT_LEARNER:
            corrections = correct_labels(
                truth, prepared.first.found, prepared.first.labelled_share, self.seed, self.jobs
            )
            fitted = self._fit([own.corrected for own in corrections], truth, LEARNERS[learner], final=True)
            findings = audit_layer(corrections, fitted.found, fitted.labelled_share)
        else:
            fitted = self._fit(truth, truth, LEARNERS[learner], final=True)
            findings = empty_audit(truth[0].metres.crs)
        held_out = ranking(truth, fitted.found)
        record = self._record(truth, held_out, fitted, learner)
        check_skill(held_out, record.cut)
        return Model(prepared.scale, *fitted.stages, record), findings

    def _check_options(self, diameters_m: tuple[float, float] | None) -> None:
        if diameters_m is not None:
            check_range(diameters_m)
        if self.seed < 0:
            raise InputError(f"The seed must be 0 or more, not {self.seed}.")

    def _first_round(self, scenes: Sequence[Scene], scale: Scale) -> Fitted:
        """Learns only from photos that clearly show their labels, if those hold enough."""
        label_count = count_labels(scenes)
        sure = count_labels([scene for scene in scenes if scene.confirmed])
        choosy = sure >= max(LEAST_LABELS, 0.25 * label_count)
        cautious = [set_aside(s) if choosy and not s.confirmed else near_labels(s, label_count) for s in scenes]
        require_samples(cautious, scale)
        return self._fit(cautious, cautious, "real", final=False)

    def _fit(self, scenes: Sequence[Scene], truth: Sequence[Scene], rule: str, final: bool) -> Fitted:
        folds = make_folds(scenes, FOLDS if final else FIRST_FOLDS, self.seed)
        fitting = Fitting(scenes, folds, rule, final, self.seed, self.jobs)
        return fitting.run(truth, self._counter("Training" if final else "Checking the labels"))

    def _counter(self, stage: str) -> Callable[[], None]:
        steps = itertools.count(1)
        self.progress(stage, 0, STEPS)
        return lambda: self.progress(stage, next(steps), STEPS)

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
            recall_curve=[[at, held_out.at(at)[1]] for at in sorted({*_RECALL_CUTS, cut}) if measured],
            trained_on=[scene.photo.name for scene in scenes],
            simulated=any(scene.photo.tags.get("SIMULATED") == "yes" for scene in scenes),
            labels=count_labels(scenes),
            labelled_ha=sum(scene.labelled.area for scene in scenes) / 1e4,
            learner=learner,
            seed=self.seed,
            version=__version__,
        )


def _is_labelled(photo: Photo, table: LabelTable) -> bool:
    area = table.area_on(photo)
    return len(table.rows_on(photo)) > 0 or (area is not None and area.area > 0)


def _showing_their_labels(scenes: Sequence[Scene], found: Sequence[np.ndarray]) -> list[bool]:
    """False for a photo on which far fewer labels show than on the others, as when it is from before the raid."""
    counts = list(map(shown_labels, scenes, found))
    usual = max((shown / label_count for shown, label_count in counts if label_count >= LEAST_LABELS), default=0)
    return [
        any(scene.labels.reviewed) or shown >= 0.25 * usual * label_count or usual * label_count < 2
        for scene, (shown, label_count) in zip(scenes, counts, strict=True)
    ]
