# SPDX-License-Identifier: GPL-2.0-or-later
"""Moving rasters between GRASS and files."""

import math
import os
import xml.etree.ElementTree as ET

import grass.script as gs

from .command import quietly

MOST_COARSENING = 4
"""A region whose cells are more than this many times the photo's is taken for a mistake."""
_UINT16_NULL = 65535


def export_photos(names, folder):
    """Write the part of each raster that lies in the region, and return the files."""
    region = gs.region()
    parts = {}
    for name in names.split(","):
        found = gs.find_file(name, element="cell")["fullname"]
        if not found:
            gs.fatal(_("Raster map <{}> not found").format(name))
        info = gs.raster_info(found)
        if min(region["nsres"] / info["nsres"], region["ewres"] / info["ewres"]) > MOST_COARSENING:
            gs.fatal(
                _(
                    "The region's cells are {times:.0f} times as wide as those of <{name}>, too coarse for craters. "
                    "Run 'g.region align={name}', or 'g.region raster={name}' for the whole photo."
                ).format(times=region["ewres"] / info["ewres"], name=name)
            )
        parts[found] = part_in(region, info)
    if not any(parts.values()):
        gs.fatal(_("No input raster lies in the region. Run 'g.region raster={}'.").format(names))
    for name in (name for name, part in parts.items() if not part):
        gs.warning(_("Raster map <{}> lies outside the region and is left out. See g.region.").format(name))
    return [export_photo(name, part, folder) for name, part in parts.items() if part]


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


def export_photo(full_name, part, folder):
    """The file is `folder`/MAPSET/NAME without an extension, so that geoboost calls the photo by its map's name."""
    name, mapset = full_name.split("@")
    path = folder / mapset / name
    path.parent.mkdir(parents=True, exist_ok=True)
    info = gs.raster_info(full_name)
    # A byte has no value to spare for NULL.
    fits = info["datatype"] == "CELL" and 0 <= (info["min"] or 0) <= (info["max"] or 0) < _UINT16_NULL
    # r.import drops a file's tags, so the one that marks a photo as simulated is kept as the map's data source.
    simulated = (info["source1"] or "").strip('" ').lower() == "simulated"
    gs.verbose(_("Exporting <{}>...").format(full_name))
    quietly(
        "r.out.gdal",
        flags="cmf",
        input=full_name,
        output=path,
        format="GTiff",
        type="UInt16" if fits else "Float32",
        nodata=_UINT16_NULL if fits else math.nan,
        metaopt="SIMULATED=yes" if simulated else None,
        env={**os.environ, "GRASS_REGION": gs.region_env(**part)},
    )
    return path


def write_region(path):
    """Write a VRT file without pixels on the region's grid."""
    region = gs.region()
    dataset = ET.Element("VRTDataset", rasterXSize=str(region["cols"]), rasterYSize=str(region["rows"]))
    ET.SubElement(dataset, "SRS").text = gs.read_command("g.proj", flags="wf")
    width, height = (region["e"] - region["w"]) / region["cols"], (region["n"] - region["s"]) / region["rows"]
    ET.SubElement(dataset, "GeoTransform").text = f"{region['w']}, {width}, 0, {region['n']}, 0, {-height}"
    ET.SubElement(dataset, "VRTRasterBand", dataType="Byte", band="1")
    ET.ElementTree(dataset).write(path)
    return path


def import_rasters(paths, name, title, units):
    """Make a raster on the region's grid, within the mask, of the highest value that the files have at each cell."""
    parts = [gs.append_node_pid(f"tmp_geoboost_{number}") for number in range(len(paths))]
    try:
        for path, part in zip(paths, parts):
            quietly("r.external", flags="o", input=path, output=part)
        gs.mapcalc(f'"{name}" = nmax({", ".join(parts)})', quiet=True)
    finally:
        quietly("g.remove", flags="f", type="raster", name=parts)
    quietly("r.support", map=name, title=title, units=units)
    gs.raster_history(name, overwrite=True)


def copy_colours(style, name):
    """Give a raster the colours of a QGIS style, so that it looks the same in both."""
    stops = [(float(item.get("value")), item.get("color")) for item in ET.parse(style).iter("item")]
    stops.append((2 * max(stops[-1][0], gs.raster_info(name)["max"] or 0), stops[-1][1]))
    rules = "".join(f"{value} {colour}\n" for value, colour in stops)
    gs.write_command("r.colors", map=name, rules="-", stdin=rules, quiet=True)
