"""The whole job, by the examples in the tools' manuals. They form one session, which these tests share."""

import html
import os
import re
import signal
import subprocess
from contextlib import contextmanager

import geopandas as gpd
import numpy as np
import pandas as pd
import pytest
import rasterio
import shapely

import geoboost
from geoboost.detection.model_file import load_model
from geoboost.geo import read_craters
from geoboost.review.verdicts import store_verdicts, verdict_layer
from tests.grass.maps import figures, leaving_only, raster, vector
from tests.grass.project import TOOLSET, Mapset
from tests.registration.scenes import write_scan

pytestmark = pytest.mark.filterwarnings("ignore::rasterio.errors.NotGeoreferencedWarning")

EXAMPLES = {
    manual.stem: [html.unescape(code) for code in re.findall(r"<pre>(.*?)</pre>", manual.read_text(), re.DOTALL)]
    for manual in TOOLSET.glob("*/*.html")
}
RISK = "r.geoboost.risk density=density input="
ADDED_AT = (503_100, 5_400_100)


@pytest.fixture(scope="module")
def job(toolset, tmp_path_factory, sample_tiles):
    """The session up to the report. The scan is turned, as real ones are."""
    assert {tool: len(own) for tool, own in EXAMPLES.items()} == {
        "i.geoboost.place": 2,
        "i.geoboost.train": 1,
        "i.geoboost.detect": 1,
        "v.geoboost.review": 2,
        "r.geoboost.risk": 2,
    }, "An example is missing from these tests."
    mapset = Mapset.create(tmp_path_factory.mktemp("job") / "utm", "EPSG:25832", toolset | {"BROWSER": "true"})
    (mapset.cwd / "sample_tiles").symlink_to(sample_tiles)
    make_scan, place = EXAMPLES["i.geoboost.place"]
    mapset.run(make_scan)
    with rasterio.open(mapset.cwd / "3002.png") as scan:
        grey, transform = scan.read(1), scan.transform
    write_scan(mapset.cwd / "3002.png", grey, transform, turn_deg=90)
    for example in (place, *EXAMPLES["i.geoboost.train"], *EXAMPLES["i.geoboost.detect"], *EXAMPLES["r.geoboost.risk"]):
        mapset.run(example)
    mapset.run("g.copy vector=craters,detected")
    return mapset


@pytest.fixture
def copy(job, tmp_path):
    """A mapset with the session's region and a copy of its craters."""
    mapset = job.sibling(tmp_path.name, tmp_path)
    mapset.run("g.region -a raster=test_1,placed_3002 res=10; g.copy vector=detected@PERMANENT,craters")
    return mapset


@contextmanager
def reviewing(mapset, command, ending):
    """Yields the folder of the verdicts while the page is served. Then the tool's process group gets a signal."""
    options = {"env": mapset.environment, "cwd": mapset.cwd, "text": True, "start_new_session": True}
    with subprocess.Popen(command.split(), stdout=subprocess.PIPE, stderr=subprocess.PIPE, **options) as tool:
        try:
            said = []
            while not said or "Ctrl-C" not in said[-1]:
                said.append(tool.stderr.readline())
                assert said[-1], said
            assert re.search(r"http://127\.0\.0\.1:\d+/", "".join(said))
            (folder,) = mapset.path.glob("geoboost_reviews/*")
            yield folder
        finally:
            os.killpg(tool.pid, ending)
            tool.communicate(timeout=60)


def judge(folder, verdicts):
    """Store verdicts by crater id, where each crater's own photo shows it."""
    result = read_craters(folder / "craters.gpkg")
    own = result.sightings.merge(result.craters[["crater_id", "photo"]]).merge(result.coverage[["photo", "path"]])
    store_verdicts(folder, own.assign(verdict=own["crater_id"].map(verdicts)).dropna(subset="verdict"))


def verdicts_of(mapset):
    return vector(mapset, "craters").set_index("crater_id")["verdict"].replace("", None).dropna().to_dict()


