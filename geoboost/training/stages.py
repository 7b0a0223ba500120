"""Fitting all stages of the detector, each on what the stage before it makes of ground that it has not seen."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from geoboost.boosting import Forest, Settings
from geoboost.detection.candidates import Candidates, Sifter
from geoboost.detection.cascade import Cascade
from geoboost.detection.judge import LOOK_TERMS, Judge, context_terms, light_on, look_terms, sigmoid, weighted
from geoboost.detection.neighbours import best_first
from geoboost.features.polar import polar_patches
from geoboost.features.texture import FEATURE_NAMES, texture_vectors
from geoboost.threads import ordered_map
from geoboost.training.calibration import fit_log_odds
from geoboost.training.cascade_fit import fit_cascades
from geoboost.training.folds import Folds
from geoboost.training.marks import Role, closest, jittered
from geoboost.training.pasting import Sheet, paste_craters
from geoboost.training.samples import Held, Rows, fit_forests, thinned
from geoboost.training.scene import Scene, Tile, as_shape, within
from geoboost.training.validation import outcomes

SIFTER = Settings(trees=300, depth=4, shrinkage=0.2, feature_share=0.125, l2=5.0, split_rows=8000)
SUNLIT = Settings(trees=600, depth=4, shrinkage=0.1, feature_share=0.125, l2=5.0, split_rows=5000)
SIZER = Settings("squared", trees=150, depth=4, shrinkage=0.1, feature_share=0.125, l2=20.0, split_rows=3000)
_SIFTER_NEGATIVES, _SUNLIT_NEGATIVES = 50_000, 40_000
_JITTERED = 3000
_PASTED_WEIGHT, _JITTERED_WEIGHT = 0.2, 0.3
_GOOD_FIT = 0.45  # the misfit below which a candidate is an example of its label
_EARLY_TREES, _EARLY_SHARE, _SIFTED_SHARE = 40, 0.25, 0.08
_REJECTED_WEIGHT = 3.0
STEPS = 4


@dataclass(frozen=True, eq=False)
class Fitted:
    stages: tuple[Cascade, Sifter, Judge] | None
    found: list[np.ndarray]
    """For each scene, rows of x, y, diameter and probability, each from models that had not seen its ground."""
    labelled_share: float
    """Of the clear craters on labelled ground, the share that has a label."""
    independent: bool
    """Whether no crater of the held-out ground was learnt through another photo."""


@dataclass(frozen=True, eq=False)
class Fitting:
    """One round of training. `final` also fits the models that learn from every fold."""

    scenes: Sequence[Scene]
    folds: Folds
    rule: str
    final: bool
    seed: int
    jobs: int | None

    @property
    def models(self) -> list[Held]:
        return [*range(self.folds.count), *([None] if self.final else [])]

    def run(self, truth: Sequence[Scene], step_done: Callable[[], None]) -> Fitted:
        """`truth` holds the same scenes with their labels unshaved, for calibration."""
        random = np.random.default_rng(self.seed)
        sheets = paste_craters(self.scenes, self.folds, random)
        cascades = fit_cascades(self.scenes, sheets, self.folds, self.models, self.seed, self.jobs)
        step_done()
        peaks = [self._held_out_peaks(scene, cascades) for scene in self.scenes]
        step_done()
        sifters = self._forests(self._sifter_rows(peaks, sheets, random), SIFTER)
        sifter, candidates = self._sift(peaks, sifters)
        step_done()
        judge, found, labelled_share = self._judge(candidates, sheets, truth, random)
        step_done()
        return Fitted(
            (cascades[None], sifter, judge) if self.final else None, found, labelled_share, self.folds.independent
        )

    def _forests(self, rows: Rows, settings: Settings) -> dict[Held, Forest]:
        rule = settings.rule if settings.rule == "squared" else self.rule
        trees = settings.trees if self.final else settings.trees // 2
        return fit_forests(rows, replace(settings, rule=rule, trees=trees, seed=self.seed), self.models, self.jobs)

    def _held_out_peaks(self, scene: Scene, cascades: dict[Held, Cascade]) -> np.ndarray:
        def search(tile: Tile) -> np.ndarray:
            parts = [np.empty((0, 4))]
            for fold, box in self.folds.boxes(scene, tile.box):
                peaks = cascades[fold].peaks(tile.pyramid, box, scene.levels_m)
                parts.append(peaks[self.folds.at(scene, peaks) == fold])
            return np.concatenate(parts)

        peaks = np.unique(np.concatenate(list(ordered_map(search, scene.tiles, self.jobs))), axis=0)
        return peaks[within(scene.ground, peaks)]

    def _examples(self, index: int, circles: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Which of a scene's circles are craters, which are background, and the bars of all."""
        scene = self.scenes[index]
        label, misfit = closest(circles, scene.marks.craters.circles)
        crater, bars = misfit < _GOOD_FIT, self.folds.bars(scene, circles)
        bars[crater] |= self.folds.crater_bars[index][label[crater]]
        return crater, scene.is_background(circles), bars

    def _sifter_rows(self, peaks: list[np.ndarray], sheets: list[Sheet], random: np.random.Generator) -> Rows:
        parts, total = self._extra_rows(sheets, random, sunlit=False), sum(map(len, peaks))
        for index, (scene, own) in enumerate(zip(self.scenes, peaks, strict=True)):
            crater, background, bars = self._examples(index, own[:, :3])
            drawn, weights = thinned(np.exp(own[background, 3]), _SIFTER_NEGATIVES * len(own) // total + 1, random)
            chosen = np.append(np.flatnonzero(crater), np.flatnonzero(background)[drawn])
            vectors = texture_vectors(scene.patches(own[chosen, :3]), own[chosen, 2])
            parts.append(Rows.of(vectors, crater[chosen], np.append(np.ones(crater.sum()), weights), bars[chosen]))
        return Rows.joined(parts)

    def _extra_rows(self, sheets: list[Sheet], random: np.random.Generator, sunlit: bool) -> list[Rows]:
        """Samples that do not wait for a peak: copies of the labels, pasted craters, and rejected detections."""
        parts, copies = [], max(1, min(8, _JITTERED // sum(map(len, self.folds.crater_bars))))
        for sheet in sheets:
            circles = jittered(sheet.circles, random, 0.05, 0.12)
            vectors = texture_vectors(
                polar_patches(sheet.tile.pyramid, circles), circles[:, 2], sheet.light if sunlit else None
            )
            parts.append(Rows.of(vectors, 1, _PASTED_WEIGHT, sheet.bars))
        for scene, bars in zip(self.scenes, self.folds.crater_bars, strict=True):
            rejected = scene.marks.circles[scene.marks.role == Role.REJECTED]
            for circles, target, weight, own_bars in (
                (scene.marks.craters.circles, 1, _JITTERED_WEIGHT, bars),
                (rejected, 0, _JITTERED_WEIGHT * _REJECTED_WEIGHT, self.folds.bars(scene, rejected)),
            ):
                circles = jittered(circles.repeat(copies, axis=0), random, 0.05, 0.12)
                vectors = texture_vectors(
                    scene.patches(circles), circles[:, 2], scene.light_at(circles) if sunlit else None
                )
                parts.append(Rows.of(vectors, target, weight, own_bars.repeat(copies)))
        return parts

    def _sift(self, peaks: list[np.ndarray], forests: dict[Held, Forest]) -> tuple[Sifter, list[Candidates]]:
        def score(work: tuple[Scene, np.ndarray]) -> np.ndarray:
            scene, circles = work
            vectors, fold = texture_vectors(scene.patches(circles), circles[:, 2]), self.folds.at(scene, circles)
            early = _by_fold({held: forest[:_EARLY_TREES] for held, forest in forests.items()}, fold, vectors)
            return np.column_stack([early, _by_fold(forests, fold, vectors)])

        scores = []
        for scene, own in zip(self.scenes, peaks, strict=True):
            batches = [(scene, batch) for batch in np.array_split(own[:, :3], 1 + len(own) // 4096)]
            scores.append(np.concatenate(list(ordered_map(score, batches, self.jobs))))
        background = [
            own[scene.is_background(at[:, :3])] for scene, at, own in zip(self.scenes, peaks, scores, strict=True)
        ]
        early, late = np.concatenate(background).T
        early_score, least_score = np.quantile(early, 1 - _EARLY_SHARE), np.quantile(late, 1 - _SIFTED_SHARE)
        candidates = []
        for scene, at, own in zip(self.scenes, peaks, scores, strict=True):
            passed = (own[:, 0] > early_score) & (own[:, 1] > least_score)
            candidates.append(Candidates(at[passed, :3], scene.patches(at[passed, :3]), own[passed, 1]))
        return Sifter(forests[self.models[-1]], _EARLY_TREES, float(early_score), float(least_score)), candidates

    def _judge(
        self, candidates: list[Candidates], sheets: list[Sheet], truth: Sequence[Scene], random: np.random.Generator
    ) -> tuple[Judge, list[np.ndarray], float]:
        examples = [self._examples(index, own.circles) for index, own in enumerate(candidates)]
        crater, background, bars = (np.concatenate(column) for column in zip(*examples, strict=True))
        sifted, known = np.concatenate([own.scores for own in candidates]), crater | background
        sunless = _fit_looks(sifted[known], 0 * sifted[known], 0 * sifted[known], crater[known])
        lights = [light_on(own, sunless) for own in candidates]
        trust = np.concatenate([own for _, own in lights])
        vectors = np.concatenate(
            [
                texture_vectors(own.patches, own.circles[:, 2], light)
                for own, (light, _) in zip(candidates, lights, strict=True)
            ]
        )
        rows = Rows.of(vectors, crater, 1, bars)[known]
        sunlit = self._forests(Rows.joined([rows, *self._extra_rows(sheets, random, sunlit=True)]), SUNLIT)
        sizers = self._forests(self._sizer_rows(random), SIZER)
        fold = np.concatenate(
            [self.folds.at(scene, own.circles) for scene, own in zip(self.scenes, candidates, strict=True)]
        )
        lit, growth = _by_fold(sunlit, fold, vectors), np.exp(_by_fold(sizers, fold, vectors).clip(-1, 1))
        look_weights = _fit_looks(sifted[known], lit[known], trust[known], crater[known])
        looks = weighted(look_terms(sifted, lit, trust), look_weights)
        typical_m = float(np.median(np.concatenate([scene.marks.craters.circles[:, 2] for scene in self.scenes])))
        ends = np.cumsum([len(own) for own in candidates])[:-1]
        merged = [
            context_terms(np.column_stack([own.circles[:, :2], own.circles[:, 2] * grown]), own_looks, typical_m)[:2]
            for own, grown, own_looks in zip(candidates, np.split(growth, ends), np.split(looks, ends), strict=True)
        ]
        context_weights, labelled_share = _fit_context(truth, merged)
        found = []
        for circles, terms in merged:
            probabilities = sigmoid(weighted(terms, context_weights))
            found.append(np.column_stack([circles, probabilities])[best_first(circles, probabilities)])
        last = self.models[-1]
        return Judge(sunlit[last], sizers[last], look_weights, context_weights, typical_m), found, labelled_share

    def _sizer_rows(self, random: np.random.Generator) -> Rows:
        parts, copies = [], max(1, min(40, 3 * _JITTERED // sum(map(len, self.folds.crater_bars))))
        for scene, bars in zip(self.scenes, self.folds.crater_bars, strict=True):
            labels = scene.marks.craters.circles.repeat(copies, axis=0)
            circles = jittered(labels, random, 0.06, 0.27)
            vectors = texture_vectors(scene.patches(circles), circles[:, 2], scene.light_at(circles))
            vectors[:, FEATURE_NAMES.index("diameter_m")] = 0  # or sizes are drawn towards the commonest one
            parts.append(Rows.of(vectors, np.log(labels[:, 2] / circles[:, 2]), 1, bars.repeat(copies)))
        return Rows.joined(parts)


def _by_fold(forests: dict[Held, Forest], fold: np.ndarray, vectors: np.ndarray) -> np.ndarray:
    scores = np.empty(len(vectors))
    for held in np.unique(fold).tolist():
        scores[fold == held] = forests[held].score(vectors[fold == held])
    return scores


def _fit_looks(sifted: np.ndarray, sunlit: np.ndarray, trust: np.ndarray, crater: np.ndarray) -> np.ndarray:
    """Every candidate also stands in for one on a photo whose sun is unknown."""
    terms = np.vstack([look_terms(sifted, sunlit, trust), look_terms(sifted, sunlit, 0 * trust)])
    prior, pull = np.array([0, 1, 0, 0.5, 0.5]), np.array([0.01, 1, 0.01, 10, 10])
    return fit_log_odds(terms, np.tile(crater, 2), np.full(len(terms), 0.5), prior, pull)[0]


def _fit_context(truth: Sequence[Scene], merged: list[tuple[np.ndarray, np.ndarray]]) -> tuple[np.ndarray, float]:
    terms, hits = [], []
    for scene, (circles, own) in zip(truth, merged, strict=True):
        counted, hit = outcomes(scene, circles)  # sorted by their looks
        terms.append(own[counted])
        hits.append(hit[counted])
    prior, pull = np.array([0.0, 1, 0, 0, 0]), np.array([0.01, 1, 2, 5, 5])
    return fit_log_odds(np.vstack(terms), np.concatenate(hits), np.ones(sum(map(len, hits))), prior, pull)
