"""Sums of log-odds that come out the same to the last bit, however the rows are cut into batches."""

import numpy as np


def sigmoid(log_odds: np.ndarray) -> np.ndarray:
    return 0.5 + 0.5 * np.tanh(0.5 * log_odds)


def weighted(terms: np.ndarray, weights: np.ndarray) -> np.ndarray:
    return (terms * weights).sum(axis=1)  # not BLAS, whose rounding depends on the number of rows
