"""`geoboost train`."""

from typing import Any

import click

import geoboost
from geoboost.cli import options
from geoboost.cli.console import Console, with_console
from geoboost.learners import DEFAULT_LEARNER, LEARNERS


@click.command()
@options.photos
@options.optional_labels
@click.option("--output", "-o", type=options.PATH, required=True, metavar="MODEL", help="The model file to write.")
@options.area
@options.diameters
@click.option(
    "--reviewed",
    type=options.PATH,
    metavar="DIR",
    multiple=True,
    help="Also learn from this folder's verdicts. Repeatable.",
)
@click.option("--learner", type=click.Choice(list(LEARNERS)), default=DEFAULT_LEARNER, show_default=True)
@options.mask
@options.crs
@options.seed
@options.jobs
@options.overwrite
@with_console
def train(console: Console, **given: Any) -> None:
    """Learn a crater detector from photos, with or without labels.

    Simulated craters are planted on the photos, and any labels and verdicts are added to those. An audit of the
    labels is written beside the model: those dropped as likely wrong, those moved, and likely craters that have none.
    """
    training = geoboost.train(**given, progress=console.progress)
    console.result(training.summary(), training.text())
