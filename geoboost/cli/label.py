"""`geoboost label`."""

from pathlib import Path
from typing import Any

import click

from geoboost.cli import options
from geoboost.cli.console import Console, with_console
from geoboost.cli.review import with_serving
lazy from geoboost.workflow import review as workflow


@click.command()
@options.photos
@click.option("--output", "-o", type=options.PATH, required=True, metavar="FILE.gpkg", help="Where the labels go.")
@options.dates
@options.crs
@with_console
@with_serving
def label(console: Console, photos: tuple[str, ...], output: Path, serving: Any, **chosen: Any) -> None:
    """Label craters in the browser.

    Mark every crater in a few squares of each photo. If FILE.gpkg holds earlier labels or a catalogue, you carry
    on with it.
    """
    stored = workflow.label(photos, output, serving, **chosen)
    text = "{craters} craters and {squares} fully labelled squares.".format(**stored.counts)
    if stored.counts["craters"]:
        text += f"\nNext: geoboost train PHOTO... --labels {output} -o craters.model"
    console.result({"output": output, **stored.counts}, text)
