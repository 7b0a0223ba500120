"""One affine correction a photo, by least squares over all ties, so that the photos agree.

No photo is trusted more than another: the survey as a whole stays where its photos put it on average.
"""

from dataclasses import dataclass

import numpy as np
import shapely

from geoboost.detection.searched import DIAMETER
from geoboost.survey.detections import Detections

_TIE_ERROR_M = 2.0
_PRIOR_ERRORS = (20.0, 10.0, 10.0)  # of a photo's place in metres, and of its turn and scale in metres a kilometre
_OUTLIER_M = 5.0
_REWEIGHTINGS = 3


@dataclass(frozen=True)
class Adjustment:
    """`terms` (photos, 3, 2) hold the correction at each photo's centre and its change a kilometre east and north.

    Photos of one `block` are joined by ties, directly or through others.
    """

    centres: np.ndarray
    terms: np.ndarray
    block: np.ndarray

    def correction(self, photo: np.ndarray | int, xy: np.ndarray) -> np.ndarray:
        """What to add to points of these photos."""
        terms = self.terms[photo]
        km = (xy - self.centres[photo]) / 1000
        return terms[..., 0, :] + km[:, :1] * terms[..., 1, :] + km[:, 1:] * terms[..., 2, :]

    def correct_coverages(self, coverages: np.ndarray) -> np.ndarray:
        photo = np.repeat(np.arange(len(coverages)), shapely.get_num_coordinates(coverages))
        return shapely.transform(coverages, lambda xy: xy + self.correction(photo, xy))


def adjust(detections: Detections, ties: np.ndarray) -> Adjustment:
    """Fit the corrections to `ties`, which are pairs of rows of `detections`."""
    count = len(detections.coverages)
    bounds = np.nan_to_num(shapely.bounds(detections.coverages))
    centres = (bounds[:, :2] + bounds[:, 2:]) / 2
    if len(ties) == 0:
        return Adjustment(centres, np.zeros((count, 3, 2)), np.arange(count))
    # Imported here because a single photo needs none of it, and should start quickly.
    from scipy import sparse
    from scipy.sparse.csgraph import connected_components
    from scipy.sparse.linalg import splu

    photos = detections.photo[ties]
    xy = detections.rows[ties, :DIAMETER]
    # Both photos are corrected at the tie's midpoint. At their own points, shrinking the survey would close the gaps.
    km = (xy.mean(axis=1, keepdims=True) - centres[photos]) / 1000
    basis = np.dstack([np.ones(ties.shape), km]) * [[1], [-1]]
    columns = 3 * photos[:, :, None] + np.arange(3)
    design = sparse.csr_array((basis.ravel(), columns.ravel(), 6 * np.arange(len(ties) + 1)), (len(ties), 3 * count))
    prior = sparse.diags_array(np.tile(np.power(_PRIOR_ERRORS, -2), count))
    gaps = xy[:, 1] - xy[:, 0]
    weights = np.ones(len(ties))
    for _ in range(_REWEIGHTINGS):
        weighted = design.T @ sparse.diags_array(weights / _TIE_ERROR_M**2)
        terms = splu((weighted @ design + prior).tocsc(), permc_spec="MMD_AT_PLUS_A", diag_pivot_thresh=0).solve(
            weighted @ gaps
        )
        weights = 1 / (1 + ((design @ terms - gaps) ** 2).sum(axis=1) / _OUTLIER_M**2)
    _, block = connected_components(sparse.coo_array((weights, photos.T), (count, count)), directed=False)
    return Adjustment(centres, terms.reshape(count, 3, 2), block)
