# SPDX-License-Identifier: GPL-2.0-or-later
"""A crater map's record: all that geoboost wrote beside the craters, such as coverage and calibration.

It is packed into one line of the map's history. Unlike a second table or a file beside the map, the history comes along
through g.copy, v.extract, v.proj and v.pack.
"""

import base64
import lzma
from pathlib import Path

import grass.script as gs

from .rasters import export_photo, part_in
from .vectors import database

_PREFIX = b"geoboost record (coverage and calibration): "
# Of the sightings, the report needs only where a crater's own photo shows it, if that is not where the crater is.
_SHRINK = """
DELETE FROM sightings
WHERE (crater_id, photo) NOT IN (SELECT crater_id, photo FROM craters) OR geom IN (SELECT geom FROM craters);
DELETE FROM craters;
VACUUM;
"""


def attach_record(package, name):
    """Pack the GeoPackage from which the map was imported, less its craters, into the map's history."""
    with database(package) as tables:
        tables.executescript(_SHRINK)
    with _history(name).open("ab") as history:
        history.write(_PREFIX + base64.b64encode(lzma.compress(package.read_bytes(), preset=1)) + b"\n")


def restore_record(name, package):
    """Write the map's record as a GeoPackage. A plain catalogue has none."""
    history = _history(name)
    lines = history.read_bytes().splitlines() if history.exists() else []
    records = [line[len(_PREFIX) :] for line in lines if line.startswith(_PREFIX)]
    if not records:
        if gs.vector_db(name).get(1) and "seen_in" in gs.vector_columns(name):
            gs.warning(
                _(
                    "<{}> holds detections but not their coverage, so ground that no photo showed looks quiet. "
                    "Use the output of i.geoboost.detect, with all rasters in one run rather than patched together."
                ).format(name)
            )
        return
    try:
        package.write_bytes(lzma.decompress(base64.b64decode(records.pop())))
    except (ValueError, lzma.LZMAError):
        gs.fatal(_("The coverage in the history of <{}> is damaged. Run i.geoboost.detect again.").format(name))


def restore_photos(package, folder):
    """Export the record's photos again, as far as their rasters are still there, and point it to the new files."""
    region = gs.region()
    with database(package) as tables:
        for (old,) in tables.execute("SELECT path FROM coverage").fetchall():
            name = gs.find_file(Path(old).name, element="cell", mapset=Path(old).parent.name)["fullname"]
            part = name and part_in(region, gs.raster_info(name))
            if part:
                new = export_photo(name, part, folder)
                tables.execute("UPDATE coverage SET path = ? WHERE path = ?", (str(new), old))


def _history(name):
    folder = gs.find_file(name, element="vector")["file"]
    if not folder:
        gs.fatal(_("Vector map <{}> not found").format(name))
    return Path(folder) / "hist"
