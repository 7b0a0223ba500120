# SPDX-License-Identifier: GPL-2.0-or-later
"""Moving vector maps between GRASS and GeoPackages."""

import sqlite3
import xml.etree.ElementTree as ET
from contextlib import closing, contextmanager
from pathlib import Path

import grass.script as gs

from .command import quietly

_SNAP_M = 0.001  # neighbouring zones share their edges only to within rounding


def folder_of(name):
    folder = gs.find_file(name, element="vector")["file"]
    if not folder:
        gs.fatal(_("Vector map <{}> not found").format(name))
    return Path(folder)


def is_here(name):
    """Whether the current mapset has this map."""
    return bool(gs.find_file(name, element="vector", mapset=".")["file"])


def export_vector(name, folder, layer):
    """Write a map into a GeoPackage of its own name, for geoboost's messages. None if there is no name."""
    if not name:
        return None
    source = folder_of(name)
    path = folder / layer / source.parents[1].name / f"{source.name}.gpkg"
    path.parent.mkdir(parents=True, exist_ok=True)
    return export_layer(name, path, layer)


def export_layer(name, path, layer):
    """Write a whole map, whatever the region, as a layer of a GeoPackage, whose other layers stay."""
    topology = gs.vector_info_topo(name)
    kinds = [kind for kind in ("point", "line", "area") if topology[f"{kind}s"]] or ["point"]
    # -c: points without a category are craters too, but areas without one are holes. -m: a site may have parts.
    flags = "c" * ("area" not in kinds) + "m" * (kinds in (["line"], ["area"]))
    quietly(
        "v.out.ogr",
        flags=flags + "u" * path.exists(),
        input=name,
        output=path,
        output_layer=layer,
        format="GPKG",
        type=kinds,
        overwrite=True,
    )
    return path


def export_craters(name, path):
    """Without `cat`, which an import gives anew. v.out.ogr -s would fail on a new point that has no row yet."""
    if path.exists() and not gs.vector_info_topo(name)["primitives"]:
        return  # an empty map may have no table, while the record's empty layer has all columns
    export_layer(name, path, "craters")
    with database(path) as package:
        if "cat" in columns_of(package, "craters"):
            package.execute("ALTER TABLE craters DROP COLUMN cat")


def import_vector(path, layer, name, title):
    """Import a layer, reprojecting it if geoboost worked in another CRS than the project's."""
    quietly("v.import", input=path, layer=layer, output=name, snap=_SNAP_M)
    quietly("v.support", map=name, map_name=title)
    gs.vector_history(name, replace=True)  # the import's own entry names a temporary file


def layers_of(path):
    with database(path) as package:
        return {name for (name,) in package.execute("SELECT table_name FROM gpkg_contents")}


def columns_of(package, table):
    return {name for (name,) in package.execute("SELECT name FROM pragma_table_info(?)", [table])}


def has_column(name, column):
    return 1 in gs.vector_db(name) and column in gs.vector_columns(name)


def has_values(name, column):
    return has_column(name, column) and bool(
        gs.read_command("v.db.select", flags="c", map=name, columns=column).strip()
    )


def colour_by(name, column, table):
    """Give a map a colour table from a column, if that has any values."""
    if has_values(name, column):
        quietly("v.colors", map=name, use="attr", column=column, color=table)


def copy_colours(path, layer, name):
    """Colour areas as the layer's QGIS style does, through the column GRASSRGB, which d.vect and the GUI read."""
    with database(path) as package:
        (qml,) = package.execute("SELECT styleQML FROM layer_styles WHERE f_table_name = ?", (layer,)).fetchone()
    style = ET.fromstring(qml)
    cases = []
    for rule in style.iter("rule"):
        colour = style.find(f".//symbol[@name='{rule.get('symbol')}']//Option[@name='color']").get("value")
        cases.append(f"WHEN {rule.get('filter')} THEN '{':'.join(colour.split(',')[:3])}'")
    quietly("v.db.addcolumn", map=name, columns="GRASSRGB varchar(11)")
    quietly("v.db.update", map=name, column="GRASSRGB", query_column=f"CASE {' '.join(cases)} END")
    quietly("v.colors", flags="c", map=name, rgb_column="GRASSRGB")


@contextmanager
def database(path):
    with closing(sqlite3.connect(path, isolation_level=None)) as package:
        # The triggers of the spatial index name GDAL's functions, though they fire only when a geometry changes.
        for function in ("ST_IsEmpty", "ST_MinX", "ST_MaxX", "ST_MinY", "ST_MaxY"):
            package.create_function(function, 1, lambda geometry: None)
        yield package
