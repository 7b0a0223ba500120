"""`geoboost place`."""

import sys
from typing import Any

import click

import geoboost
from geoboost.cli import options
from geoboost.cli.console import INCOMPLETE, Console, with_console


@click.command()
@click.argument("scans", nargs=-1, required=True, metavar="SCAN...")
@options.reference(required=True)
@click.option("--output", "-o", required=True, type=options.PATH, metavar="DIR", help="Folder for the placed scans.")
@click.option(
    "--site", type=options.PATH, help="Ground that the scans show. It says where to look on a large reference."
)
@options.dates
@click.option("--rectify", is_flag=True, help="Also write each scan as a north-up GeoTIFF, into DIR/rectified.")
@options.crs
@options.overwrite
@options.jobs
@with_console
def place(console: Console, **settings: Any) -> None:
    """Place raw scans on a placed photo.

    Each scan gives DIR/NAME.vrt, and a picture in DIR/fits to check by eye. If some scans cannot be placed, the
    others still are and the exit status is 3.
    """
    result = geoboost.place(**settings, progress=console.progress)
    console.result(result.summary(), result.text())
    if not result.complete:
        sys.exit(INCOMPLETE)
