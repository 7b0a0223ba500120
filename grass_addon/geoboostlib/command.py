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

INCOMPLETE = 3  # geoboost's exit status when it wrote a result without some of the photos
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
_OPTION_OF_FLAG = {"model": "load_model", "labels": "training_points", "min_probability": "min_probability"}


class Geoboost:
    """The command, and a temporary folder for the files that pass between it and GRASS."""

    def __init__(self, executable, folder, options):
        self.executable = executable
        self.folder = folder
        self.status = 0
        self.summary = {}
        self.names = {}
        """What messages are to call a file. Any other in the folder is called by its own name, as a map."""
        self._options = options

    def run(self, *arguments, **options):
        """Run a command, relaying its progress and its errors.

        An option that is True is a flag, a list is repeated, and one without a value is left out.
        """
        with self._started(arguments, options) as process:
            self._finish(process, gs.message)

    def serve(self, *arguments, **options):
        """Run a command that ends on Ctrl-C. The GUI's Stop button and a closed terminal end it as cleanly."""

        def stop(number, frame):
            if not asked and os.name == "posix":  # Windows' console tells the command itself
                process.send_signal(signal.SIGINT)
            asked.append(number)

        asked = []
        signal.signal(signal.SIGINT, signal.default_int_handler)  # if it is ignored here, the command ignores it too
        # In a session of its own it gets only our one signal. A second would cut its last saving short.
        with self._started(arguments, options, start_new_session=True) as process:
            for name in {"SIGINT", "SIGTERM", "SIGHUP"} & set(dir(signal)):
                signal.signal(getattr(signal, name), stop)
            self._finish(process, gs.info)

    def print_summary(self):
        """Print what geoboost reported, except for its temporary files."""
        summary = self._told(self.summary)
        if self._options["format"] == "json":
            print(json.dumps(summary, indent=2))
        else:
            print("\n".join(_plain_lines(summary)))

    @contextmanager
    def _started(self, arguments, options, **how):
        options["jobs"] = max(int(self._options["nprocs"]), 0)
        command = [self.executable, *map(str, arguments), *_flags(options), "--json"]
        environment = {name: value for name, value in os.environ.items() if name not in _NOT_INHERITED}
        environment["PYTHONIOENCODING"] = "utf-8"
        with (self.folder / "summary.json").open("w") as stdout, subprocess.Popen(
            command, env=environment, stdout=stdout, stderr=subprocess.PIPE, encoding="utf-8", **how
        ) as process:
            try:
                yield process
            finally:
                process.kill()

    def _finish(self, process, say):
        error = _relay((self._with_options(self._with_names(line.rstrip())) for line in process.stderr), say)
        self.status = process.wait()
        if self.status not in (0, INCOMPLETE):
            gs.fatal(error or _("geoboost ended with status {}.").format(self.status))
        self.summary = json.loads((self.folder / "summary.json").read_text(encoding="utf-8"))

    def _told(self, value):
        if isinstance(value, dict):
            return {key: self._told(item) for key, item in value.items() if not self._is_file(item)}
        if isinstance(value, list):
            return [self._told(item) for item in value]
        return self._with_names(value) if isinstance(value, str) else value

    def _is_file(self, value):
        return isinstance(value, str) and (Path(value) in self.names or bool(re.fullmatch(self._files(), value)))

    def _files(self):
        return re.escape(str(self.folder)) + r"(?:[/\\][\w.-]+)*[/\\]([\w.-]*\w)"

    def _with_names(self, text):
        for path, name in self.names.items():
            text = text.replace(str(path), name)
        return re.sub(self._files(), lambda file: f"<{re.sub('[.]gpkg$', '', file[1])}>", text)

    def _with_options(self, text):
        options = {**{name: name for name in self._options}, **_OPTION_OF_FLAG}
        for flag, option in options.items():
            text = re.sub(rf"(?<!\S)--{flag.replace('_', '-')}(?![\w-])", f"{option}=", text)
        return text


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
    except (CalledModuleError, OSError) as error:
        gs.fatal(str(error))
    finally:
        shutil.rmtree(geoboost.folder, ignore_errors=True)
    geoboost.print_summary()
    sys.exit(geoboost.status)


def quietly(tool, /, **options):
    """Run a GRASS tool. What it says concerns temporary files, and is shown only if it fails."""
    process = gs.start_command(tool, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, quiet=True, **options)
    said = gs.decode(process.communicate()[1])
    if process.returncode:
        gs.fatal(_("{tool} failed: {said}").format(tool=tool, said=said))


def check_writable(*paths):
    """Fail before the work, not after it."""
    for path in filter(None, paths):
        if Path(path).is_dir() or not os.access(Path(path).absolute().parent, os.W_OK):
            gs.fatal(_("File <{}> cannot be written. Check that its folder exists.").format(path))


def several(option):
    """The answers to an option that takes any number."""
    return option.split(",") if option else []


def _flags(options):
    for name, given in options.items():
        flag = f"--{name.replace('_', '-')}"
        for value in filter(None, given if isinstance(given, list) else [given]):
            yield flag if value is True else f"{flag}={value}"


def _relay(lines, say):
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
            say(line)
    return None


def _plain_lines(summary, prefix=""):
    """`name=value` for each single figure, as GRASS tools print them. Lists are left to format=json."""
    for name, value in summary.items():
        if isinstance(value, dict):
            yield from _plain_lines(value, f"{prefix}{name}_")
        elif isinstance(value, (str, int, float)):
            yield f"{prefix}{name.replace(' ', '_')}={round(value, 3) if isinstance(value, float) else value}"
