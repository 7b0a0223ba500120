"""Labelled rows, with what cross-validation and shaving need to know about them."""

from dataclasses import dataclass

import numpy as np

from geoboost.boosting.run import checked_weights


@dataclass(frozen=True, eq=False)
class Samples:
    """One entry a row in each array.

    y: classes numbered from 0 (or numbers, for regression).
    weights: zero leaves a row out. The default is 1.
    groups: rows of one group always share a fold. The default is the units.
    units: rows of one unit, such as a label and its copies, are shaved together. The default is one row each.
    protected: True for rows that are never shaved. Protect one class to shave only the other.
    excluded: one bit for each fold, besides its own, whose fit must not see the row.
    """

    y: np.ndarray
    weights: np.ndarray | None = None
    groups: np.ndarray | None = None
    units: np.ndarray | None = None
    protected: np.ndarray | None = None
    excluded: np.ndarray | None = None

    def __post_init__(self) -> None:
        for name in ("weights", "groups", "units", "protected", "excluded"):
            values = getattr(self, name)
            if values is not None and np.shape(values) != (len(self.y),):
                raise ValueError(f"{name} must have one entry for each of {len(self.y)} rows, not {np.shape(values)}.")

    def row_weights(self) -> np.ndarray:
        return checked_weights(self.weights, len(self.y))

    def weights_outside(self, fold: int, fold_of: np.ndarray) -> np.ndarray:
        """The weights for the fit that is judged on `fold`."""
        unseen = fold_of == fold
        if self.excluded is not None:
            unseen |= self.excluded & (1 << fold) > 0
        return self.row_weights() * ~unseen


def assign_folds(samples: Samples, folds: int = 5, seed: int = 0, *, stratify: bool = True) -> np.ndarray:
    """Each row's fold. Groups stay whole and classes are spread evenly. With few groups there are fewer folds."""
    if folds < 2:
        raise ValueError(f"Cross-validation needs at least 2 folds, not {folds}.")
    n_rows = len(samples.y)
    used = samples.row_weights() > 0
    y = np.asarray(samples.y, int) if stratify else np.zeros(n_rows, int)
    groups = samples.units if samples.groups is None else samples.groups
    if len(np.flatnonzero(used) if groups is None else np.unique(np.asarray(groups)[used])) < 2:
        raise ValueError("Cross-validation needs at least 2 groups or rows, but there is only 1 sample or group.")
    rng = np.random.default_rng(seed)
    if groups is None:
        fold = np.empty(n_rows, int)
        fold[np.lexsort((rng.random(n_rows), y, ~used))] = np.arange(n_rows) % folds
        return fold
    group = np.unique(groups, return_inverse=True)[1]
    shares = np.zeros((group.max() + 1, y.max() + 1))
    np.add.at(shares, (group, y), used)
    shares /= np.maximum(shares.sum(axis=0), 1)
    # Largest first, each group goes to the fold that has least of its classes.
    filled = np.zeros((folds, shares.shape[1]))
    fold = np.empty(len(shares), int)
    for index in np.lexsort((rng.random(len(shares)), -shares.max(axis=1))):
        fold[index] = (filled @ (shares[index] + 1e-9)).argmin()
        filled[fold[index]] += shares[index]
    return fold[group]
