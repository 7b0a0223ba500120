# SPDX-License-Identifier: GPL-2.0-or-later
"""A crater map's record: all that geoboost keeps beside the craters, such as coverage, cover, sightings and verdicts.

Each file is packed into one line of the map's history. Unlike a second table or a file beside the map, the history
comes along through g.copy, v.extract, v.proj and v.pack.
"""

import base64
import json
import lzma
import re
import shutil
from pathlib import PureWindowsPath

import grass.script as gs

from . import reviews
from .command import quietly
from .photos import export_photo, file_of, part_in, short_path
from .vectors import colour_by, columns_of, database, export_craters, folder_of, has_values, import_vector, is_here

CRATERS = "craters.gpkg"
VERDICTS = "verdicts.gpkg"
PARTS = "parts.json"
"""Which cells of each raster were searched."""
_LINE = re.compile(rb"geoboost record \((.+?)\): (.*)")
_FIRST_RELEASE = "coverage and calibration"
# Release 0.1.0 kept hardly any sightings. One without a place tells geoboost that its crater has been deleted.
_ADD_LOST_SIGHTINGS = """
WITH RECURSIVE ids(id) AS (SELECT ? UNION ALL SELECT id - 1 FROM ids WHERE id > 1)
INSERT INTO sightings (crater_id)
SELECT id FROM ids WHERE id > 0 AND id NOT IN (SELECT crater_id FROM craters WHERE crater_id NOTNULL)
    AND id NOT IN (SELECT crater_id FROM sightings)
"""


def import_craters(folder, name, keep_history=False):
    """Make a map of the craters in `folder`, with the rest as its record. An earlier map stays until that is done."""
    draft = gs.append_node_pid("tmp_geoboost")
    try:
        import_vector(folder / CRATERS, "craters", draft, _("Bomb craters"))
        colour_by(draft, "probability", "viridis")
        with database(folder / CRATERS) as tables:
            tables.executescript("DELETE FROM craters; VACUUM;")
        lines = [line for line in _history_lines(name) if not _LINE.match(line)] if keep_history else []
        lines += _history_lines(draft)
        for file in (folder / own for own in (CRATERS, VERDICTS, PARTS) if (folder / own).exists()):
            packed = base64.b64encode(lzma.compress(file.read_bytes(), preset=1))
            lines.append(b"geoboost record (%s): %s" % (file.name.encode(), packed))
        (folder_of(draft) / "hist").write_bytes(b"\n".join([*lines, b""]))
        review = is_here(name) and reviews.unfinished(name)
        quietly("g.rename", vector=(draft, name), overwrite=True)
        if review:
            shutil.rmtree(review, ignore_errors=True)
    finally:
        quietly("g.remove", flags="f", type="vector", name=draft)


def unpack(name, folder):
    """Write the map into `folder` as the command would have left it there, and return its file of craters."""
    files = _files(name)
    folder.mkdir(parents=True, exist_ok=True)
    craters = folder / CRATERS
    craters.unlink(missing_ok=True)
    if _FIRST_RELEASE in files:
        _unpack_first_release(name, files[_FIRST_RELEASE], craters)
    else:
        for file in {CRATERS, PARTS} & set(files):
            (folder / file).write_bytes(files[file])
        export_craters(name, craters)
    unpack_verdicts(name, folder)
    return craters


def unpack_verdicts(name, folder):
    """Write the map's verdicts, with those of a review that is running or was killed. None if there are none."""
    path = folder / VERDICTS
    review = reviews.unfinished(name)
    if not (review and (review / VERDICTS).exists()):
        for content in _files(name, VERDICTS).values():
            path.write_bytes(content)
    elif review != folder:
        gs.message(_("A review of <{}> has not ended. Its verdicts so far are used.").format(name))
        with database(review / VERDICTS) as source, database(path) as copy:
            source.backup(copy)
    return path if path.exists() else None


def exists(name):
    """A plain catalogue has no record."""
    return any(map(_LINE.match, _history_lines(name)))


def check_not_replaced(*outputs):
    """--overwrite is meant for the last run's outputs, not for the craters and their review."""
    for name in filter(None, outputs):
        if is_here(name) and exists(name):
            gs.fatal(_("<{}> holds detected craters and is not replaced. Choose another name.").format(name))


def is_reviewed(name):
    return bool(reviews.unfinished(name) or _files(name, VERDICTS) or has_values(name, "verdict"))


def keep_parts(parts, folder):
    (folder / PARTS).write_text(json.dumps({short_path(name): part for name, part in parts.items()}))


def restore_photos(craters, folder, extent=None):
    """Export the photos again, as far as their rasters are still there, and point the craters to the new files.

    Without an `extent` to cut them to, each has the very cells that were searched.
    """
    listing = craters.with_name(PARTS)
    searched = json.loads(listing.read_text()) if listing.exists() else {}
    with database(craters) as tables:
        for (path,) in tables.execute("SELECT path FROM coverage WHERE status != 'broken'").fetchall():
            mapset, short_name = PureWindowsPath(path).parts[-2:]  # it reads both kinds of slash
            found = (gs.find_file(short_name, element="cell", mapset=own)["fullname"] for own in (mapset, ""))
            name = next(filter(None, found), None)
            exported = file_of(f"{short_name}@{mapset}", folder)  # messages call it by its name, also if it is missing
            if name:
                info = gs.raster_info(name)
                if part := part_in(extent or searched.get(f"{mapset}/{short_name}") or edges_of(info), info):
                    exported = export_photo(name, part, folder)
            tables.execute("UPDATE coverage SET path = ? WHERE path = ?", (str(exported), path))


def edges_of(info):
    return {edge[0]: info[edge] for edge in ("north", "south", "east", "west")}


def _history_lines(name):
    history = folder_of(name) / "hist"
    return history.read_bytes().splitlines() if history.exists() else []


def _files(name, only=None):
    packed = {line[1].decode(): line[2] for line in map(_LINE.match, _history_lines(name)) if line}
    try:
        return {file: lzma.decompress(base64.b64decode(packed[file])) for file in packed if only in (None, file)}
    except (ValueError, lzma.LZMAError):
        return gs.fatal(
            _("The record in the history of <{}> is damaged. Remove the map and detect again.").format(name)
        )


def _unpack_first_release(name, content, craters):
    craters.write_bytes(content)
    with database(craters) as tables:
        (count,) = tables.execute("SELECT total(seq) FROM sqlite_sequence WHERE name = 'craters'").fetchone()
    export_craters(name, craters)
    with database(craters) as tables:
        if "crater_id" in columns_of(tables, "craters"):
            tables.execute(_ADD_LOST_SIGHTINGS, [int(count)])
