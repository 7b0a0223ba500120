#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0-or-later
"""Install the toolset i.geoboost without g.extension, which on Windows takes only addons from GRASS's own server.

Run it in a GRASS session. It needs no compiler and no network.
"""

import argparse
import os
import shutil
import subprocess
import sys
from pathlib import Path

SOURCE = Path(__file__).absolute().parent
TOOLSET = "i.geoboost"
TOOLS = sorted(script.stem for script in SOURCE.glob("*.geoboost.*/*.geoboost.*.py"))
WINDOWS = os.name == "nt"


def script_of(tool, base):
    return base / "scripts" / (f"{tool}.py" if WINDOWS else tool)


def launcher_of(tool, base):
    """Windows' GRASS has `bin` on its PATH, but not `scripts`."""
    return base / "bin" / f"{tool}.bat"


def manual_of(tool, base):
    return base / "docs" / "html" / f"{tool}.html"


def write(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content)


def remove(base):
    shutil.rmtree(base / "etc" / TOOLSET, ignore_errors=True)
    for name in (TOOLSET, *TOOLS):
        for place in (script_of, launcher_of, manual_of):
            place(name, base).unlink(missing_ok=True)


def install(base):
    for module in SOURCE.glob("geoboostlib/*.py"):
        write(base / "etc" / TOOLSET / module.relative_to(SOURCE), module.read_bytes())
    write(manual_of(TOOLSET, base), (SOURCE / f"{TOOLSET}.html").read_bytes())
    for tool in TOOLS:
        start = script = script_of(tool, base)
        write(script, (SOURCE / tool / f"{tool}.py").read_bytes())
        script.chmod(0o755)
        if WINDOWS:
            start = launcher_of(tool, base)
            # %~dp0 is the launcher's own folder, whose name need not fit the console's code page.
            write(start, f'@"%GRASS_PYTHON%" "%~dp0..\\scripts\\{script.name}" %*\r\n'.encode())
        # The tool describes its own options, which also shows that it starts.
        options = subprocess.run([str(start), "--html-description"], stdout=subprocess.PIPE, check=True).stdout
        text = (SOURCE / tool / f"{tool}.html").read_bytes()
        write(manual_of(tool, base), options.replace(b"</body>", text + b"</body>"))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--remove", action="store_true", help="remove the toolset")
    arguments = parser.parse_args()
    if not {"GISBASE", "GRASS_ADDON_BASE"} <= set(os.environ):
        sys.exit("Start GRASS, and run this in its terminal.")
    base = Path(os.environ["GRASS_ADDON_BASE"])
    remove(base)
    if arguments.remove:
        print(f"Removed {TOOLSET} from {base}.")
    else:
        install(base)
        print(f"Installed {', '.join(TOOLS)} in {base}.")


if __name__ == "__main__":
    main()
