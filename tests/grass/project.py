"""Installing the toolset offline and running commands in a real GRASS project, for the tests and the benchmark."""

import json
import os
import re
import shlex
import shutil
import subprocess
import sys
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

GRASS = shutil.which("grass")
TOOLSET = Path(__file__).parents[2] / "grass_addon"


def install_toolset(folder):
    """Run g.extension, and return the environment in which GRASS finds the tools and they find geoboost.

    g.extension asks GitHub about its addons even for a local folder, so it gets an empty local repository instead.
    """
    assert (TOOLSET / "Makefile").exists()  # g.extension would try a missing path as a web address
    addons, stub = folder / "addons", folder / "grass-addons"
    addons.mkdir()
    environment = os.environ | {
        "PATH": f"{Path(GRASS).parent}:{os.environ['PATH']}",  # GRASS needs its own Python, not our venv's
        "GRASS_ADDON_BASE": str(addons),
        "GRASS_CONFIG_DIR": str(folder),
        "GEOBOOST": str(_command_of_this_source(folder)),
        "GIT_ALLOW_PROTOCOL": "file",
        "PROJ_NETWORK": "OFF",
    }
    author = ["-c", "user.name=test", "-c", "user.email=test@localhost"]
    _run(["git", "init", "-b", "grass8", stub])
    _run(["git", "-C", stub, *author, "commit", "--allow-empty", "-m", "stub"])
    if _run([GRASS, "--config", "version"]).stdout.startswith("8.2"):
        (addons / "addons_paths.json").write_text('{"tree": []}')
        offline = {"GIT_DIR": str(stub / ".git"), "GIT_WORK_TREE": "/"}
    else:
        offline = {
            "GIT_CONFIG_COUNT": "1",
            "GIT_CONFIG_KEY_0": f"url.{folder}/.insteadOf",
            "GIT_CONFIG_VALUE_0": "https://github.com/OSGeo/",
        }
    may_unshare = shutil.which("unshare") and not _run(["unshare", "-n", "true"], check=False).returncode
    command = [GRASS, "--tmp-location", "XY", "--exec", "g.extension", "extension=i.geoboost", f"url={TOOLSET}"]
    _run(["unshare", "-n", *command] if may_unshare else command, env=environment | offline, cwd=folder)
    return environment


def _command_of_this_source(folder):
    """The tools drop PYTHONPATH, and the installed command may belong to another copy of the source."""
    path = folder / "geoboost"
    source, python = shlex.quote(str(TOOLSET.parent)), shlex.quote(sys.executable)
    path.write_text(f'#!/bin/sh\nPYTHONPATH={source} exec {python} -P -m geoboost "$@"\n')
    path.chmod(0o755)
    return path


@dataclass(frozen=True)
class Mapset:
    """Commands run in the folder `cwd`, with the environment of a GRASS session but without its start-up time."""

    path: Path
    environment: dict
    cwd: Path

    @classmethod
    def create(cls, project, crs, environment):
        _run([GRASS, "-c", crs, project, "-e"], env=environment)
        dump = "import json, os; print(json.dumps(dict(os.environ)))"
        session = _run([GRASS, project / "PERMANENT", "--exec", "python3", "-c", dump], env=environment).stdout
        started = json.loads(session) | {"TMPDIR": str(project.parent)}
        return cls(project / "PERMANENT", started, project.parent).sibling("PERMANENT", project.parent)

    def sibling(self, name, cwd):
        """A mapset of the same project, made if need be."""
        path, gisrc = self.path.with_name(name), cwd / f"{name}.gisrc"
        path.mkdir(exist_ok=True)
        shutil.copy(path.with_name("PERMANENT") / "DEFAULT_WIND", path / "WIND")
        gisrc.write_text(f"GISDBASE: {path.parents[1]}\nLOCATION_NAME: {path.parent.name}\nMAPSET: {name}\n")
        return Mapset(path, self.environment | {"GISRC": str(gisrc)}, cwd)

    def run(self, script, check=True):
        """Run lines of shell, stopping at the first that fails."""
        return _run(["sh", "-ec", script], check, env=self.environment, cwd=self.cwd)

    @contextmanager
    def running(self, command, until, ending):
        """Yields what a tool has said up to a word. Then its process group gets a signal, as from a terminal."""
        options = {"env": self.environment, "cwd": self.cwd, "text": True, "start_new_session": True}
        with subprocess.Popen(command.split(), stdout=subprocess.PIPE, stderr=subprocess.PIPE, **options) as tool:
            try:
                said = ""
                while until not in said:
                    said += (line := tool.stderr.readline())
                    assert line, said
                yield said
            finally:
                os.killpg(tool.pid, ending)
                said += "".join(tool.communicate(timeout=60))
        assert not re.search(r"/\.tmp/|geoboost_reviews|Traceback", said), said


def _run(command, check=True, **options):
    done = subprocess.run(command, capture_output=True, text=True, stdin=subprocess.DEVNULL, **options)
    if check and done.returncode:
        raise RuntimeError(f"{command} failed:\n{done.stdout}\n{done.stderr}")
    return done
