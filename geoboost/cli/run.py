"""`geoboost run`."""

import sys
from typing import Any

import click

import geoboost
from geoboost.cli import options
from geoboost.cli.console import INCOMPLETE, Console, with_console
from geoboost.cli.detect import detect_options
from geoboost.cli.risk import risk_options


@click.command()
@click.option("--output", "-o", required=True, type=options.PATH, metavar="DIR", help="Folder for the result.")
@detect_options
@risk_options
@click.option("--scheduler", metavar="ADDRESS", help="Search the photos on the workers of this Dask scheduler.")
@options.overwrite
@options.jobs
@with_console
def run(console: Console, **settings: Any) -> None:
    """Find craters, map the risk and write the report.

    Without --model, it first learns from the photos themselves.

    Run it again after a crash, or with more photos, and only what is missing is searched. If some photos are
    broken or misplaced, the others are still mapped and the exit status is 3.
    """
    result = geoboost.run(**settings, progress=console.progress)
    console.result(result.summary(), result.text())
    if not result.complete:
        sys.exit(INCOMPLETE)
