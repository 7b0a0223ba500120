"""Arguments and options that several commands take."""

from functools import partial
from pathlib import Path

import click

PATH = click.Path(path_type=Path)

photos = click.argument("photos", nargs=-1, required=True, metavar="PHOTO...")
overwrite = click.option("--overwrite", is_flag=True, help="Replace an earlier result.")
jobs = click.option(
    "--jobs", "-j", type=click.IntRange(min=1), metavar="N", help="Threads to use.  [default: all cores]"
)
crs = click.option("--crs", metavar="CRS", help="The CRS of input files that state none, such as EPSG:25832.")
mask = click.option("--mask", type=PATH, help="Polygons of ground not to be searched.")
dates = click.option("--dates", type=PATH, metavar="TABLE", help="A CSV file with the columns photo and date.")
cover = click.option(
    "--cover", type=PATH, help="Polygons whose column `cover` is open, woods, built_up, hidden or churned."
)
reference = partial(
    click.option,
    "--reference",
    multiple=True,
    metavar="PHOTO",
    help="Placed imagery that does not move. Raw scans are placed on it. Repeat it for several.",
)
_labels = partial(click.option, "--labels", type=PATH, help="Craters as points, circles, boxes or outlines.")
labels = _labels(required=True)
optional_labels = _labels()
area = click.option("--area", type=PATH, help="Polygons of the ground that was labelled in full.")
diameters = click.option(
    "--diameters",
    type=float,
    nargs=2,
    metavar="MIN MAX",
    help="Crater sizes in metres.  [default: 5 to 30, and any others labelled]",
)
seed = click.option("--seed", type=click.IntRange(min=0), default=0, metavar="N", help="Of the random draws.")
