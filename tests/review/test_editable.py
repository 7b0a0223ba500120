import multiprocessing
import os
import signal
import sqlite3
import subprocess
import sys
import time
from contextlib import closing
from itertools import count

import geopandas as gpd
import numpy as np
import pyogrio
import pytest
import shapely

from geoboost.errors import LockedError, OutputError
from geoboost.review import editable
from geoboost.review.editable import Edit, EditableFile
from geoboost.review.verdicts import read_verdicts, store_verdicts

# Runs in a fresh process, since forking one that has threads is not safe.
KILLS = """
import sys
from tests.review.test_editable import kill_while_saving
print(*kill_while_saving(sys.argv[1], 100))
"""


def click(number):
    row = {"verdict": "crater", "diameter_m": float(number), "photo": "a.tif", "path": ""}
    return gpd.GeoDataFrame([row], geometry=[shapely.Point(500_000 + 20 * number, 5_400_000)], crs=25832)


def click_until_killed(path, first, pipe):
    """Each click is stored twice, the second time in place of the first, as a change of mind is."""
    pipe.send(None)
    for number in count(first):
        feature_id = store_verdicts(path, click(number))
        pipe.send(number)
        store_verdicts(path, click(number), [feature_id])


def kill_while_saving(folder, kills):
    """Returns the clicks that were acknowledged, those that were lost, and the kills that left a change half done."""
    random = np.random.default_rng(0)
    store_verdicts(f"{folder}/warm.gpkg", click(1))
    started = time.perf_counter()
    store_verdicts(f"{folder}/timed.gpkg", click(1))
    first_click_s = time.perf_counter() - started
    acknowledged = lost = half_done = 0
    for kill in range(kills):
        if kill % 4 == 0:  # so that many kills meet the very first click
            path, saved = f"{folder}/{kill}.gpkg", set()
        ours, theirs = multiprocessing.Pipe(duplex=False)
        if not (child := os.fork()):
            click_until_killed(path, 1000 * kill + 1, theirs)
        theirs.close()
        ours.recv()
        time.sleep(random.uniform(0, 1.5 if kill % 4 == 0 else 4) * first_click_s)
        os.kill(child, signal.SIGKILL)
        os.waitpid(child, 0)
        half_done += os.path.exists(f"{path}-journal")  # noqa: PTH110
        with pytest.raises(EOFError):
            while True:
                saved.add(ours.recv())
                acknowledged += 1
        if saved or os.path.exists(path):  # noqa: PTH110
            lost += len(saved - set(read_verdicts(path)["diameter_m"]))
    return acknowledged, lost, half_done


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_a_hundred_kills_lose_no_acknowledged_click_and_need_no_repair(tmp_path, request):
    done = subprocess.run(
        [sys.executable, "-c", KILLS, tmp_path], capture_output=True, text=True, cwd=request.config.rootpath
    )
    assert done.returncode == 0, done.stderr
    acknowledged, lost, _ = map(int, done.stdout.split())
    assert acknowledged > 20
    assert lost == 0


def test_a_change_that_a_kill_cut_short_is_undone(tmp_path):
    store_verdicts(tmp_path, click(1))
    half = "import os, sqlite3, sys; base = sqlite3.connect(sys.argv[1]); base.execute('PRAGMA cache_size = 1')"
    half += (
        "; base.execute('DELETE FROM verdicts'); base.execute('CREATE TABLE x AS SELECT zeroblob(9e6)'); os._exit(1)"
    )
    subprocess.run([sys.executable, "-c", half, tmp_path / "verdicts.gpkg"], check=False)
    assert (tmp_path / "verdicts.gpkg-journal").exists()
    assert read_verdicts(tmp_path)["diameter_m"].tolist() == [1]


def test_a_full_disk_at_the_first_click_leaves_no_broken_file(tmp_path, monkeypatch):
    def fill_up(rows, path, *_, **__):
        path.write_bytes(b"SQLite format 3")
        raise OSError(28, "No space left on device")

    with monkeypatch.context() as patch, pytest.raises(OutputError, match="No space"):
        patch.setattr(pyogrio, "write_dataframe", fill_up)
        store_verdicts(tmp_path, click(1))
    store_verdicts(tmp_path, click(2))
    assert len(read_verdicts(tmp_path)) == 1


def test_an_empty_file_from_an_earlier_kill_is_started_again(tmp_path):
    (tmp_path / "verdicts.gpkg").touch()
    store_verdicts(tmp_path, click(1))
    assert len(read_verdicts(tmp_path)) == 1


def test_a_lock_changes_nothing_and_asks_for_another_try(tmp_path, monkeypatch):
    monkeypatch.setattr(editable, "_PATIENCE_S", 0.05)
    feature_id = store_verdicts(tmp_path, click(1))
    with closing(sqlite3.connect(tmp_path / "verdicts.gpkg")) as other:
        other.execute("BEGIN EXCLUSIVE")
        with pytest.raises(LockedError):
            store_verdicts(tmp_path, click(2), [feature_id])
    assert read_verdicts(tmp_path)["diameter_m"].tolist() == [1]


def test_a_gis_finds_new_rows_through_the_spatial_index(tmp_path):
    file = EditableFile(tmp_path / "marks.gpkg")
    file.apply([Edit("marks", click(1))])
    file.restore(file.apply([Edit("marks", click(2))]))
    file.apply([Edit("marks", click(3))])
    found = pyogrio.read_dataframe(file.path, bbox=(500_030, 5_399_990, 500_100, 5_400_010))
    assert found["diameter_m"].tolist() == [3]
    info = pyogrio.read_info(file.path, force_total_bounds=True)
    assert (info["features"], info["total_bounds"][2]) == (2, pytest.approx(500_060, abs=1))
