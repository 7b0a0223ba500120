# SPDX-License-Identifier: GPL-2.0-or-later
"""The folder in which a map is reviewed. It is not a temporary one, so that the verdicts outlive a crash.

It lies in the mapset, because g.remove breaks on a folder inside a map. A file inside the map names it, so that it
follows g.rename and does not pass to another map of the same name.
"""

import sqlite3
import uuid
from contextlib import contextmanager

import grass.script as gs

from .vectors import database, folder_of


def unfinished(name):
    """The folder of a review that is running or was cut short, or None."""
    pointer = folder_of(name) / "review"
    folder = pointer.exists() and _home(name) / pointer.read_text()
    return folder if folder and folder.is_dir() else None


@contextmanager
def claim(name):
    """The map's folder, for this process alone."""
    if not unfinished(name):
        key = f"{name}-{uuid.uuid4().hex[:8]}"  # the page's title
        (_home(name) / key).mkdir(parents=True)
        (folder_of(name) / "review").write_text(key)
    folder = unfinished(name)
    with database(folder / "lock") as lock:  # SQLite's lock works on every system, and ends with the process
        try:
            lock.executescript("PRAGMA busy_timeout = 0; BEGIN EXCLUSIVE;")
        except sqlite3.OperationalError:
            gs.fatal(_("<{}> is being reviewed. End that review first.").format(name))
        yield folder


def check_not_running(name):
    if unfinished(name):
        with claim(name):
            pass


def _home(name):
    return folder_of(name).parents[1] / "geoboost_reviews"
