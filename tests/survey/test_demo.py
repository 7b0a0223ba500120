import json

import cv2
from click.testing import CliRunner

from geoboost.cli import main
from tests.shortcuts import report_without_maps


@report_without_maps()
def test_the_demo_shaves_wrong_labels_finds_craters_and_ends_with_a_picture(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    result = CliRunner().invoke(main, ["demo", "--json"], catch_exceptions=False)
    summary = json.loads(result.stdout)
    assert summary["risk"]["recall_measured_on"] == "planted craters"
    assert min(summary["f1"], summary["with_labels"]["f1"]) > 0.85
    labels = summary["labels"]
    assert labels["rightly_dropped"] > 0.8 * labels["wrong"]
    assert labels["dropped"] - labels["rightly_dropped"] < 0.1 * labels["all"]
    assert cv2.imread(summary["picture"]).std() > 20

    again = CliRunner().invoke(main, ["demo"])
    assert again.exit_code == 2
    assert "--overwrite" in again.stderr