def test_from_raw_scans_to_a_site_s_figures_as_with_the_command(job, sample_tiles):
    reference = sample_tiles / "test/test-1.tif"
    result = geoboost.run(
        [reference, job.cwd / "3002.png"],
        job.cwd / "craters.model",
        job.cwd / "result",
        reference=reference,
        dates={"test-1": "1945-03-25", "3002": "1945-04-08"},
        after="1945-03-22",
        site=vector(job, "plot")[["geometry"]],
        known=vector(job, "holes"),
    )
    (ours,), (theirs,) = (sites.to_dict("records") for sites in (vector(job, "assessed"), result.risk.sites))
    assert theirs["expected_duds"] > 1
    assert theirs["position_error_m"] > 1
    for name in (
        "expected_duds",
        "dud_chance",
        "suspect_area_m2",
        "observed_share",
        "craters",
        "suspected_duds",
        "position_error_m",
    ):
        assert ours[name] == pytest.approx(theirs[name], rel=0.05), name
    assert ours["photo_dates"] == theirs["photo_dates"]
    assert "1945-04-08" in ours["photo_dates"]
    assert vector(job, "buffers").area.sum() == pytest.approx(result.risk.buffer_zone.area.sum(), rel=0.05)
    assert geoboost.evaluate(vector(job, "detected"), sample_tiles / "test/truth.gpkg").f1 > 0.7


def test_the_outputs_are_the_command_s_with_colours_units_and_history(job):
    job.run("g.region -a raster=test_1,placed_3002 res=10")
    cover = raster(job, "cover")
    names = dict(line.split("\t") for line in job.run("r.category cover").stdout.splitlines())
    assert names.items() >= {"1": "open", "2": "woods"}.items()
    assert "2 47:125:74" in job.run("r.colors.out cover").stdout
    zones = vector(job, "zones")
    obscured_m2 = zones[zones["observed"] == "obscured"].area.sum()
    assert np.isin(cover, (2, 3, 4)).sum() * 100 == pytest.approx(obscured_m2, rel=0.1)
    assert zones.groupby("GRASSRGB")["level"].nunique().tolist() == [1] * zones["level"].nunique()
    duds = np.nansum(raster(job, "duds")) / 100
    assert zones["expected_duds"].sum() == pytest.approx(duds, rel=0.02)
    assert 0.5 * duds < vector(job, "hotspots")["expected_duds"].sum() < duds
    assert "dropped" in set(vector(job, "audit")["finding"])
    assert load_model(job.cwd / "craters.model").record.simulated
    assert pd.read_csv(job.cwd / "stakeout.csv")["kind"].iloc[0] == "suspected_dud"
    assert (job.cwd / "fits/placed_3002.jpg").stat().st_size > 10_000
    report = (job.cwd / "report.html").read_text()
    assert report.count("data:image/jpeg") > 10
    assert str(job.cwd) not in report
    for name in ("placed_3002", "score", "density", "duds", "cover"):
        about = dict(line.split("=", 1) for line in job.run(f"r.info -e {name}").stdout.splitlines())
        assert "none" not in about["units"]
        assert "geoboost" in about["comments"]
        assert (job.path / "colr" / name).exists()


def test_verdicts_come_back_to_the_table_and_outlive_a_new_search(job):
    review, learn = EXAMPLES["v.geoboost.review"]
    job.run(
        "v.db.addcolumn map=craters columns='mine text'; v.db.update map=craters column=mine value=seen where=cat=1"
    )
    job.run("v.db.update map=craters column=verdict value=unsure where=cat=5")
    with leaving_only(job), reviewing(job, review, signal.SIGINT) as folder:
        result = read_craters(folder / "craters.gpkg")
        assert len(result.sightings) == result.craters["seen_in"].sum() > len(result.craters)
        judge(folder, {2: "crater", 3: "not_crater"})
        photo = result.coverage.query("photo == 'test_1'")[["photo", "path"]]
        added = photo.assign(verdict="crater", diameter_m=9.0, added=True, geometry=shapely.Point(ADDED_AT))
        store_verdicts(folder, gpd.GeoDataFrame(added, crs=result.crs))
        dud = gpd.GeoDataFrame({"kind": ["recovered_dud"], "source": "analyst"}, geometry=[shapely.Point(ADDED_AT)])
        verdict_layer(folder, "findings").add(dud.set_crs(result.crs).assign(outline=None, date=None, comment=None))
        assert "being reviewed" in job.run(review, check=False).stderr
    expected = {2: "crater", 3: "not_crater", 5: "unsure", len(result.craters) + 1: "crater"}
    assert verdicts_of(job) == expected
    assert not folder.exists()

    assert "not_crater" in job.run(learn).stdout
    assert load_model(job.cwd / "reviewed.model").record.verdicts == 3

    # Another region gives the photos other pixels.
    job.run("v.db.update map=craters column=verdict value=not_crater where=cat=7; g.region w=w+40 s=s+20")
    job.run("i.geoboost.detect input=test_1,placed_3002 reference=test_1 load_model=craters.model output=craters --o")
    assert verdicts_of(job) == expected | {7: "not_crater"}
    assert vector(job, "craters").query("mine == 'seen'")["crater_id"].tolist() == [1]
    summary = figures(job, f"g.region -a res=10; g.copy vector=craters,copied; {RISK}copied")
    assert summary["verdicts"] == {"crater": 1, "not_crater": 2, "unsure": 1, "added": 1}
    assert summary["findings"] == {"recovered_dud": 1}


