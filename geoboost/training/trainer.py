"""The course of a training: correct the labels, sort out the unlabelled ground, plant craters, fit and calibrate."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import geopandas as gpd
import numpy as np

from geoboost.detection.context import Context, craters_of
from geoboost.detection.matching import Ranking
from geoboost.detection.model import Model, Record
from geoboost.geo import Photo
from geoboost.labels.audit import audit_layer, empty_audit
from geoboost.labels.checks import LEAST_LABELS, check_skill, count_labels
from geoboost.labels.photo_labels import PhotoLabels, Role, closest
from geoboost.labels.scene import Scene, within
from geoboost.labels.scoring import ranking
from geoboost.learners import DEFAULT_LEARNER, LEARNERS
from geoboost.simulator.quiet import QUIET_SIDE_M
from geoboost.threads import ordered_map
from geoboost.training.calibration import LABELS_TO_CALIBRATE, fit_to_labels, fit_to_planted
from geoboost.training.effort import Effort
from geoboost.training.folds import FOLDS, make_folds
from geoboost.training.planting import Planter, sizes_to_plant
from geoboost.training.preparation import Prepared
from geoboost.training.shaving import correct_labels
from geoboost.training.simulated import simulated_scenes
from geoboost.training.stages import STEPS, Fitting
from geoboost.training.starter import load_starter
from geoboost.training.unlabelled import shave_negatives, starter_craters, with_craters_marked, with_likely_craters
from geoboost.version import __version__

PLANTED = 6000
"""Enough for a hundred of each size and kind. The time of a training grows with it."""
_LEAST_GROUND_M2 = 2e6  # a few km² hold most kinds of look-alike
_FAINT = 0.3  # only labels can keep such faint craters from becoming false alarms
_LEAST_PLANTED = 120  # so that sizes which no label has are still learnt
_AS_GOOD_AS_PLANTED = 110  # with so many labels, half as many craters are planted
_PLANTED_CUT = 0.3  # under the best for F1, since a missed crater costs more than one more to review
_RECALL_CUTS = (0.0, 0.01, 0.02, 0.05, *np.linspace(0.1, 0.9, 9).round(1).tolist(), 0.95, 0.99)
_SPARED = 0.1  # the first detector's probability from which unlabelled ground is no negative


def train_model(prepared: Prepared, learner: str, effort: Effort) -> tuple[Model, gpd.GeoDataFrame]:
    """The model, and the audit of its labels."""
    truth = prepared.scenes
    shaves = learner == DEFAULT_LEARNER
    corrections = []
    if shaves and prepared.found is not None:
        corrections = correct_labels(truth, prepared.found, prepared.labelled_share, effort.seed, effort.jobs)
    scenes = [own.corrected for own in corrections] or truth

    step_done = effort.counter("Looking at the unlabelled ground", 3)
    starter = load_starter()
    suspects = list(ordered_map(lambda scene: starter_craters(starter, scene), scenes, effort.jobs))
    marked = list(map(with_craters_marked, scenes, suspects, strict=True))
    if prepared.found is not None:
        marked = list(map(_sparing, marked, truth, prepared.found, strict=True))
    step_done()
    filler = simulated_scenes(_photos_to_add(scenes, prepared.found is None), prepared.scale, effort)
    filler = [replace(scene, filler=True) for scene in filler]
    planted = _planter(prepared, count_labels(scenes), effort.seed).planted_scenes([*marked, *filler], effort.jobs)
    step_done()
    if shaves:
        marked = shave_negatives(marked, suspects, planted, effort.seed, effort.jobs)
    step_done()

    likely = list(map(with_likely_craters, scenes, suspects, strict=True))
    model, found, labelled_share = fit_model(prepared, Material(marked, likely, planted, filler), learner, effort)
    audit = audit_layer(corrections, found, labelled_share) if corrections else empty_audit(truth[0].metres.crs)
    return model, audit


@dataclass(frozen=True, eq=False)
class Material:
    """The prepared scenes as they are learnt from, as calibration takes them, and with craters planted."""

    marked: Sequence[Scene]
    likely: Sequence[Scene]
    planted: Sequence[Scene]
    filler: Sequence[Scene] = ()
    """Quiet ground that makes up for too little of the user's."""


