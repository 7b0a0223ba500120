#!/usr/bin/env python3
#
# MODULE:    v.geoboost.review
# AUTHOR(S): The geoboost authors
# PURPOSE:   Reviews detected bomb craters in the browser, and stores the verdicts in their map.
# COPYRIGHT: (C) The geoboost authors
#            This program is free software under the GNU General Public License (>=v2).
# SPDX-License-Identifier: GPL-2.0-or-later

# %module
# % description: Reviews detected bomb craters in the browser, and stores the verdicts in their map.
# % keyword: vector
# % keyword: attribute table
# % keyword: editing
# % keyword: craters
# %end
# %option G_OPT_V_MAP
# % label: Name of vector map with craters
# % description: A result of i.geoboost.detect in the current mapset
# %end
# %option G_OPT_V_INPUT
# % key: site
# % required: no
# % label: Name of vector map with building plots or routes
# % description: Their craters come first, and the page leads you over them on every photo
# %end
# %option G_OPT_V_OUTPUT
# % key: findings
# % required: no
# % description: Name for output vector map of the findings that are no craters, such as suspected duds
# %end
# %option
# % key: port
# % type: integer
# % options: 0-65535
# % description: Port of the page (default: any free port)
# %end
# %flag
# % key: n
# % description: Do not open a browser, only print the address of the page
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


def content_of(name):
    from geoboostlib import vectors

    points = (vectors.folder_of(name) / "coor").read_bytes()
    return points, 1 in gs.vector_db(name) and gs.read_command("v.db.select", map=name)


def import_findings(craters, name):
    from geoboostlib import command, vectors

    if "findings" in vectors.layers_of(craters):
        vectors.import_vector(craters, "findings", name, _("Findings that are no craters"))
    else:
        command.quietly("v.edit", map=name, tool="create")


def main(options, flags):
    from geoboostlib import command, record, reviews, vectors

    name = options["map"].split("@")[0]
    if not record.exists(options["map"]):
        gs.fatal(
            _("<{}> does not say which photos show its craters. Use the output of i.geoboost.detect.").format(name)
        )
    if gs.find_file(options["map"], element="vector")["mapset"] != gs.gisenv()["MAPSET"]:
        gs.fatal(_("<{}> is not in the current mapset. Copy it here with g.copy.").format(options["map"]))
    if gs.vector_info_topo(name)["primitives"] and not vectors.has_column(name, "crater_id"):
        gs.fatal(_("<{}> has lost its column crater_id, which ties it to the photos. Detect again.").format(name))
    record.check_not_replaced(options["findings"])
    with command.session(options) as geoboost:
        site = vectors.export_vector(options["site"], geoboost.folder, "sites")
        with reviews.claim(name) as folder:
            before = content_of(name)
            craters = record.unpack(name, folder)
            geoboost.names = {craters: f"<{name}>", folder / record.VERDICTS: _("the verdicts of <{}>").format(name)}
            record.restore_photos(craters, geoboost.folder)
            geoboost.serve("review", craters, site=site, port=options["port"], no_browser=flags["n"])
        if options["findings"]:
            import_findings(craters, options["findings"])
        if not (folder / record.VERDICTS).exists():
            shutil.rmtree(folder)
        elif content_of(name) == before:
            record.import_craters(folder, name, keep_history=True)
        else:
            gs.fatal(
                _(
                    "<{}> was edited during the review, so it is left as it is. No verdict is lost: "
                    "start and end another review to bring them into its table."
                ).format(name)
            )


if __name__ == "__main__":
    options, flags = gs.parser()
    gs.utils.set_path("i.geoboost", "geoboostlib")
    main(options, flags)
