#!/usr/bin/env python3
#
# MODULE:    i.geoboost.place
# AUTHOR(S): The geoboost authors
# PURPOSE:   Places raw scans of air photos on a reference, and imports them.
# COPYRIGHT: (C) The geoboost authors
#            This program is free software under the GNU General Public License (>=v2).
# SPDX-License-Identifier: GPL-2.0-or-later

# %module
# % description: Places raw scans of air photos on a reference, and imports them.
# % keyword: imagery
# % keyword: rectify
# % keyword: import
# % keyword: craters
# %end
# %option G_OPT_F_BIN_INPUT
# % multiple: yes
# % description: Name of scan file(s), folder(s) or pattern(s)
# %end
# %option G_OPT_R_INPUTS
# % key: reference
# % description: Name of raster map(s) that lie in the right place
# %end
# %option G_OPT_R_BASENAME_OUTPUT
# % label: Name for output basename raster map(s)
# % description: Each scan gives BASENAME_SCAN
# %end
# %option G_OPT_F_INPUT
# % key: dates
# % required: no
# % label: Name of CSV file with the columns photo and date
# % description: The dates become the timestamps of the rasters
# %end
# %option G_OPT_V_INPUT
# % key: site
# % required: no
# % label: Name of vector map with ground that the scans show
# % description: It says where to look on a large reference
# %end
# %option G_OPT_M_DIR
# % key: fits
# % required: no
# % description: Name of directory for the pictures by which to check each place
# %end
# %option G_OPT_M_NPROCS
# % description: Number of threads, or 0 for all cores
# % answer: 0
# %end
# %option
# % key: format
# % type: string
# % options: plain,json
# % answer: plain
# % description: Format of the printed summary
# % guisection: Print
# %end

import re
import shutil
from pathlib import Path

import grass.script as gs


def raster_names(placed, basename):
    """All are checked before any is written."""
    scans = {}
    for scan in placed:
        name = f"{basename}_{re.sub(r'[^A-Za-z0-9]', '_', Path(scan['path']).stem)}"
        if name in scans:
            both = f"{scans[name]['scan']}, {scan['scan']}"
            gs.fatal(_("Two scans would be called <{name}>: {both}. Rename one.").format(name=name, both=both))
        if not gs.overwrite() and gs.find_file(name, element="cell", mapset=".")["file"]:
            gs.fatal(
                _("Raster map <{}> exists. Add --overwrite to replace it, or choose another output=.").format(name)
            )
        scans[name] = scan
    return list(scans)


def main(options):
    from geoboostlib import command, photos, vectors

    if not gs.legal_name(options["output"]):
        gs.fatal(_("<{}> cannot begin the name of a map.").format(options["output"]))
    with command.session(options) as geoboost:
        folder = geoboost.folder
        if options["fits"]:
            Path(options["fits"]).mkdir(parents=True, exist_ok=True)
        geoboost.run(
            "place",
            *command.several(options["input"]),
            site=vectors.export_vector(options["site"], folder, "sites"),
            reference=photos.export_photos(photos.parts_in_region(options["reference"], to_search=False), folder),
            dates=options["dates"],
            rectify=True,
            output=folder / "placed",
        )
        placed = geoboost.summary["placed"]
        names = raster_names(placed, options["output"])
        for scan, name in zip(placed, names):
            gs.message(_("<{name}>: position error {position_error_m} m").format(name=name, **scan))
            photos.import_placed(scan, name)
            if options["fits"]:
                shutil.copyfile(scan["picture"], Path(options["fits"]) / f"{name}.jpg")
            scan["raster"] = name
        geoboost.summary["rasters"] = ",".join(names)


if __name__ == "__main__":
    options = gs.parser()[0]
    gs.utils.set_path("i.geoboost", "geoboostlib")
    main(options)