def fit_model(
    prepared: Prepared, material: Material, learner: str, effort: Effort
) -> tuple[Model, list[np.ndarray], float]:
    """The model, what it finds on held-out ground of each prepared scene, and the share of craters with a label."""
    truth = prepared.scenes
    scenes = [*material.marked, *material.planted, *material.filler]
    folds = make_folds(scenes, FOLDS, effort.seed)
    fitting = Fitting(scenes, folds, LEARNERS[learner], True, effort.seed, effort.jobs)
    fitted = fitting.run(effort.counter("Training", STEPS))
    spots = fitted.spots[: len(truth)]
    context: Context
    by_labels = prepared.found is not None and count_labels(truth) >= LABELS_TO_CALIBRATE
    if by_labels:
        context, labelled_share = fit_to_labels(truth, spots, prepared.typical_m)
    else:
        context = fit_to_planted(
            [*material.likely, *material.planted, *material.filler], fitted.spots, prepared.typical_m
        )
        labelled_share = prepared.labelled_share
    found = [craters_of(own, context) for own in fitted.spots]
    held_out = ranking(truth, found[: len(truth)])
    cut = _best_cut(held_out, labelled_share) if by_labels else _PLANTED_CUT
    if prepared.found is not None:
        check_skill(held_out, cut)
    measured_on = "labels"
    if prepared.found is None or not folds.independent or held_out.craters < LEAST_LABELS:
        measured_on = "planted"
        held_out = _ranking_of_planted(material.planted, found[len(truth) :])
    precision = held_out.at(cut)[0]
    on_open_ground = _on_open_ground(truth, found[: len(truth)]) if measured_on == "labels" else held_out
    if on_open_ground.craters < LEAST_LABELS:
        on_open_ground = held_out
    record = Record(
        cut=cut,
        precision=precision,
        recall=on_open_ground.at(cut)[1],
        average_precision=held_out.average_precision,
        recall_curve=[[at, on_open_ground.at(at)[1]] for at in sorted({*_RECALL_CUTS, cut})],
        trained_on=[scene.photo.name for scene in truth],
        simulated=any(scene.photo.tags.get("SIMULATED") == "yes" for scene in truth),
        labels=count_labels([replace(scene, labels=scene.labels[~scene.labels.reviewed]) for scene in truth]),
        labelled_ha=sum(scene.labelled.area for scene in truth) / 1e4,
        learner=learner,
        seed=effort.seed,
        version=__version__,
        verdicts=sum(int((scene.labels.reviewed & (scene.labels.role != Role.NEUTRAL)).sum()) for scene in truth),
        verdicts_until=prepared.verdicts_until,
        planted=sum(len(scene.labels.craters) for scene in material.planted if not scene.filler),
        measured_on=measured_on,
        labelled_photos=[_place_of(scene.photo) for scene in truth if len(scene.labels.craters)],
    )
    return Model(prepared.scale, *fitted.stages, context, record), found[: len(truth)], labelled_share


def _on_open_ground(scenes: Sequence[Scene], found: Sequence[np.ndarray]) -> Ranking:
    """The map allows for the craters that other ground hides by itself, and recall must not do so again."""
    return ranking([replace(scene, labelled=scene.labelled - scene.covered) for scene in scenes], found)


def _ranking_of_planted(planted: Sequence[Scene], found: Sequence[np.ndarray]) -> Ranking:
    """On the user's own ground, unless hardly a crater has room there."""
    own = [index for index, scene in enumerate(planted) if not scene.filler]
    if sum(len(planted[index].labels.craters) for index in own) < LEAST_LABELS:
        own = list(range(len(planted)))
    return ranking([replace(planted[i], labelled=planted[i].coverage) for i in own], [found[i] for i in own])


def _planter(prepared: Prepared, label_count: int, seed: int) -> Planter:
    if prepared.found is None:
        return Planter(sizes_to_plant(PLANTED, prepared.scale, prepared.typical_m, seed), seed)
    # Hundreds of labels teach the survey's own craters better. Other kinds would then only add false alarms.
    count = max(round(PLANTED / (1 + (label_count / _AS_GOOD_AS_PLANTED) ** 3)), _LEAST_PLANTED)
    return Planter(sizes_to_plant(count, prepared.scale, prepared.typical_m, seed), seed, _FAINT)


def _photos_to_add(scenes: Sequence[Scene], learns_from_planted: bool) -> int:
    """A few small photos show too few kinds of look-alike for a model that is to be used on others.

    Without labels, there must also be open ground to plant on.
    """
    grounds = [scene.open_ground if learns_from_planted else scene.coverage for scene in scenes]
    lacking_m2 = _LEAST_GROUND_M2 - sum(ground.area for ground in grounds)
    return max(0, round(lacking_m2 / QUIET_SIDE_M**2))


def _sparing(scene: Scene, truth: Scene, found: np.ndarray) -> Scene:
    """The labels know kinds of crater that the starter does not."""
    found = found[(found[:, 3] > _SPARED) & ~within(truth.labelled, found)]
    found = found[closest(found[:, :3], scene.labels.circles)[1] > 1]
    return replace(scene, labels=scene.labels + PhotoLabels.added(found, Role.NEUTRAL))


def _best_cut(held_out: Ranking, labelled_share: float) -> float:
    """With calibrated probabilities, F1 is highest at half that F1 (Lipton, Elkan and Naryanaswamy, 2014)."""
    return round(float(np.clip(held_out.best_f1 / 2 / np.sqrt(labelled_share), 0.2, 0.5)), 2)


def _place_of(photo: Photo) -> dict[str, object]:
    return {"name": photo.name, "lon": round(float(photo.lon_lat[0]), 4), "lat": round(float(photo.lon_lat[1]), 4)}
