"""What one boosting run is asked to do."""

import sys
from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any

RULES = ("real", "discrete", "gradient", "newton", "squared")
MAX_DEPTH = 8  # a row's leaf is kept in one byte


@dataclass(frozen=True)
class Settings:
    """The rule and the size of the trees. Weights are counted in rows of average weight.

    rule: "real" or "discrete" AdaBoost (scores are half log-odds); log loss with least-squares splits ("gradient") or
        Newton splits ("newton"), whose scores are log-odds; or "squared" error for regression.
    feature_share: the share of the features that each tree may split on, but never fewer than its depth.
    min_leaf: the least weight in a leaf (for "newton", the least sum of second derivatives).
    l2: weight added to every leaf, which pulls small leaves towards zero. "discrete" has no use for it.
    split_rows: each tree chooses its splits on at most this many rows, drawn without bias in proportion to their
        weight. Leaf values always come from all rows. None draws nothing.
    random_cuts: each feature offers a node one cut at random instead of its best. Many such trees add up to a
        smoother function, which is harder for wrong labels to bend.
    costs: what a mistake on a row of each class costs. They multiply the weights.
    """

    rule: str = "real"
    trees: int = 200
    depth: int = 3
    shrinkage: float = 0.25
    feature_share: float = 1.0
    min_leaf: float = 0.0
    l2: float = 1.0
    split_rows: int | None = None
    seed: int = 0
    random_cuts: bool = False
    costs: tuple[float, ...] | None = None

    def __post_init__(self) -> None:
        demands = {
            "rule": (self.rule in RULES, f"one of {', '.join(RULES)}"),
            "trees": (_within(self.trees, Integral, 1), "a whole number, at least 1"),
            "depth": (_within(self.depth, Integral, 1, MAX_DEPTH), f"a whole number from 1 to {MAX_DEPTH}"),
            "shrinkage": (_within(self.shrinkage, Real, sys.float_info.min, 2), "above 0 and at most 2"),
            "feature_share": (_within(self.feature_share, Real, sys.float_info.min, 1), "above 0 and at most 1"),
            "min_leaf": (_within(self.min_leaf, Real, 0), "at least 0"),
            "l2": (_within(self.l2, Real, 0), "at least 0"),
            "split_rows": (self.split_rows is None or _within(self.split_rows, Integral, 2), "None or at least 2"),
            "random_cuts": (self.random_cuts in (True, False), "True or False"),
            "costs": (all(_within(cost, Real, 0) for cost in self.costs or ()), "at least 0 for every class"),
        }
        for name, (met, demand) in demands.items():
            if not met:
                raise ValueError(f"The setting {name} must be {demand}, not {getattr(self, name)!r}.")


def _within(value: Any, kind: Any, least: float, most: float = sys.float_info.max) -> bool:
    return isinstance(value, kind) and least <= float(value) <= most