def test_a_review_that_cannot_write_the_map_loses_no_verdict(copy):
    with reviewing(copy, "v.geoboost.review -n map=craters", signal.SIGTERM) as folder:
        judge(folder, {2: "not_crater"})
        copy.run("v.db.update map=craters column=verdict value=crater where=cat=4")
    assert verdicts_of(copy) == {4: "crater"}
    assert figures(copy, f"{RISK}craters")["verdicts"] == {"crater": 1, "not_crater": 1, "unsure": 0, "added": 0}
    with reviewing(copy, "v.geoboost.review -n map=craters", signal.SIGTERM):
        pass
    assert verdicts_of(copy) == {2: "not_crater", 4: "crater"}


def test_a_report_can_be_signed_until_its_findings_change(copy):
    copy.run("v.db.update map=craters column=verdict value=crater; g.region w=503400 e=503600 s=5400200 n=5400400")
    text = '[sites."1"]\nconclusion = "Bombed."\nrecommendation = "Search it."\n'
    (copy.cwd / "own.toml").write_text(text)
    risk = f"{RISK}craters site=plot@PERMANENT report=report.html assessment=own.toml --overwrite"
    copy.run(risk)
    report = (copy.cwd / "report.html").read_text()
    assert "Search it." in report
    assert "Draft" not in report
    said = copy.run(f"{risk} known=holes").stderr
    assert "have changed since the conclusion" in (copy.cwd / "report.html").read_text()
    assert "fill in own.toml" in " ".join(said.split())
    assert (copy.cwd / "own.toml").read_text() == text


def test_the_ground_of_a_part_that_was_cut_out_is_not_observed(copy):
    copy.run("g.region e=503400; v.in.region output=west; g.region -a raster=test_1,placed_3002 res=10")
    copy.run("v.select ainput=craters binput=west output=part")
    assert "count as not observed" in " ".join(copy.run(f"{RISK}part").stderr.split())
    craters = vector(copy, "craters").centroid
    density = raster(copy, "density")
    with rasterio.open(copy.cwd / "density.tif") as grid:
        at_craters = density[rasterio.transform.rowcol(grid.transform, craters.x, craters.y)]
    assert np.isnan(at_craters[craters.x > 503_415]).all()
    assert (at_craters[craters.x < 503_385] > 0).all()


def test_false_alarms_are_deleted_and_the_cover_is_corrected_for_a_route(copy):
    copy.run(r"""
        v.extract input=craters output=weeded where='cat % 7 > 0'
        printf 'L 2 1\n503100 5400300\n503800 5400300\n1 1\n' | v.in.ascii -n format=standard input=- output=road
        v.db.addtable map=road columns='title text, owner text'; v.db.update map=road column=owner value=Town
        g.region w=503100 e=503200; v.in.region output=smoke; g.region -a raster=test_1,placed_3002 res=10
        v.db.addtable map=smoke columns='cover text'; v.db.update map=smoke column=cover value=smoke
    """)
    options = "site=road site_name=owner corridor=30 buffer=25 sections=parts cover=smoke cover_output=classes"
    with leaving_only(copy, "density", "parts", "classes", "chance"):
        summary = figures(copy, f"{RISK}weeded {options} chance_zone=chance max_chance=0.2")
    assert summary["removed_craters"] == {"count": len(vector(copy, "craters")) // 7, "unobserved_ha": 0}
    assert summary["settings"].items() >= {"corridor_m": 30, "buffer_m": 25, "max_chance": 0.2}.items()
    assert vector(copy, "chance").area.sum() == pytest.approx(summary["chance_zone_ha"] * 10_000, rel=0.01)
    first = vector(copy, "parts").sort_values("from_m").iloc[0]
    assert (first["site_name"], first["observed"]) == ("Town", "obscured")
    assert "hidden" in copy.run("r.what -f map=classes coordinates=503150,5400300").stdout
