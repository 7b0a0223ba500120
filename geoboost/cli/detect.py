"""`geoboost detect`."""

import sys
from collections.abc import Callable
from typing import Any

import click

import geoboost
from geoboost.cli import options
from geoboost.cli.console import INCOMPLETE, Console, with_console

_OPTIONS = (
    options.photos,
    click.option(
        "--model", "-m", type=options.PATH, help="A model from `geoboost train`.  [default: learn from the photos]"
    ),
    click.option(
        "--min-probability",
        type=click.FloatRange(0, 1),
        metavar="P",
        help="Leave out less probable craters.  [default: the model's cut]",
    ),
    click.option(
        "--probability-map",
        type=options.PATH,
        metavar="FILE.tif",
        help="Also write the crater score, a raster a photo.",
    ),
    options.reference(),
    options.crs,
    options.mask,
    options.cover,
    click.option("--output-crs", metavar="CRS", help="The result's CRS.  [default: that of most photos]"),
    options.dates,
    click.option(
        "--after", metavar="DATE", help="The day of the last raid. Ground that no later photo shows is not observed."
    ),
)


def detect_options(command: Callable[..., None]) -> Callable[..., None]:
    """The options that `detect` and `run` share."""
    for option in reversed(_OPTIONS):
        command = option(command)
    return command


@click.command()
@click.option("--output", "-o", required=True, type=options.PATH, help="A .gpkg, .geojson, .shp or .csv file.")
@detect_options
@options.overwrite
@options.jobs
@with_console
def detect(console: Console, **settings: Any) -> None:
    """Find the craters on photos.

    A crater on several photos is counted once. If some photos are broken or misplaced, the others are still
    searched and the exit status is 3.
    """
    survey = geoboost.detect(**settings, progress=console.progress)
    console.result({"output": settings["output"], **survey.summary()}, f"{survey.text()}\nWrote {settings['output']}.")
    if not survey.complete:
        sys.exit(INCOMPLETE)
