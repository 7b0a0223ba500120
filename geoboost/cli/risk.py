"""`geoboost risk`"""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

import geoboost
from geoboost.cli import options
from geoboost.cli.console import Console, with_console
from geoboost.risk.settings import RiskSettings

_SETTINGS = (
    ("--bandwidth", "bandwidth_m", "M", "Standard deviation of the smoothing.  [default: chosen from the craters]"),
    ("--cell", "cell_m", "M", "Cell size of the rasters.  [default: 10, or half a narrow bandwidth]"),
    ("--dud-rate", "dud_rate", "Q", "Share of dropped bombs that did not explode."),
    ("--buffer", "buffer_m", "M", "Radius of the buffer zone around craters."),
    ("--max-chance", "max_chance", "P", "Chance of any dud that the chance zone may leave outside."),
    ("--corridor", "corridor_m", "M", "Width given to sites that are lines or points."),
)


def risk_options(command: Callable[..., None]) -> Callable[..., None]:
    """The options of the map, named as `geoboost.risk_map` takes them."""
    for flag, name, metavar, text in reversed(_SETTINGS):
        default = getattr(RiskSettings, name)
        option = click.option(flag, name, type=float, metavar=metavar, default=default, show_default=True, help=text)
        command = option(command)
    known = "Findings from elsewhere, such as an old catalogue or recovered duds. Repeat it for several files."
    command = click.option("--known", type=options.PATH, multiple=True, metavar="FILE", help=known)(command)
    names = "The column that names the sites.  [default: the likeliest]"
    command = click.option("--site-name", metavar="COLUMN", help=names)(command)
    return click.option("--site", type=options.PATH, help="Building plots or routes to assess.")(command)


@click.command()
@click.argument("craters", type=options.PATH)
@click.option("--output", "-o", type=options.PATH, required=True, metavar="DIR", help="Folder for the result.")
@risk_options
@click.option("--like", type=options.PATH, metavar="RASTER", help="Map only this raster's ground, on its grid.")
@click.option("--report/--no-report", default=True, help="Write report.html.  [default: report]")
@options.cover
@options.crs
@options.overwrite
@options.jobs
@with_console
def risk(console: Console, craters: Path, output: Path, **chosen: Any) -> None:
    """Map the risk of duds from craters.

    CRATERS is a result of `geoboost detect` or `geoboost run`, or any catalogue of craters.
    """
    result = geoboost.risk_map(craters, output, progress=console.progress, **chosen)
    console.result(result.summary(), f"{result.text()}\nThe map is in {output}.")
