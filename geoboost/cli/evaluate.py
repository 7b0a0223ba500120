"""`geoboost evaluate`."""

from typing import Any

import click

import geoboost
from geoboost.cli import options
from geoboost.cli.console import Console, with_console


@click.command()
@click.argument("craters", type=options.PATH)
@options.labels
@options.area
@click.option(
    "--diameters", type=float, nargs=2, metavar="MIN MAX", help="Count only craters of these sizes, in metres."
)
@options.crs
@with_console
def evaluate(console: Console, **given: Any) -> None:
    """Score detections against labels, on the ground that was searched."""
    evaluation = geoboost.evaluate(**given)
    console.result(evaluation.summary(), evaluation.text())
