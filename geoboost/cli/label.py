"""`geoboost label`."""

from pathlib import Path
from typing import Any

import click

from geoboost.cli import options
from geoboost.cli.console import Console, with_console
from geoboost.cli.review import with_serving


@click.command()
@options.photos
@click.option("--output", "-o", type=options.PATH, required=True, metavar="FILE.gpkg", help="Where the labels go.")
@options.crs
@with_console
@with_serving
def label(console: Console, photos: tuple[str, ...], output: Path, crs: str | None, serving: Any) -> None:
    """Click the first labels in the browser.

    Mark every crater in a few squares of each photo. If FILE.gpkg is there from an earlier sitting, you carry on
    with it.
    """
    from geoboost.workflow import review as workflow

    stored = workflow.label(photos, output, serving, crs=crs)
    text = "{craters} craters and {squares} fully labelled squares.".format(**stored.counts)
    if stored.counts["craters"]:
        text += f"\nNext: geoboost train PHOTO... --labels {output} -o craters.model"
    console.result({"output": output, **stored.counts}, text)
