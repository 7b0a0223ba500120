# SPDX-License-Identifier: GPL-2.0-or-later
"""Running the geoboost command, which may belong to another Python than GRASS does."""

import json
import os
import re
import shutil
import signal
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import grass.script as gs
from grass.exceptions import CalledModuleError

INCOMPLETE = 3
# With GRASS's values of these, geoboost would load the system's libraries and PROJ data instead of its own.
_NOT_INHERITED = (
    "PYTHONHOME",
    "PYTHONPATH",
    "LD_LIBRARY_PATH",
    "PROJ_LIB",
    "PROJ_DATA",
    "GDAL_DATA",
    "GDAL_DRIVER_PATH",
)


class Geoboost:
    """The command, and a temporary folder for the files that pass between it and GRASS."""

    def __init__(self, executable, folder, options):
        self.executable = executable
        self.folder = folder
        self._options = options
        self.status = 0
        self._summary = {}

    def run(self, *arguments, **options):
        """Run a command, relaying its progress and its errors. Options without a value are left out."""
        options["jobs"] = max(int(self._options["nprocs"]), 0)
        flags = [f"--{name.replace('_', '-')}={value}" for name, value in options.items() if value]
        command = [self.executable, *map(str, arguments), *flags, "--json"]
        environment = {name: value for name, value in os.environ.items() if name not in _NOT_INHERITED}
        environment["PYTHONIOENCODING"] = "utf-8"
        summary = self.folder / "summary.json"
        with summary.open("w") as stdout, subprocess.Popen(
            command, env=environment, stdout=stdout, stderr=subprocess.PIPE, encoding="utf-8"
        ) as process:
            try:
                error = _relay(self._in_grass_terms(line.rstrip()) for line in process.stderr)
                self.status = process.wait()
            finally:
                process.kill()
        if self.status not in (0, INCOMPLETE):
            gs.fatal(error or _("geoboost ended with status {}.").format(self.status))
        self._summary = json.loads(summary.read_text(encoding="utf-8"))

    def print_summary(self):
        """Print what geoboost reported, except for its temporary files."""
        summary = {name: value for name, value in self._summary.items() if str(self.folder) not in str(value)}
        if self._options["format"] == "json":
            print(json.dumps(summary, indent=2))
        else:
            print("\n".join(_plain_lines(summary)))

    def _in_grass_terms(self, line):
        """Files are named after their maps, and options alike."""
        line = re.sub(re.escape(str(self.folder)) + r"(/[\w.-]+)*/([\w-]+)(\.gpkg)?", r"<\2>", line)
        for name in self._options:
            line = re.sub(rf"--{name.replace('_', '-')}\b", f"{name}=", line)
        return line


@contextmanager
def session(options):
    """Yield a `Geoboost`. Afterwards print its summary, and remove its folder whatever happened."""
    setting = os.environ.get("GEOBOOST") or gs.gisenv().get("GEOBOOST") or "geoboost"
    executable = shutil.which(setting)
    if not executable:
        gs.fatal(
            _(
                "The command <{}> was not found. Install geoboost with 'pipx install PATH', where PATH is the folder "
                "of its source, or say where it is with 'g.gisenv set=GEOBOOST=/path/to/bin/geoboost'."
            ).format(setting)
        )
    if gs.region()["projection"] == 0:
        gs.fatal(_("This project has no CRS, so its cells have no size in metres. Use a georeferenced project."))
    signal.signal(signal.SIGTERM, lambda number, frame: sys.exit(128 + number))
    geoboost = Geoboost(executable, Path(gs.tempdir()), options)
    try:
        yield geoboost
    except CalledModuleError as error:
        gs.fatal(str(error))
    finally:
        shutil.rmtree(geoboost.folder, ignore_errors=True)
    geoboost.print_summary()
    sys.exit(geoboost.status)


def quietly(tool, **options):
    """Run a GRASS tool. What it says concerns temporary files, and is shown only if it fails."""
    process = gs.start_command(tool, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, quiet=True, **options)
    said = gs.decode(process.communicate()[1])
    if process.returncode:
        gs.fatal(_("{tool} failed: {said}").format(tool=tool, said=said))


def check_writable(path):
    """Fail before the work, not after it."""
    if path and (Path(path).is_dir() or not os.access(Path(path).absolute().parent, os.W_OK)):
        gs.fatal(_("File <{}> cannot be written. Check that its folder exists.").format(path))


def _relay(lines):
    """Pass on geoboost's progress and notices, and return its error."""
    stage = None
    for line in lines:
        progress = re.fullmatch(r"(.+): (\d+)%", line)
        if progress:
            if progress[1] != stage:
                stage = progress[1]
                gs.message(f"{stage}...")
            gs.percent(int(progress[2]), 100, 1)
        elif line.startswith("Error: "):
            return " ".join([line[len("Error: ") :], *lines])
        elif line.startswith("Warning: "):
            gs.warning(line[len("Warning: ") :])
        elif line:
            gs.message(line)
    return None


def _plain_lines(summary, prefix=""):
    """`name=value` for each single figure, as GRASS tools print them. Lists are left to format=json."""
    for name, value in summary.items():
        if isinstance(value, dict):
            yield from _plain_lines(value, f"{prefix}{name}_")
        elif isinstance(value, (str, int, float)):
            yield f"{prefix}{name.replace(' ', '_')}={round(value, 3) if isinstance(value, float) else value}"
