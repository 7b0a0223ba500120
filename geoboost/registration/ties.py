"""From a guess of how two frames lie to ties between them, or to the finding that the guess is wrong.

A grid of patches is matched at ever finer resolutions. Where the guess is wrong, their shifts scatter; where it is
right, far more of them agree with their neighbours than chance allows.
"""

import math
from dataclasses import dataclass

import cv2
import numpy as np
from scipy.special import bdtrc

from geoboost.geo.photos.georeferencing import PointMap, fit_affine, lattice, sampled_places, scale_of
from geoboost.registration.edges import pattern, turned
from geoboost.registration.frames import Frame

REACH_PX = 8
"""How far a patch is sought, in pixels of its resolution. Further costs time by its square."""
_PATCHES = 220  # on the shared ground: enough for proof and for hills; `_agreeing` takes time by their cube
_PATCH_PX = (10, 36)  # a smaller patch holds too few edges to be found, and hills distort a larger one
_TOLERANCE_PX = 1.3  # wider would keep more true ties, but raises `_CHANCE` by its square
_FEWEST_TIES = 6  # twice the three that fix a plane
# Unrelated patches agree about twice as often as evenly scattered shifts would, since edges attract each other.
_CHANCE = 2 * math.pi * _TOLERANCE_PX**2 / (2 * REACH_PX - 1) ** 2
# Both are `evidence`. The first is low, since a wrong guess that is refined costs only time. The second is one in ten
# million, since a survey tries thousands of guesses and one false link misplaces a photo.
_WORTH_REFINING = 1.5
_PROVEN = 7.0
_REFINEMENT = 2.5  # from one resolution to the next: a miss of twice the tolerance is still within reach
_LEAST_SHARED = 0.8  # of a patch must be ground on both frames, or the edge of the photo would be matched
# The prior of the shifts, as shares of a frame's side. That of a plane and a tilt is wide, so that the patches decide.
_PLANE = 0.1
_TILT = 0.05
_RELIEF = 0.005  # how far hills shift the ground
_HILL = 0.1  # and how wide they are
_MESH = 24  # points on a side, which find the shared ground to 4 % of the frame


@dataclass(frozen=True, eq=False)
class Ties:
    """The same spots in the pixels of two frames."""

    first: np.ndarray
    second: np.ndarray
    to_second: PointMap
    """A smooth map through them."""
    step_px: float
    """The resolution at which they were matched, in pixels of the first frame."""
    evidence: float
    """So many patches would agree by chance once in ten to this power."""


def find_ties(first: Frame, second: Frame, guess: PointMap, step_px: float) -> Ties | None:
    """None unless the frames are proven to show the same ground. `guess` must hold to `REACH_PX` × `step_px`."""
    corners = lattice(first.bounds_px, 3)
    finest_px = max(1, 1 / scale_of(fit_affine(corners, guess(corners))))
    step_px = max(step_px, finest_px)
    proven = None
    # The finest is matched twice if it comes first: the second time the frames fit, and more patches agree.
    for step in np.geomspace(step_px, finest_px, max(2, 1 + math.ceil(math.log(step_px / finest_px, _REFINEMENT)))):
        ties = _matched(first, second, guess, step)
        if ties is None or ties.evidence < _WORTH_REFINING:
            break
        if ties.evidence >= _PROVEN:
            proven = ties
        guess = ties.to_second
    return proven


def _matched(first: Frame, second: Frame, guess: PointMap, step_px: float) -> Ties | None:
    corners = lattice(first.bounds_px, _MESH)
    guessed = guess(corners)
    on_second = ((guessed >= second.bounds_px[:2]) & (guessed <= second.bounds_px[2:])).all(axis=1)
    if not on_second.any():
        return None
    margin = np.ptp(corners, axis=0) / _MESH
    origin = np.maximum(corners[on_second].min(axis=0) - margin, first.bounds_px[:2])
    end = np.minimum(corners[on_second].max(axis=0) + margin, first.bounds_px[2:])
    origin = np.floor(origin) - REACH_PX * step_px
    width, height = np.ceil((end - origin) / step_px).astype(int) + REACH_PX
    linear = fit_affine(corners, guessed)
    ours = first.sample(sampled_places(lambda at: origin + step_px * at, width, height), step_px)
    theirs = second.sample(
        sampled_places(lambda at: guess(origin + step_px * at), width, height), step_px * scale_of(linear)
    )
    centres, shifts, patch_px = _patch_shifts(ours, turned(theirs, ~linear))
    centres = origin + step_px * centres
    smooth = _agreeing(centres, step_px * shifts, step_px, first.side_px)
    if smooth is None:
        return None
    agree, shift_at = smooth
    # Two frames of one camera have the same sprocket holes and marks, which prove nothing of the ground.
    outlines = (centres + step_px * patch_px * lattice((-0.5, -0.5, 0.5, 0.5), 2)[:, None]).reshape(-1, 2)
    inner = np.array([first.is_inner(outlines), second.is_inner(guess(outlines))])
    is_inner = np.asarray(inner.reshape(2, 4, -1).all(axis=1).any(axis=0))
    evidence = _evidence(int(is_inner[agree].sum()), int(is_inner.sum()))
    partners = guess(centres[agree] + step_px * shifts[agree])
    return Ties(centres[agree], partners, lambda points: guess(points + shift_at(points)), step_px, evidence)


