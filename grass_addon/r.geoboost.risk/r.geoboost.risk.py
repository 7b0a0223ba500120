#!/usr/bin/env python3
#
# MODULE:    r.geoboost.risk
# AUTHOR(S): The geoboost authors
# PURPOSE:   Maps the density of bomb craters and the risk of unexploded bombs.
# COPYRIGHT: (C) The geoboost authors
#            This program is free software under the GNU General Public License (>=v2).
# SPDX-License-Identifier: GPL-2.0-or-later

# %module
# % description: Maps the density of bomb craters and the risk of unexploded bombs.
# % keyword: raster
# % keyword: kernel density
# % keyword: hazard
# % keyword: craters
# %end
# %option G_OPT_V_INPUT
# % label: Name of vector map with craters
# % description: A result of i.geoboost.detect, or any catalogue
# %end
# %option G_OPT_R_OUTPUT
# % key: density
# % description: Name for output raster map of craters per hectare
# %end
# %option G_OPT_R_OUTPUT
# % key: duds
# % required: no
# % description: Name for output raster map of expected unexploded bombs per hectare
# % guisection: Outputs
# %end
# %option G_OPT_V_OUTPUT
# % key: zones
# % required: no
# % description: Name for output vector map of risk levels
# % guisection: Outputs
# %end
# %option G_OPT_F_OUTPUT
# % key: report
# % required: no
# % description: Name for output HTML report
# % guisection: Outputs
# %end
# %option G_OPT_V_INPUT
# % key: site
# % required: no
# % label: Name of vector map with building plots or routes to assess
# % description: Their figures go to site_output, the report and the JSON summary
# % guisection: Sites
# %end
# %option G_OPT_V_OUTPUT
# % key: site_output
# % required: no
# % description: Name for output vector map of the sites with their figures
# % guisection: Sites
# %end
# %option
# % key: bandwidth
# % type: double
# % description: Standard deviation of the smoothing in meters (default: chosen from the craters)
# %end
# %option
# % key: dud_rate
# % type: double
# % options: 0-1
# % description: Share of dropped bombs that did not explode (default: 0.15)
# %end
# %rules
# % requires: site_output, site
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

import grass.script as gs

MANY_CELLS = 20_000_000


def main(options):
    from geoboostlib import command, rasters, record, vectors

    command.check_writable(options["report"])
    if gs.region()["cells"] > MANY_CELLS:
        gs.message(_("The region has very many cells. Cells of about 10 m (g.region) give the same map far sooner."))
    with command.session(options) as geoboost:
        folder = geoboost.folder
        result = geoboost.folder / "result"
        craters = vectors.file_of(options["input"], folder, "craters")
        record.restore_record(options["input"], craters)
        if options["report"] and craters.exists():
            record.restore_photos(craters, folder / "photos")
        geoboost.run(
            "risk",
            vectors.export_vector(options["input"], folder, "craters"),
            "--report" if options["report"] else "--no-report",
            output=result,
            like=rasters.write_region(folder / "region.vrt"),
            site=options["site"] and vectors.export_vector(options["site"], folder, "sites"),
            bandwidth=options["bandwidth"],
            dud_rate=options["dud_rate"],
        )
        for key, title, units in (
            ("density", _("Density of bomb craters"), _("craters per hectare")),
            ("duds", _("Expected unexploded bombs"), _("bombs per hectare")),
        ):
            if options[key]:
                rasters.import_rasters([result / f"{key}.tif"], options[key], title, units)
                rasters.copy_colours(result / f"{key}.qml", options[key])
        if options["zones"]:
            vectors.import_vector(result / "zones.gpkg", "zones", options["zones"], _("Risk of unexploded bombs"))
            vectors.copy_colours(result / "zones.gpkg", "zones", options["zones"])
        if options["site_output"]:
            vectors.import_vector(result / "zones.gpkg", "sites", options["site_output"], _("Assessed sites"))
            vectors.colour_by(options["site_output"], "dud_chance", "oranges")
        if options["report"]:
            shutil.move(str(result / "report.html"), options["report"])


if __name__ == "__main__":
    options = gs.parser()[0]
    gs.utils.set_path("i.geoboost", "geoboostlib")
    main(options)
