import itertools
import shutil
import sys
from pathlib import Path

import pytest

from geoboost.errors import LockedError, OutputError
from geoboost.geo.outputs.replacing import finish_replacing, replacing

OWN = {"notes.txt": "mine", "photos/mine.vrt": "mine"}
OLD = {"a.gpkg": "old", "b.tif": "old", "b.tif.aux.xml": "old", "gone.html": "old", "photos/1.vrt": "old"}
NEW = {"a.gpkg": "new", "b.tif": "new", "photos/2.vrt": "new"}


def fill(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)


def content(folder):
    return {file.relative_to(folder).as_posix(): file.read_text() for file in folder.rglob("*") if file.is_file()}


def replace(folder):
    with replacing(folder / "a.gpkg", ["gone.html", "photos/1.vrt"]) as staging:
        fill(staging, NEW)


@pytest.fixture
def folder(tmp_path):
    fill(tmp_path / "result", OWN | OLD)
    return tmp_path / "result"


def before_each_move(monkeypatch, action):
    for name in ("replace", "rename"):

        def move(source, target, move=getattr(Path, name)):  # noqa: B008
            action(source)
            return move(source, target)

        monkeypatch.setattr(Path, name, move)


def test_a_kill_at_any_moment_leaves_one_result_and_the_user_s_files(folder, tmp_path, monkeypatch):
    moments = []

    def keep_a_copy(source):
        assert source.name not in ("notes.txt", "mine.vrt")
        moments.append(shutil.copytree(folder, tmp_path / str(len(moments)), ignore=shutil.ignore_patterns("lock")))

    with monkeypatch.context() as patch:
        before_each_move(patch, keep_a_copy)
        replace(folder)
    assert content(folder) == OWN | NEW
    outcomes = []
    for killed in moments:
        visible = {text for name, text in content(killed).items() if not name.startswith(".")}
        assert not {"old", "new"} <= visible
        finish_replacing(killed)
        outcomes.append(content(killed))
    assert outcomes == [OWN | OLD] * (len(OLD) + 1) + [OWN | NEW] * len(NEW)


@pytest.mark.parametrize("failing", range(len(OLD) + 1))
def test_a_file_that_will_not_move_leaves_the_old_result_whole(failing, folder, monkeypatch):
    moves = itertools.count()

    def refuse(source):
        if next(moves) == failing:
            raise PermissionError(13, "Access is denied")

    before_each_move(monkeypatch, refuse)
    with pytest.raises(OutputError, match="Access is denied"):
        replace(folder)
    assert content(folder) == OWN | OLD


def test_a_reader_leaves_the_work_of_a_living_writer_alone(folder):
    with replacing(folder / "a.gpkg") as staging:
        fill(staging, NEW)
        finish_replacing(folder)
    assert content(folder)["a.gpkg"] == "new"


@pytest.mark.skipif(sys.platform != "win32", reason="only Windows refuses to replace an open file")
@pytest.mark.parametrize("name", OLD)
def test_an_open_file_is_named_and_nothing_changes(name, folder):
    with (folder / name).open(), pytest.raises(LockedError, match=f"{Path(name).name} is open"):
        replace(folder)
    assert content(folder) == OWN | OLD
