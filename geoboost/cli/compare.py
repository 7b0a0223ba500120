"""`geoboost compare`."""

from typing import Any

import click

import geoboost
from geoboost.cli import options
from geoboost.cli.console import Console, with_console


@click.command()
@options.photos
@options.labels
@options.area
@options.diameters
@options.mask
@options.crs
@options.seed
@options.jobs
@with_console
def compare(console: Console, **given: Any) -> None:
    """Cross-validate every learner on your labels, in spatial blocks."""
    comparison = geoboost.compare(**given, progress=console.progress)
    console.result(comparison.summary(), comparison.text())
