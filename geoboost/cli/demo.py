"""`geoboost demo`."""

from typing import Any

import click

import geoboost
from geoboost.cli import options
from geoboost.cli.console import Console, with_console


@click.command()
@click.option(
    "--output",
    "-o",
    type=options.PATH,
    default="geoboost-demo",
    show_default=True,
    metavar="DIR",
    help="Where to write.",
)
@options.overwrite
@options.jobs
@with_console
def demo(console: Console, **settings: Any) -> None:
    """Run the whole job on simulated photos.

    Draws the sample tiles, maps them with no labels, then trains on partly wrong labels, and scores both.
    """
    result = geoboost.demo(**settings, progress=console.progress)
    console.result(result.summary(), result.text())
