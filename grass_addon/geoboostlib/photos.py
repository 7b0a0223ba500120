# SPDX-License-Identifier: GPL-2.0-or-later
"""Rasters as photos: their pixels, their dates, and the position errors of those that were placed."""

import csv
import math
import os
import re
import shutil
from datetime import date
from pathlib import Path

import grass.script as gs

from .command import quietly, several

MOST_COARSENING = 4
"""A region whose cells are more than this many times the photo's is taken for a mistake."""
_UINT16_NULL = 65535
_MONTHS = ("Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec")  # in any locale
_PLACED = "placed by geoboost"


def parts_in_region(names, to_search=True):
    """By its full name, the part of each raster that lies in the region."""
    region = gs.region()
    parts = {}
    for name in several(names):
        found = gs.find_file(name, element="cell")["fullname"]
        if not found:
            gs.fatal(_("Raster map <{}> not found").format(name))
        info = gs.raster_info(found)
        if to_search and min(region["nsres"] / info["nsres"], region["ewres"] / info["ewres"]) > MOST_COARSENING:
            gs.fatal(
                _(
                    "The region's cells are {times:.0f} times as wide as those of <{name}>, too coarse for craters. "
                    "Run 'g.region align={name}', or 'g.region raster={name}' for the whole photo."
                ).format(times=region["ewres"] / info["ewres"], name=name)
            )
        parts[found] = part_in(region, info)
    if parts and not any(parts.values()):
        gs.fatal(_("No raster of <{names}> lies in the region. Run 'g.region raster={names}'.").format(names=names))
    for name in (name for name, part in parts.items() if not part):
        gs.warning(_("Raster map <{}> lies outside the region and is left out. See g.region.").format(name))
    return {name: part for name, part in parts.items() if part}


def part_in(region, info):
    """A raster's own cells within the region, as options of g.region, or None if there are none."""
    rows = int(info["rows"])
    cols = int(info["cols"])
    north, west = info["north"], info["west"]
    height = (north - info["south"]) / rows
    width = (info["east"] - west) / cols
    top, bottom = (min(max(round((north - region[edge]) / height), 0), rows) for edge in "ns")
    left, right = (min(max(round((region[edge] - west) / width), 0), cols) for edge in "we")
    if top == bottom or left == right:
        return None
    edges = {
        "n": north - top * height,
        "s": north - bottom * height,
        "w": west + left * width,
        "e": west + right * width,
    }
    return {**edges, "rows": bottom - top, "cols": right - left}


def export_photos(parts, folder):
    return [export_photo(name, part, folder) for name, part in parts.items()]


def export_photo(full_name, part, folder):
    path = file_of(full_name, folder)
    if path.exists():  # a reference that is searched too
        return path
    path.parent.mkdir(parents=True, exist_ok=True)
    info = gs.raster_info(full_name)
    source1, source2 = ((info[key] or "").strip('" ').lower() for key in ("source1", "source2"))
    # A byte has no value to spare for NULL.
    fits = info["datatype"] == "CELL" and 0 <= (info["min"] or 0) <= (info["max"] or 0) < _UINT16_NULL
    is_cut = (part["rows"], part["cols"]) != (int(info["rows"]), int(info["cols"]))
    is_masked = bool(gs.find_file("MASK", element="cell", mapset=".")["file"])
    tags = {
        # r.import drops a file's tags, so this one is kept as the map's data source.
        "SIMULATED": source1 == "simulated",
        # Verdicts know a whole photo by its pixels, but any other by its name and place.
        "EXCERPT": is_cut or is_masked or source2 == _PLACED,
    }
    gs.verbose(_("Exporting <{}>...").format(full_name))
    quietly(
        "r.out.gdal",
        flags="cmf",
        input=full_name,
        output=path,
        format="GTiff",
        type="UInt16" if fits else "Float32",
        nodata=_UINT16_NULL if fits else math.nan,
        metaopt=",".join(f"{tag}=yes" for tag in tags if tags[tag]) or None,
        env={**os.environ, "GRASS_REGION": gs.region_env(**part)},
    )
    # Another raster that takes this name inherits the notes, but not the data source.
    if source2 == _PLACED and _notes_of(full_name).exists():
        shutil.copyfile(_notes_of(full_name), f"{path}.aux.xml")
    return path


def file_of(full_name, folder):
    """MAPSET/NAME without an extension, so that geoboost calls the photo by its map's name."""
    return folder / "photos" / short_path(full_name)


def short_path(full_name):
    name, mapset = full_name.split("@")
    return f"{mapset}/{name}"


def import_placed(scan, name):
    """Make a raster of a row of `geoboost place --rectify`, with its position errors and its date."""
    quietly("r.in.gdal", flags="o", input=scan["rectified"], output=name)
    quietly("r.support", map=name, title=scan["scan"], units=_("brightness"), source2=_PLACED)
    quietly("r.colors", flags="e", map=name, color="grey")
    gs.raster_history(name, overwrite=True)
    shutil.copyfile(f"{scan['rectified']}.aux.xml", _notes_of(name))
    if scan["date"]:
        day = date.fromisoformat(scan["date"])
        quietly("r.timestamp", map=name, date=f"{day.day} {_MONTHS[day.month - 1]} {day.year}")


def write_dates(names, path, are_needed):
    """Write the rasters' timestamps as a table of dates. None if no raster has one."""
    days = {name: _day_of(name) for name in names}
    undated = [name for name, day in days.items() if not day]
    if undated and are_needed:
        gs.fatal(
            _("after= needs the day of each photo. Give it to <{}>, as in r.timestamp date='22 mar 1945'.").format(
                ">, <".join(undated)
            )
        )
    if len(undated) == len(days):
        return None
    with path.open("w", newline="", encoding="utf-8") as table:
        csv.writer(table).writerows([("photo", "date"), *((short_path(name), day) for name, day in days.items())])
    return path


def _day_of(name):
    stamp = gs.read_command("r.timestamp", map=name, errors="ignore").strip()
    days = set(re.findall(r"\b(\d+) ([A-Z][a-z]{2}) (\d{4})\b", stamp))
    if len(days) == 1:
        day, month, year = days.pop()
        return date(int(year), _MONTHS.index(month) + 1, int(day))
    if stamp:
        gs.warning(
            _("The timestamp of <{name}>, {stamp}, is not one day and is not used.").format(name=name, stamp=stamp)
        )
    return None


def _notes_of(name):
    """g.copy, g.rename and r.pack take this folder along."""
    cells = Path(gs.find_file(name, element="cell")["file"])
    return cells.parents[1] / "cell_misc" / cells.name / "geoboost"
