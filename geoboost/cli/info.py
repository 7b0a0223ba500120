"""`geoboost info`."""

from typing import Any

import click

import geoboost
from geoboost.cli import options
from geoboost.cli.console import Console, with_console


@click.command()
@click.argument("path", type=options.PATH, metavar="FILE")
@options.crs
@with_console
def info(console: Console, **given: Any) -> None:
    """Say what geoboost makes of a model, a photo, labels or a result."""
    description = geoboost.info(**given)
    console.result(description.summary(), description.text())
