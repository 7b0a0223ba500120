"""Fitting all stages of the detector, each on what the stage before it makes of ground that it has not seen."""

import itertools
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from geoboost.boosting import Forest, Settings
from geoboost.detection.candidates import Candidates, Prefilter
from geoboost.detection.cascade import Cascade
from geoboost.detection.classifier import Classifier, appearance_terms, growth, light_on
from geoboost.detection.context import Spots, merge_candidates
from geoboost.detection.log_odds import weighted
from geoboost.features.texture import FEATURE_NAMES, texture_vectors
from geoboost.labels.checks import count_labels, require_look_alikes
from geoboost.labels.photo_labels import closest
from geoboost.labels.scene import Scene, Tile, within
from geoboost.threads import ordered_map
from geoboost.training.calibration import LABELS_TO_CALIBRATE, fit_appearance, gauges
from geoboost.training.cascade import fit_cascades
from geoboost.training.examples import Examples
from geoboost.training.folds import Folds
from geoboost.training.pasting import paste_craters
from geoboost.training.samples import Held, Rows, fit_forests

# A tree sees an eighth of the features and a sample of the rows. That is faster, and keeps it from learning noise.
# The prefilter takes larger steps, because its first trees must already sort out most peaks.
PREFILTER = Settings(trees=300, depth=4, shrinkage=0.2, feature_share=0.125, l2=5.0, split_rows=8000)
CLASSIFIER = Settings(trees=400, depth=4, shrinkage=0.13, feature_share=0.125, l2=5.0, split_rows=5000)
SIZER = Settings("squared", trees=150, depth=4, shrinkage=0.1, feature_share=0.125, l2=20.0, split_rows=3000)
STEPS = 4
"""How often `Fitting.run` reports progress."""
_EARLY_TREES = 40  # they cost a tenth of a texture vector
_SHARES = (0.2, 0.06)  # of the peaks on background, what passes those trees, and what passes all
_MOST_WIDENING = 4  # faint craters need it: with a third of the candidates, average precision falls by 0.01 or more
_LOST_CRATERS = 0.01  # the share that a gate may cost
_BATCH = 4096  # peaks for one thread at a time


@dataclass(frozen=True, eq=False)
class Fitted:
    stages: tuple[Cascade, Prefilter, Classifier]
    spots: list[Spots]
    """For each scene, from models that had not seen their ground."""


