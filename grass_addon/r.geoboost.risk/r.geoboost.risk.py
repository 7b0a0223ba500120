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
# %option G_OPT_V_INPUTS
# % key: known
# % required: no
# % label: Name of vector map(s) with findings from elsewhere
# % description: Such as an old catalogue or recovered duds
# % guisection: Inputs
# %end
# %option G_OPT_V_INPUT
# % key: cover
# % required: no
# % label: Name of vector map with areas that correct the cover
# % description: Its column cover holds open, woods, built_up, hidden or churned
# % guisection: Inputs
# %end
# %option G_OPT_V_INPUT
# % key: coverage
# % required: no
# % label: Name of vector map with the areas in which craters were sought
# % description: Only for a catalogue. A result of i.geoboost.detect knows its coverage
# % guisection: Inputs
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
# %option G_OPT_R_OUTPUT
# % key: cover_output
# % required: no
# % description: Name for output raster map of the cover: open, woods, built_up, hidden or churned
# % guisection: Outputs
# %end
# %option G_OPT_V_OUTPUT
# % key: buffer_zone
# % required: no
# % description: Name for output vector map of the buffers around craters and other findings
# % guisection: Outputs
# %end
# %option G_OPT_V_OUTPUT
# % key: chance_zone
# % required: no
# % description: Name for output vector map of the smallest zone outside which a dud is unlikely
# % guisection: Outputs
# %end
# %option G_OPT_V_OUTPUT
# % key: hotspots
# % required: no
# % description: Name for output vector map of the riskiest places, if there are no sites
# % guisection: Outputs
# %end
# %option G_OPT_V_OUTPUT
# % key: joined
# % required: no
# % label: Name for output vector map of the craters together with the known ones
# % description: Review this map, and use it as the input from then on
# % guisection: Outputs
# %end
# %option G_OPT_F_OUTPUT
# % key: report
# % required: no
# % description: Name for output HTML report
# % guisection: Report
# %end
# %option G_OPT_F_INPUT
# % key: assessment
# % required: no
# % label: Name of TOML file with your conclusions
# % description: If it does not exist, a template is written. The report is a draft until it is filled in
# % guisection: Report
# %end
# %option G_OPT_F_OUTPUT
# % key: stakeout
# % required: no
# % description: Name for output CSV file of the points to stake out
# % guisection: Report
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
# %option G_OPT_V_OUTPUT
# % key: sections
# % required: no
# % description: Name for output vector map of the sections of sites that are lines
# % guisection: Sites
# %end
# %option G_OPT_DB_COLUMN
# % key: site_name
# % required: no
# % description: Name of the column that names the sites (default: the likeliest)
# % guisection: Sites
# %end
# %option
# % key: corridor
# % type: double
# % description: Width given to sites that are lines or points, in meters (default: 20)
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
# %option
# % key: buffer
# % type: double
# % description: Radius of the buffer around a crater, in meters (default: 50)
# %end
# %option
# % key: max_chance
# % type: double
# % options: 0-1
# % description: Chance of any dud that the chance zone may leave outside (default: 0.1)
# %end
# %rules
# % requires: joined, known
# % requires: site_output, site
# % requires: sections, site
# % requires: site_name, site
# % requires: assessment, report
# % exclusive: hotspots, site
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

MANY_CELLS = 20_000_000
SETTINGS = ("site_name", "corridor", "bandwidth", "dud_rate", "buffer", "max_chance")
VECTORS = {
    "zones": ("zones", "Risk of unexploded bombs"),
    "buffer_zone": ("buffer_zone", "Buffer around findings"),
    "chance_zone": ("chance_zone", "Chance zone"),
    "hotspots": ("hotspots", "Hotspots"),
    "site_output": ("sites", "Assessed sites"),
    "sections": ("sections", "Sections of routes"),
}
"""The layer and the title of each option's map."""


def check_joined(name, source):
    from geoboostlib import record, reviews, vectors

    if not record.exists(source):
        gs.fatal(_("joined= needs the output of i.geoboost.detect, which <{}> is not.").format(source))
    if vectors.is_here(name):
        reviews.check_not_running(name)
        if vectors.folder_of(name) != vectors.folder_of(source) and record.is_reviewed(name):
            gs.fatal(_("<{}> has verdicts, which would be lost. Give it as input=, or remove it.").format(name))


