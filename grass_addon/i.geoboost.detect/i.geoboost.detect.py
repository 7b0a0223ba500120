#!/usr/bin/env python3
#
# MODULE:    i.geoboost.detect
# AUTHOR(S): The geoboost authors
# PURPOSE:   Finds bomb craters on air photos.
# COPYRIGHT: (C) The geoboost authors
#            This program is free software under the GNU General Public License (>=v2).
# SPDX-License-Identifier: GPL-2.0-or-later

# %module
# % description: Finds bomb craters on air photos.
# % keyword: imagery
# % keyword: object recognition
# % keyword: machine learning
# % keyword: craters
# %end
# %option G_OPT_R_INPUTS
# % description: Name of input raster map(s), one for each photo
# %end
# %option G_OPT_F_BIN_INPUT
# % key: load_model
# % description: Name of model file from i.geoboost.train or 'geoboost train'
# %end
# %option G_OPT_V_OUTPUT
# % description: Name for output vector map of craters
# %end
# %option G_OPT_R_OUTPUT
# % key: probability
# % required: no
# % description: Name for output raster map of the crater score
# %end
# %option
# % key: min_probability
# % type: double
# % options: 0-1
# % description: Leave out less probable craters (default: the model's cut)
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

from pathlib import Path

import grass.script as gs


def main(options):
    from geoboostlib import command, rasters, record, vectors

    if not Path(options["load_model"]).is_file():
        gs.fatal(_("Model file <{}> not found. Make one with i.geoboost.train.").format(options["load_model"]))
    with command.session(options) as geoboost:
        craters, scores = geoboost.folder / "craters.gpkg", geoboost.folder / "scores"
        geoboost.run(
            "detect",
            *rasters.export_photos(options["input"], geoboost.folder / "photos"),
            model=options["load_model"],
            output=craters,
            min_probability=options["min_probability"],
            probability_map=options["probability"] and scores / "score.tif",
        )
        vectors.import_vector(craters, "craters", options["output"], _("Bomb craters"))
        record.attach_record(craters, options["output"])
        vectors.colour_by(options["output"], "probability", "viridis")
        if options["probability"]:
            rasters.import_rasters(sorted(scores.glob("*.tif")), options["probability"], _("Crater score"), "0 to 1")
            gs.run_command("r.colors", map=options["probability"], color="inferno", quiet=True)


if __name__ == "__main__":
    options = gs.parser()[0]
    gs.utils.set_path("i.geoboost", "geoboostlib")
    main(options)
