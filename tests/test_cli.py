import json
import os
import subprocess
import sys

import pytest
from click.testing import CliRunner

from geoboost.cli import COMMANDS, main
from geoboost.learners import LEARNERS
from geoboost.simulator import Landscape, Shot, photograph
from tests.shortcuts import small_training


def run(*arguments):
    return CliRunner().invoke(main, [str(argument) for argument in arguments], catch_exceptions=False)


def modules_loaded_by(*arguments):
    script = "import sys; from geoboost.cli import main; main(standalone_mode=False); print(*sys.modules)"
    return subprocess.run(
        [sys.executable, "-c", script, *arguments], capture_output=True, text=True, check=True
    ).stdout.split()


def test_help_lists_every_command_without_importing_numpy():
    printed = modules_loaded_by("--help")
    assert set(COMMANDS) <= set(printed)
    assert "numpy" not in printed


def test_detecting_needs_neither_scikit_learn_nor_matplotlib(sample_tiles, sample_model, tmp_path):
    loaded = modules_loaded_by("detect", sample_tiles / "test", "--model", sample_model, "-o", tmp_path / "found.gpkg")
    assert "numba" in loaded
    assert not {"sklearn", "matplotlib", "flask"} & set(loaded)
    scores = json.loads(
        run("evaluate", tmp_path / "found.gpkg", "--labels", sample_tiles / "test/truth.gpkg", "--json").stdout
    )
    assert scores["f1"] > 0.85


@small_training()
def test_train_reports_its_progress_and_how_well_it_did_and_compare_prints_one_table(tmp_path):
    truth = photograph(Landscape(8, craters_per_ha=6), Shot((0, 0, 300, 300), 1.0), tmp_path / "photo.tif")
    truth.to_file(tmp_path / "labels.gpkg")
    trained = run("train", tmp_path, "--labels", tmp_path / "labels.gpkg", "-o", tmp_path / "my.model")
    assert "Training: 100%" in trained.stderr
    assert "9.0 ha taken as labelled" in trained.stdout
    assert trained.stdout.splitlines()[-1] in run("info", tmp_path / "my.model").stdout
    assert "on held-out ground" in trained.stdout.splitlines()[-1]
    rows = json.loads(run("compare", tmp_path, "--labels", tmp_path / "labels.gpkg", "--json").stdout)["learners"]
    assert [row["learner"] for row in rows] == [*LEARNERS, "bagging", "random-forest"]
    assert all(0.6 < row["average_precision"] <= 1 for row in rows)


@pytest.mark.parametrize(("name", "kind"), [("train/train-1.tif", "photo"), ("train/labels.gpkg", "labels")])
def test_info_says_what_a_file_is(sample_tiles, name, kind):
    assert json.loads(run("info", sample_tiles / name, "--json").stdout)["kind"] == kind


@pytest.mark.parametrize(
    "arguments",
    [
        ("info", "missing.tif"),
        ("train", "missing", "--labels", "missing.gpkg", "-o", "my.model"),
        ("detect", "missing.tif", "--model", "missing.model", "-o", "found.gpkg"),
        ("evaluate", "missing.gpkg", "--labels", "missing.gpkg"),
    ],
)
def test_a_mistake_is_one_message_and_status_2(arguments):
    result = run(*arguments)
    assert (result.exit_code, result.stdout, len(result.stderr.splitlines())) == (2, "", 1)
    assert "missing" in result.stderr


def test_a_name_that_the_console_cannot_show_does_not_end_the_command(tmp_path):
    (tmp_path / "craters.csv").write_text("lon,lat\n19.45,51.76\n")
    (tmp_path / "sites.csv").write_text("name,lon,lat\nŁódź,19.45,51.76\n", encoding="utf-8")
    arguments = ["risk", "craters.csv", "--site", "sites.csv", "-o", "Łódź", "--no-report"]
    command = [sys.executable, "-m", "geoboost", *arguments]
    printed = subprocess.check_output(command, cwd=tmp_path, env=os.environ | {"PYTHONIOENCODING": "cp1252"})
    assert "\\u0141ód" in printed.decode("cp1252")
