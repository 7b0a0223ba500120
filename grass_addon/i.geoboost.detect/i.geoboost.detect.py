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
# % required: no
# % label: Name of model file from i.geoboost.train or 'geoboost train'
# % description: Without it, a model is learnt from the photos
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
# %option G_OPT_R_INPUTS
# % key: reference
# % required: no
# % label: Name of raster map(s) that lie in the right place
# % description: The photos are corrected to fit. A reference is searched only if it is also an input
# % guisection: Survey
# %end
# %option
# % key: after
# % type: string
# % key_desc: YYYY-MM-DD
# % label: Day of the last raid
# % description: Ground that no later photo shows is not observed. Photos are dated with r.timestamp
# % guisection: Survey
# %end
# %option G_OPT_V_INPUT
# % key: cover
# % required: no
# % label: Name of vector map with areas that correct the cover and teach it this film
# % description: Its column cover holds open, woods, built_up, hidden or churned
# % guisection: Survey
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
    from geoboostlib import command, photos, rasters, record, reviews, vectors

    output = options["output"].split("@")[0]
    if options["load_model"] and not Path(options["load_model"]).is_file():
        gs.fatal(_("Model file <{}> not found. Make one with i.geoboost.train.").format(options["load_model"]))
    with command.session(options) as geoboost:
        folder = geoboost.folder
        craters = folder / record.CRATERS
        scores = folder / "scores"
        geoboost.names[craters] = f"<{output}>"
        parts = photos.parts_in_region(options["input"])
        references = photos.parts_in_region(options["reference"], to_search=False)
        dates = photos.write_dates(parts, folder / "r.timestamp", are_needed=bool(options["after"]))
        cover = vectors.export_vector(options["cover"], folder, "cover")
        if vectors.is_here(output) and record.exists(output):
            reviews.check_not_running(output)
            record.unpack(output, folder)  # its verdicts and ids pass to the new craters
        geoboost.run(
            "detect",
            *photos.export_photos(parts, folder),
            cover=cover,
            reference=photos.export_photos(references, folder),
            dates=dates,
            after=options["after"],
            model=options["load_model"],
            min_probability=options["min_probability"],
            probability_map=options["probability"] and scores / "score.tif",
            output=craters,
            overwrite=True,
        )
        record.keep_parts(parts, folder)
        record.import_craters(folder, output)
        if options["probability"]:
            rasters.import_rasters(sorted(scores.glob("*.tif")), options["probability"], _("Crater score"), "0 to 1")
            gs.run_command("r.colors", map=options["probability"], color="inferno", quiet=True)


if __name__ == "__main__":
    options = gs.parser()[0]
    gs.utils.set_path("i.geoboost", "geoboostlib")
    main(options)
