#!/usr/bin/env python3
#
# MODULE:    i.geoboost.train
# AUTHOR(S): The geoboost authors
# PURPOSE:   Trains a bomb crater detector on air photos, with or without labelled craters.
# COPYRIGHT: (C) The geoboost authors
#            This program is free software under the GNU General Public License (>=v2).
# SPDX-License-Identifier: GPL-2.0-or-later

# %module
# % description: Trains a bomb crater detector on air photos, with or without labelled craters.
# % keyword: imagery
# % keyword: classification
# % keyword: machine learning
# % keyword: craters
# %end
# %option G_OPT_R_INPUTS
# % description: Name of input raster map(s), one for each photo
# %end
# %option G_OPT_V_INPUT
# % key: training_points
# % required: no
# % label: Name of vector map with labelled craters
# % description: Points, with or without a column diameter_m, or outlines
# % guisection: Labels
# %end
# %option G_OPT_V_INPUT
# % key: area
# % required: no
# % label: Name of vector map with the areas in which every crater is labelled
# % description: Without it, the labelled ground is inferred from the labels
# % guisection: Labels
# %end
# %option G_OPT_V_INPUTS
# % key: reviewed
# % required: no
# % label: Name of vector map(s) of craters whose verdicts to learn from
# % description: From v.geoboost.review. Their photos must be among the inputs
# % guisection: Labels
# %end
# %option
# % key: diameters
# % type: double
# % key_desc: min,max
# % description: Smallest and largest crater diameter to look for, in meters
# % guisection: Labels
# %end
# %option G_OPT_F_OUTPUT
# % key: save_model
# % description: Name for output model file
# %end
# %option G_OPT_V_OUTPUT
# % key: audit
# % required: no
# % description: Name for output vector map of labels that were dropped or moved, and of unlabelled craters
# % guisection: Labels
# %end
# %rules
# % requires: area, training_points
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

import shutil
from pathlib import Path

import grass.script as gs


def verdicts_of(name, geoboost):
    from geoboostlib import record

    folder = geoboost.folder / "reviewed" / name
    geoboost.names[folder / record.VERDICTS] = geoboost.names[folder] = f"<{name}>"
    folder.mkdir(parents=True, exist_ok=True)
    if not record.unpack_verdicts(name, folder):
        gs.fatal(_("<{}> has no verdicts. Give some with v.geoboost.review.").format(name))
    return folder


def main(options):
    from geoboostlib import command, photos, record, vectors

    command.check_writable(options["save_model"])
    record.check_not_replaced(options["audit"])
    with command.session(options) as geoboost:
        folder = geoboost.folder
        model = folder / "model" / Path(options["save_model"]).name
        diameters = ["--diameters", *options["diameters"].split(",")] if options["diameters"] else []
        labels = vectors.export_vector(options["training_points"], folder, "craters")
        area = vectors.export_vector(options["area"], folder, "area")
        reviewed = [verdicts_of(name, geoboost) for name in command.several(options["reviewed"])]
        files = photos.export_photos(photos.parts_in_region(options["input"]), folder)
        geoboost.run("train", *files, *diameters, labels=labels, area=area, reviewed=reviewed, output=model)
        shutil.move(str(model), options["save_model"])
        if options["audit"]:
            audit = model.with_name(f"{model.stem}.audit.gpkg")
            vectors.import_vector(audit, "audit", options["audit"], _("Label audit"))
            command.quietly("v.db.dropcolumn", map=options["audit"], columns="path")  # of a temporary file
            vectors.colour_by(options["audit"], "hardness", "plasma")


if __name__ == "__main__":
    options = gs.parser()[0]
    gs.utils.set_path("i.geoboost", "geoboostlib")
    main(options)
