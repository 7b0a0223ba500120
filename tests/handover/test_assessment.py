import html
import json
import os
import re
import shutil
import subprocess
import tomllib
from pathlib import Path

import geopandas as gpd
import pytest
import shapely

import geoboost
from geoboost.errors import InputError
from geoboost.geo import read_craters
from geoboost.review.verdicts import store_verdicts
from tests.findings.survey import CRS, fly
from tests.programs import HAS_QGIS
from tests.shortcuts import report_without_maps

PLOT = gpd.GeoDataFrame(
    {"name": ['Am "Bach"']}, geometry=[shapely.box(500_100, 5_400_100, 500_200, 5_400_200)], crs=CRS
)
QGIS_PYTHON = "/usr/bin/python3"


@pytest.fixture(scope="module")
@report_without_maps()
def made(sample_model, tmp_path_factory):
    home = tmp_path_factory.mktemp("project")
    dud = gpd.GeoDataFrame({"kind": ["recovered_dud"]}, geometry=[shapely.Point(500_260, 5_400_040)], crs=CRS)
    dates = {"3001": "1945-03-20", "3002": "1945-04-11"}
    geoboost.run(fly(home / "scans"), sample_model, home / "result", site=PLOT, known=dud, dates=dates)
    return home


@pytest.fixture
def result(made, tmp_path):
    return shutil.copytree(made, tmp_path / "moved") / "result"


@report_without_maps()
def report(result, **options):
    geoboost.risk_map(result / "craters.gpkg", result, **{"site": PLOT} | options, overwrite=True)
    page = (result / "report.html").read_text(encoding="utf-8")
    assert "<script" not in page
    return " ".join(html.unescape(re.sub(r"<style>.*</style>|<[^>]*>", " ", page, flags=re.DOTALL)).split())


def write(result, **texts):
    """As Notepad saves it."""
    path = result / "assessment.toml"
    content = path.read_text(encoding="utf-8-sig")
    for key, text in texts.items():
        content = re.sub(rf'^{key} = ".*?"', f'{key} = "{text}"', content, flags=re.MULTILINE)
    path.write_text(content, encoding="utf-8-sig", newline="\r\n")


def judge(result, verdict, rows=slice(None)):
    found = read_craters(result / "craters.gpkg")
    near = found.craters.loc[found.craters.dwithin(PLOT.geometry[0], 50), "crater_id"].iloc[rows]
    reaching = found.craters.loc[
        found.craters.distance(PLOT.geometry[0]) <= 50 + found.craters["position_error_m"], "crater_id"
    ]
    ids = reaching if rows == slice(None) else near
    store_verdicts(result, found.sightings[found.sightings["crater_id"].isin(ids)].assign(verdict=verdict, path=""))


def test_the_template_is_written_once_and_holds_no_text(result):
    content = tomllib.loads((result / "assessment.toml").read_text(encoding="utf-8"))
    assert content.pop("sites") == {'Am "Bach"': {"conclusion": "", "recommendation": "", "checked_on": ""}}
    assert content == dict.fromkeys(["client", "project_number", "author", "raids"], "")
    write(result, client="Stadt Müllheim")
    before = (result / "assessment.toml").read_bytes()
    assert "Client Stadt Müllheim" in report(result, site=None)
    assert (result / "assessment.toml").read_bytes() == before


def test_the_report_is_a_draft_until_it_is_written_and_reviewed_and_again_if_findings_change(result):
    assert "The conclusion or recommendation is missing for 1 site. Findings of 1 site have not" in report(result)
    judge(result, "crater")
    write(result, conclusion="<script>bombed</script>", recommendation="Probe it.")
    text = report(result)
    assert "Draft" not in text
    assert "Conclusion. <script>bombed</script> Recommendation. Probe it." in text

    judge(result, "not_crater", slice(1))
    geoboost.risk_map(result / "craters.gpkg", result, site=PLOT, report=False, overwrite=True)
    assert "Draft, not ready to be signed. The findings of 1 site have changed" in report(result)
    write(result, checked_on="2025-06-01")
    assert "Draft" not in report(result)
    assert "have changed" in report(result, site=PLOT.set_geometry(PLOT.translate(0, -8)))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("client = “Stadt”", "straight marks"),
        ('auther = "X"', "'auther'"),
        ('[sites."1"]\nclient = "X"', "'client'"),
        ('sites = "X"', "heading of its own"),
    ],
)
def test_a_faulty_file_is_named_and_nothing_is_replaced(text, message, result):
    (result / "assessment.toml").write_text(text, encoding="utf-8")
    before = (result / "report.html").read_bytes()
    with pytest.raises(InputError, match=message):
        report(result)
    assert (result / "report.html").read_bytes() == before


@pytest.mark.skipif(not HAS_QGIS and not os.environ.get("CI"), reason="QGIS is not installed")
def test_qgis_opens_and_draws_the_project_after_it_was_moved(made, tmp_path):
    moved = shutil.copytree(made, tmp_path / "moved")
    words = [
        QGIS_PYTHON,
        Path(__file__).with_name("open_in_qgis.py"),
        moved / "result/project.qgz",
        tmp_path / "map.png",
    ]
    made.rename(hidden := made.with_name("hidden"))
    try:
        project = json.loads(subprocess.run(words, env={"PATH": os.defpath}, capture_output=True, check=True).stdout)
    finally:
        hidden.rename(made)
    layers = project["layers"]
    assert {"Sites", "Craters", "Other findings", "Buffer zone", "Zones", "Cover", "3001.tif"} <= set(layers)
    assert all(
        layer["valid"] and layer["colours"] > 1 and layer["crs"] == project["crs"] == CRS for layer in layers.values()
    )
    assert {layer["renderer"] for layer in layers.values()} == {
        "RuleRenderer",
        "singlebandpseudocolor",
        "paletted",
        "singlebandgray",
    }
    photos = [(layer["group"], layer["shown"]) for layer in layers.values() if layer["group"]]
    assert photos == [("Photos: 1945-04-11", True), ("Photos: 1945-03-20", False)]
    assert {'1 Am "Bach"', "F1"} <= set(project["labels"])
