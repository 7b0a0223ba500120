# SPDX-License-Identifier: GPL-2.0-or-later
"""Bringing geoboost's rasters onto the region's grid, with their colours."""

import xml.etree.ElementTree as ET

import grass.script as gs

from .command import quietly


def write_region(path):
    """Write a VRT file without pixels on the region's grid."""
    region = gs.region()
    dataset = ET.Element("VRTDataset", rasterXSize=str(region["cols"]), rasterYSize=str(region["rows"]))
    ET.SubElement(dataset, "SRS").text = gs.read_command("g.proj", flags="wf")
    width = (region["e"] - region["w"]) / region["cols"]
    height = (region["n"] - region["s"]) / region["rows"]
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


def copy_classes(style, name):
    """Give a raster the categories and the colours of a QGIS style."""
    classes = [entry.attrib for entry in ET.parse(style).iter("paletteEntry")]
    labels = "".join("{value}\t{label}\n".format(**entry) for entry in classes)
    gs.write_command("r.category", map=name, rules="-", separator="tab", stdin=labels, quiet=True)
    colours = "".join("{value} {color}\n".format(**entry) for entry in classes)
    gs.write_command("r.colors", map=name, rules="-", stdin=colours, quiet=True)
