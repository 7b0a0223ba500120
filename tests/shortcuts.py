"""Ways to spare a test dear work that it does not look at. Each holds for a `with` block, or as a decorator."""

from contextlib import contextmanager
from dataclasses import replace

import pytest

from geoboost.registration.links import SEARCH_SIDES_PX
from geoboost.simulator.quiet import QUIET_SIDE_M
from geoboost.training import cascade, examples, pasting, stages, trainer
from geoboost.workflow import map_files


@contextmanager
def small_training():
    """Every step of a training, with far fewer samples and trees. Labels are shaved as by default."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(trainer, "PLANTED", 400)
        patch.setattr(trainer, "_LEAST_GROUND_M2", 2 * QUIET_SIDE_M**2)
        patch.setattr(pasting, "PASTED", 400)
        patch.setattr(examples, "_COPIES", 400)
        patch.setattr(cascade, "_BACKGROUND_PIXELS", 20_000)
        patch.setattr(cascade, "SETTINGS", replace(cascade.SETTINGS, trees=80, split_rows=1500))
        for name, trees in {"PREFILTER": 50, "CLASSIFIER": 60, "SIZER": 20}.items():
            patch.setattr(stages, name, replace(getattr(stages, name), trees=trees, shrinkage=0.3, split_rows=1500))
        yield


@contextmanager
def brief_report():
    """The summary stands in for the report, which takes most of a small run."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(map_files, "write_report", lambda risk, _, path: path.write_bytes(risk.text().encode()))
        yield


@contextmanager
def report_without_maps():
    """All the report's text, but none of its drawn maps."""
    with pytest.MonkeyPatch.context() as patch:
        for name in ("page.draw_map", "page._figure_url", "sheets.draw_close_up"):
            patch.setattr(f"geoboost.report.{name}", lambda *arguments: "undrawn")
        yield


@contextmanager
def short_search():
    """A scan is sought only by the quick search, and only at about the size of the other photo."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("geoboost.registration.links._SIZES", (1 / 1.6, 1.6))
        patch.setattr("geoboost.registration.placing.SEARCH_SIDES_PX", SEARCH_SIDES_PX[:1])
        yield
