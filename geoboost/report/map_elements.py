"""What makes a picture a map: coordinates, scale bar, north arrow and legend."""

import math
from typing import Any

import numpy as np
from affine import Affine
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch
from matplotlib.patheffects import withStroke
from matplotlib.ticker import MaxNLocator
from mpl_toolkits.axes_grid1.anchored_artists import AnchoredSizeBar

from geoboost.geo import reproject
from geoboost.geo.vectors.kinds import KINDS
from geoboost.risk import palette
from geoboost.risk.settings import LEVELS, NOT_OBSERVED

FONT_PT = 7.5
UNKNOWN_DIAMETER_M = 8  # at which a crater without a size is drawn: within the usual 5 to 15 m
_LEGEND_COLUMNS = 4
HALO = [withStroke(linewidth=2.2, foreground="white")]
UNSEEN: dict[str, Any] = {
    "facecolor": palette.LEVEL_COLOURS[NOT_OBSERVED],
    "edgecolor": "#aeb2b9",
    "hatch": "xxx",
    "linewidth": 0.6,
}
_MARKERS = {"star": ("*", 11), "diamond": ("D", 5), "square": ("s", 4), "triangle": ("^", 5), "pentagon": ("p", 4.5)}
_HATCHED = {"facecolor": "none", "edgecolor": palette.HATCH, "linewidth": 0.4}
HATCHES: dict[str, dict[str, Any]] = {
    "obscured": _HATCHED | {"hatch": "\\" * 4, "label": "Obscured"},
    "partly": _HATCHED | {"hatch": "/" * 4, "label": "Partly observed"},
}


def add_coordinates(axes: Axes) -> None:
    for axis in (axes.xaxis, axes.yaxis):
        low, high = axis.get_view_interval()
        ticks = np.array(MaxNLocator(6, steps=[1, 2, 5, 10]).tick_values(low, high))
        axis.set_ticks(ticks[np.abs(ticks - (low + high) / 2) < 0.44 * (high - low)])  # labels at the ends are cut off
        axis.set_major_formatter("{x:.0f}")
    axes.tick_params(labelsize=FONT_PT - 1.5, length=2, width=0.5, pad=1.5, colors=palette.HATCH)
    axes.tick_params("y", labelrotation=90, labelrotation_mode="ytick")
    axes.spines[:].set(linewidth=0.5, color=palette.HATCH)


def add_scale_bar(axes: Axes) -> None:
    most_m = np.ptp(axes.get_xlim()) / 4
    power = 10 ** math.floor(math.log10(most_m))
    length_m = max(step * power for step in (1, 2, 5) if step * power <= most_m)
    label = f"{length_m:g} m" if length_m < 1000 else f"{length_m / 1000:g} km"
    style = {"pad": 0.4, "borderpad": 0.6, "sep": 2, "size_vertical": most_m / 45, "fontproperties": {"size": FONT_PT}}
    bar = AnchoredSizeBar(axes.transData, length_m, label, "lower left", **style)
    bar.patch.set(alpha=0.9, linewidth=0)
    axes.add_artist(bar)


def add_north_arrow(axes: Axes, crs: Any, turn_deg: float = 0.0) -> None:
    """It points to true north, which is not the grid's. The map has been turned by `turn_deg` to the left."""
    lon, lat = reproject(np.mean(axes.get_xlim()), np.mean(axes.get_ylim()), crs, 4326)
    x, y = reproject([lon, lon], [lat - 0.001, lat + 0.001], 4326, crs)
    north = np.array([x[1] - x[0], y[1] - y[0]]) / math.dist(*zip(x, y, strict=True))
    north = np.array(Affine.rotation(turn_deg) @ tuple(north))
    figure_pt = axes.get_position().size * axes.figure.get_size_inches() * 72  # type: ignore[union-attr]
    middle = figure_pt - (22, 22)
    arrow = {"arrowstyle": "-|>", "color": palette.INK, "linewidth": 1.2, "shrinkB": 0, "path_effects": HALO}
    style: dict[str, Any] = {
        "ha": "center",
        "va": "center",
        "size": FONT_PT + 1,
        "weight": "bold",
        "path_effects": HALO,
    }
    axes.annotate("N", middle + 15 * north, middle - 13 * north, "axes points", arrowprops=arrow, **style)


def legend_entries(has_craters: bool, hatched: list[str], kinds: list[str], outlined: str) -> list[Patch | Line2D]:
    entries: list[Patch | Line2D] = [
        Patch(
            facecolor=palette.LEVEL_COLOURS[level],
            edgecolor=palette.HATCH,
            linewidth=0.3,
            label=f"{level.capitalize()}: {palette.level_range(level)} duds/ha",
        )
        for level in reversed(LEVELS)
    ]
    entries.append(Patch(**UNSEEN, label="Not observed"))
    entries += [Patch(**HATCHES[seen]) for seen in hatched]
    if has_craters:
        entries.append(crater_entry())
    entries += [Line2D([], [], **finding_marker(kind), label=KINDS[kind].title) for kind in kinds]
    if outlined:
        entries.append(Patch(facecolor="none", edgecolor=palette.SITE, linewidth=1.4, label=outlined))
    return entries


def legend_height_in(entries: int) -> float:
    return 0.1 + 0.16 * math.ceil(entries / _LEGEND_COLUMNS)


def add_legend(figure: Figure, entries: list[Patch | Line2D]) -> None:
    figure.legend(
        handles=entries,
        loc="lower center",
        ncols=_LEGEND_COLUMNS,
        frameon=False,
        fontsize=FONT_PT,
        borderpad=0,
        columnspacing=1,
    )


def haloed(width_pt: float) -> list[Any]:
    """A white edge, so that a dark line shows on any ground."""
    return [withStroke(linewidth=2 * width_pt, foreground="white")]


def finding_marker(kind: str) -> dict[str, Any]:
    shape, colour = palette.FINDINGS[kind]
    marker, size_pt = _MARKERS[shape]
    edge = {"markeredgecolor": palette.INK, "markeredgewidth": 0.5}
    return {"linestyle": "", "marker": marker, "markersize": size_pt, "markerfacecolor": colour, **edge}


def edged(width_pt: float) -> list[Any]:
    """A dark edge, so that a light line shows on any ground."""
    return [withStroke(linewidth=1.9 * width_pt, foreground=palette.INK)]


def crater_entry() -> Line2D:
    ring = Line2D([], [], linestyle="", color=palette.CRATER, marker="o", markersize=5, fillstyle="none")
    ring.set(path_effects=edged(1.0), label="Crater")
    return ring