def export_input(options, folder, result):
    """With their record, and for a report with the photos of the region and the sites."""
    from geoboostlib import record, vectors

    name = options["input"]
    craters = record.unpack(name, result)  # mapped in its own folder, the file takes in the known findings
    if record.exists(name):
        if options["coverage"]:
            gs.fatal(_("<{}> knows its coverage. Leave out coverage=.").format(name))
        if options["report"]:
            extents = [gs.region(), *([record.edges_of(gs.vector_info(options["site"]))] if options["site"] else [])]
            outermost = {"n": max, "s": min, "e": max, "w": min}
            extent = {edge: pick(own[edge] for own in extents) for edge, pick in outermost.items()}
            record.restore_photos(craters, folder, extent)
    elif options["coverage"]:
        vectors.export_layer(options["coverage"], craters, "coverage")
    elif options["cover"]:
        gs.fatal(_("cover= needs to know where the craters of <{}> were sought. Give coverage=.").format(name))
    elif vectors.has_column(name, "seen_in"):
        gs.warning(
            _(
                "<{}> holds detections but not their coverage, so ground that no photo showed looks quiet. "
                "Use the output of i.geoboost.detect, with all rasters in one run rather than patched together."
            ).format(name)
        )
    return craters


def assessment_files(assessment, result):
    """The user's files, each with its place in the result. The zones remember what each conclusion was written for."""
    if not assessment:
        return {}
    text = Path(assessment)
    return {text: result / "assessment.toml", text.with_name(f"{text.stem}.zones.gpkg"): result / "zones.gpkg"}


def import_maps(options, result):
    from geoboostlib import rasters, vectors

    zones = result / "zones.gpkg"
    if options["cover_output"] and not (result / "cover.tif").exists():
        gs.fatal(_("The cover under <{}> is not known. Detect again, or give cover=.").format(options["input"]))
    if options["sections"] and "sections" not in vectors.layers_of(zones):
        gs.fatal(_("Only routes have sections, and <{}> holds no lines.").format(options["site"]))
    for key, title, units in (
        ("density", _("Density of bomb craters"), _("craters per hectare")),
        ("duds", _("Expected unexploded bombs"), _("bombs per hectare")),
    ):
        if options[key]:
            rasters.import_rasters([result / f"{key}.tif"], options[key], title, units)
            rasters.copy_colours(result / f"{key}.qml", options[key])
    if options["cover_output"]:
        rasters.import_rasters([result / "cover.tif"], options["cover_output"], _("Cover of the ground"), _("class"))
        rasters.copy_classes(result / "cover.qml", options["cover_output"])
    for key, (layer, title) in VECTORS.items():
        if options[key]:
            vectors.import_vector(zones, layer, options[key], _(title))
    for key in filter(options.get, ("zones", "sections")):
        vectors.copy_colours(zones, key, options[key])
    for key, column in (("site_output", "dud_chance"), ("hotspots", "expected_duds")):
        if options[key]:
            vectors.colour_by(options[key], column, "oranges")


def main(options):
    from geoboostlib import command, rasters, record, vectors

    command.check_writable(options["report"], options["assessment"], options["stakeout"])
    record.check_not_replaced(*map(options.get, VECTORS))
    if options["joined"]:
        check_joined(options["joined"], options["input"])
    if gs.region()["cells"] > MANY_CELLS:
        gs.message(_("The region has very many cells. Cells of about 10 m (g.region) give the same map far sooner."))
    with command.session(options) as geoboost:
        folder = geoboost.folder
        result = folder / "result"
        result.mkdir()
        kept = assessment_files(options["assessment"], result)
        for own in filter(Path.exists, kept):
            shutil.copyfile(own, kept[own])
        site = vectors.export_vector(options["site"], folder, "sites")
        craters = export_input(options, folder, result)
        geoboost.names[craters] = f"<{options['input']}>"
        geoboost.names[result / "assessment.toml"] = options["assessment"] or _("the file that assessment= gives you")
        geoboost.run(
            "risk",
            craters,
            "--report" if options["report"] else "--no-report",
            output=result,
            overwrite=True,
            like=rasters.write_region(folder / "region.vrt"),
            site=site,
            known=[vectors.export_vector(name, folder, "craters") for name in command.several(options["known"])],
            cover=vectors.export_vector(options["cover"], folder, "cover"),
            **{name: options[name] for name in SETTINGS},
        )
        import_maps(options, result)
        if options["joined"]:
            record.import_craters(result, options["joined"])
        for own, made in kept.items():
            if made.suffix == ".gpkg" or not own.exists():  # the text is never replaced
                shutil.copyfile(made, own)
        for key, made in (("report", "report.html"), ("stakeout", "stakeout.csv")):
            if options[key]:
                shutil.move(str(result / made), options[key])


if __name__ == "__main__":
    options = gs.parser()[0]
    gs.utils.set_path("i.geoboost", "geoboostlib")
    main(options)
