"""What one boosting run is asked to do."""

from dataclasses import dataclass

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

    def __post_init__(self) -> None:
        demands = {
            "rule": (self.rule in RULES, f"one of {', '.join(RULES)}"),
            "trees": (self.trees >= 1, "at least 1"),
            "depth": (1 <= self.depth <= MAX_DEPTH, f"from 1 to {MAX_DEPTH}"),
            "shrinkage": (0 < self.shrinkage <= 2, "above 0 and at most 2"),
            "feature_share": (0 < self.feature_share <= 1, "above 0 and at most 1"),
            "min_leaf": (self.min_leaf >= 0, "at least 0"),
            "l2": (0 <= self.l2 < float("inf"), "finite and at least 0"),
            "split_rows": (self.split_rows is None or self.split_rows >= 2, "None or at least 2"),
        }
        for name, (met, demand) in demands.items():
            if not met:
                raise ValueError(f"{name} must be {demand}, not {getattr(self, name)!r}.")