@dataclass(frozen=True, eq=False)
class Fitting:
    """One round of training. The stages of a `final` one learn from all folds, and have twice the trees."""

    scenes: Sequence[Scene]
    folds: Folds
    rule: str
    final: bool
    seed: int
    jobs: int | None

    @property
    def models(self) -> list[Held]:
        return [*range(self.folds.count), *([None] if self.final else [])]

    def run(self, step_done: Callable[[], None]) -> Fitted:
        random = np.random.default_rng(self.seed)
        pasted_tiles = paste_craters(self.scenes, self.folds, random)
        examples = Examples(self.scenes, self.folds, pasted_tiles, random)
        cascades = fit_cascades(self.scenes, examples.pasted_tiles, self.folds, self.models, self.seed, self.jobs)
        step_done()
        peaks = [self._held_out_peaks(scene, cascades) for scene in self.scenes]
        require_look_alikes(self.scenes, peaks)
        step_done()
        prefilters = self._forests(
            Rows.joined([*examples.of_labels(sunlit=False), *examples.of_peaks(peaks)]), PREFILTER
        )
        prefilter, candidates = self._prefilter(peaks, prefilters)
        step_done()
        classifier, spots = self._classify(candidates, examples)
        step_done()
        return Fitted((cascades[self.models[-1]], prefilter, classifier), spots)

    def _forests(self, rows: Rows, settings: Settings) -> dict[Held, Forest]:
        rule = settings.rule if settings.rule == "squared" else self.rule
        trees = settings.trees if self.final else settings.trees // 2
        # The contrast is a share of the photo's range of grey, which differs from a crop to its frame to the next film.
        rows.vectors[:, FEATURE_NAMES.index("contrast")] = 0
        return fit_forests(rows, replace(settings, rule=rule, trees=trees, seed=self.seed), self.models, self.jobs)

    def _held_out_peaks(self, scene: Scene, cascades: dict[Held, Cascade]) -> np.ndarray:
        def search(tile: Tile) -> np.ndarray:
            parts = [np.empty((0, 4))]
            for fold, box in self.folds.boxes(scene, tile.box):
                peaks = cascades[fold].peaks(tile.pyramid, box, scene.levels_m)
                parts.append(peaks[self.folds.at(scene, peaks) == fold])
            return np.concatenate(parts)

        peaks = np.unique(np.concatenate(list(ordered_map(search, scene.tiles, self.jobs))), axis=0)
        return peaks[within(scene.coverage, peaks)]

    def _prefilter(self, peaks: list[np.ndarray], forests: dict[Held, Forest]) -> tuple[Prefilter, list[Candidates]]:
        each = [
            (scene, own[:, :3], self._prefilter_scores(scene, own[:, :3], forests))
            for scene, own in zip(self.scenes, peaks, strict=True)
        ]
        backgrounds = [scores[scene.is_background(circles)] for scene, circles, scores in each]
        chosen = gauges(self.scenes, list(map(len, backgrounds)))
        background = np.concatenate(list(itertools.compress(backgrounds, chosen)))
        craters = np.concatenate([_best_of_each_label(*own) for own in each])
        gates = [_gate(background[:, i], craters[:, i], share) for i, share in enumerate(_SHARES)]
        candidates = []
        for scene, circles, scores in each:
            passed = (scores > gates).all(axis=1)
            candidates.append(Candidates.of(circles[passed], scene.patches(circles[passed]), scores[passed, 1]))
        return Prefilter(forests[self.models[-1]], _EARLY_TREES, *gates), candidates

    def _prefilter_scores(self, scene: Scene, circles: np.ndarray, forests: dict[Held, Forest]) -> np.ndarray:
        """Held-out scores after the early trees, and after all."""
        early = {held: forest[:_EARLY_TREES] for held, forest in forests.items()}

        def score(batch: np.ndarray) -> np.ndarray:
            vectors = scene.vectors(batch, sunlit=False)
            fold = self.folds.at(scene, batch)
            return np.column_stack([_by_fold(early, fold, vectors), _by_fold(forests, fold, vectors)])

        return np.concatenate(list(ordered_map(score, np.array_split(circles, 1 + len(circles) // _BATCH), self.jobs)))

    def _classify(self, each: list[Candidates], examples: Examples) -> tuple[Classifier, list[Spots]]:
        classes = [examples.classify(index, own.circles) for index, own in enumerate(each)]
        crater, background, excluded = map(np.concatenate, zip(*classes, strict=True))
        known = crater | background
        counts = list(map(len, each))
        weights = np.where(
            crater, *np.repeat([[s.crater_weight, s.ground_weight] for s in self.scenes], counts, axis=0).T
        )
        fold = np.concatenate([self.folds.at(scene, own.circles) for scene, own in zip(self.scenes, each, strict=True)])
        candidates = Candidates.joined(each)
        circles = candidates.circles

        def fit_in(light: np.ndarray, sunlit: bool) -> tuple[dict[Held, Forest], np.ndarray]:
            vectors = texture_vectors(candidates.patches(), circles[:, 2], light)
            rows = Rows.joined([Rows.of(vectors, crater, weights, excluded)[known], *examples.of_labels(sunlit)])
            forests = self._forests(rows, CLASSIFIER)
            return forests, _by_fold(forests, fold, vectors)

        # Planted craters are more varied than those of one survey, so enough labels say better what a score means.
        gauge = known
        if count_labels(self.scenes) >= LABELS_TO_CALIBRATE:
            gauge = known & np.repeat([scene.as_photographed for scene in self.scenes], counts)
        nothing = np.zeros(gauge.sum())
        vote_weights = fit_appearance([candidates.scores[gauge], nothing, nothing], nothing, crater[gauge])
        light, trust = map(np.concatenate, zip(*(light_on(own, vote_weights) for own in each), strict=True))
        # Quiet ground shows no sun, yet must teach what look-alikes are like under one.
        unlit = (trust == 0) & ~crater
        any_light = np.where(unlit, np.exp(2j * np.pi * examples.random.random(len(light))), light)
        sunlit, sunlit_scores = fit_in(any_light, sunlit=True)
        sunless, sunless_scores = fit_in(candidates.light, sunlit=False)
        sizers = self._forests(examples.of_sizes(), SIZER)
        circles[:, 2] *= growth(_by_fold(sizers, fold, texture_vectors(candidates.patches(), circles[:, 2], light)))

        scores = [own[gauge] for own in (candidates.scores, sunlit_scores, sunless_scores)]
        appearance_weights = fit_appearance(scores, (trust + unlit)[gauge], crater[gauge])
        terms = appearance_terms(candidates.scores, sunlit_scores, sunless_scores, trust)
        ends = np.cumsum(counts)[:-1]
        spots = map(
            merge_candidates, np.split(circles, ends), np.split(weighted(terms, appearance_weights), ends), strict=True
        )
        last = self.models[-1]
        return Classifier(sunlit[last], sunless[last], sizers[last], vote_weights, appearance_weights), list(spots)


def _best_of_each_label(scene: Scene, circles: np.ndarray, scores: np.ndarray) -> np.ndarray:
    label, misfit = closest(circles, scene.labels.craters.circles)
    best = np.full((len(scene.labels.craters), scores.shape[1]), -np.inf)
    np.maximum.at(best, label[misfit < 0.7], scores[misfit < 0.7])
    return best[np.isfinite(best[:, 0])]


def _gate(background: np.ndarray, craters: np.ndarray, share: float) -> float:
    """Lets `share` of the background through, or more if held-out craters would otherwise be lost."""
    loosest, tightest = np.quantile(background, [max(1 - _MOST_WIDENING * share, 0), 1 - share])
    return float(np.clip(np.quantile(craters, _LOST_CRATERS) if len(craters) else loosest, loosest, tightest))


def _by_fold(forests: dict[Held, Forest], fold: np.ndarray, vectors: np.ndarray) -> np.ndarray:
    scores = np.empty(len(vectors))
    for held in np.unique(fold).tolist():
        scores[fold == held] = forests[held].score(vectors[fold == held])
    return scores