def _evidence(agreeing: int, tried: int) -> float:
    """Four patches can always be made to agree."""
    return -math.log10(max(bdtrc(agreeing - 5, tried - 4, _CHANCE), 1e-300)) if agreeing > 4 else 0.0


def _patch_shifts(ours: np.ndarray, theirs: np.ndarray) -> tuple[np.ndarray, np.ndarray, int]:
    """The middles of patches that do not overlap, where each fits best (NaN at the end of its reach), their side."""
    shared = ((ours[..., 2] > 0.5) & (theirs[..., 2] > 0.5)).astype(np.float32)
    spacing = max(round(math.sqrt(shared.sum() / _PATCHES)), _PATCH_PX[0])
    side = min(spacing, _PATCH_PX[1])
    ours = pattern(ours)
    theirs = pattern(theirs)
    energy = cv2.boxFilter((theirs**2).sum(axis=2), -1, (side, side), anchor=(0, 0))
    weight = 1 / np.sqrt(np.maximum(energy, 0) + 0.1 * energy.mean() + 1e-9)
    spans = (size - 2 * REACH_PX - side for size in shared.shape)
    tops, lefts = (range(REACH_PX + span % spacing // 2, REACH_PX + span + 1, spacing) for span in spans)
    found = []
    for top in tops:
        for left in lefts:
            patch = np.s_[top : top + side, left : left + side]
            if cv2.mean(shared[patch])[0] >= _LEAST_SHARED:
                around = theirs[top - REACH_PX : top + side + REACH_PX, left - REACH_PX : left + side + REACH_PX]
                scores = cv2.matchTemplate(around, ours[patch], cv2.TM_CCORR)
                scores *= weight[top - REACH_PX : top + REACH_PX + 1, left - REACH_PX : left + REACH_PX + 1]
                found.append((left + side / 2, top + side / 2, *_peak(scores)))
    table = np.reshape(found, (-1, 4))
    return table[:, :2], table[:, 2:], side


def _peak(scores: np.ndarray) -> tuple[float, float]:
    """Right and down from the middle, to a fraction of a pixel."""
    _, best, _, (col, row) = cv2.minMaxLoc(scores)
    if not (0 < col < 2 * REACH_PX and 0 < row < 2 * REACH_PX):
        return math.nan, math.nan
    lines = (scores[row, col - 1 : col + 2].tolist(), scores[row - 1 : row + 2, col].tolist())
    right, down = (0.5 * (after - before) / (2 * best - before - after + 1e-12) for before, _, after in lines)
    return col - REACH_PX + right, row - REACH_PX + down


def _agreeing(
    centres: np.ndarray, shifts: np.ndarray, step_px: float, side_px: float
) -> tuple[np.ndarray, PointMap] | None:
    """Which shifts the others predict, and the smooth field of these: a plane, a tilt and hills.

    The largest set that fits one plane is grown by a Gaussian process.
    """
    usable = np.flatnonzero(np.isfinite(shifts[:, 0]))
    if len(usable) < _FEWEST_TIES:
        return None
    centres = centres[usable]
    shifts = shifts[usable]
    middle = centres.mean(axis=0)
    tolerance_px = _TOLERANCE_PX * step_px

    def covariance(ours: np.ndarray, theirs: np.ndarray) -> np.ndarray:
        ours = (ours - middle) / side_px
        theirs = (theirs - middle) / side_px
        products = ours @ theirs.T
        squares = (ours**2).sum(axis=1)[:, None] + (theirs**2).sum(axis=1) - 2 * products
        hills = _RELIEF**2 * np.exp(-0.5 * squares / _HILL**2)
        return side_px**2 * (_PLANE**2 * (1 + products) + _TILT**2 * products**2 + hills)

    on_plane = cv2.estimateAffine2D(centres, centres + shifts, ransacReprojThreshold=tolerance_px, maxIters=500)[1]
    agree = np.zeros(len(centres), bool) if on_plane is None else on_plane.ravel() > 0
    between = covariance(centres, centres)
    for _ in range(5):
        if agree.sum() < _FEWEST_TIES:
            return None
        fitted = agree
        inverse = np.linalg.inv(between[fitted][:, fitted] + (0.5 * step_px) ** 2 * np.eye(fitted.sum()))
        weights = inverse @ shifts[fitted]
        misses = shifts - between[:, fitted] @ weights
        misses[fitted] = weights / np.diag(inverse)[:, None]  # as if each had been left out
        agree = np.hypot(*misses.T) <= tolerance_px
        if np.array_equal(agree, fitted):
            break
    return usable[fitted], lambda points: covariance(points, centres[fitted]) @ weights
