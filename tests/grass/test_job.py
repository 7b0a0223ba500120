"""The whole job, by the examples in the tools' manuals. They form one session, which these tests share."""

import html
import re
import shutil
import signal

import numpy as np
import pandas as pd
import pytest
import rasterio
import shapely

import geoboost
from geoboost.detection.model_file import load_model
from geoboost.geo import read_craters
from tests.grass.maps import figures, leaving_only, raster, refusal, vector, verdicts_of
from tests.grass.project import TOOLSET, Mapset
from tests.grass.reviewing import reviewing
from tests.registration.scenes import write_scan
from tests.shortcuts import brief_report, report_without_maps, small_training

pytestmark = pytest.mark.filterwarnings("ignore::rasterio.errors.NotGeoreferencedWarning")

EXAMPLES = {
    manual.stem: [html.unescape(code) for code in re.findall(r"<pre>(.*?)</pre>", manual.read_text(), re.DOTALL)]
    for manual in TOOLSET.glob("*/*.html")
}
RISK = "r.geoboost.risk density=density input="
SESSION_REGION = "g.region -a raster=placed_3001,placed_3002 res=10"


@pytest.fixture(scope="module")
@small_training()
def job(toolset, tmp_path_factory, sample_tiles, sample_model):
    """The session up to the report. The scans are turned, as real ones are."""
    assert {tool: len(own) for tool, own in EXAMPLES.items()} == {
        "i.geoboost.place": 2,
        "i.geoboost.train": 1,
        "i.geoboost.detect": 1,
        "v.geoboost.review": 2,
        "r.geoboost.risk": 2,
    }, "An example is missing from these tests."
    mapset = Mapset.create(tmp_path_factory.mktemp("job") / "utm", "EPSG:25832", toolset | {"BROWSER": "true"})
    (mapset.cwd / "sample_tiles").symlink_to(sample_tiles)
    make_scans, place = EXAMPLES["i.geoboost.place"]
    said = mapset.run(make_scans).stderr
    for name, turn_deg in {"3001.png": 180, "3002.png": 90}.items():
        with rasterio.open(mapset.cwd / name) as scan:
            grey, transform = scan.read(1), scan.transform
        write_scan(mapset.cwd / name, grey, transform, turn_deg)
    for example in (place, *EXAMPLES["i.geoboost.train"], *EXAMPLES["i.geoboost.detect"], *EXAMPLES["r.geoboost.risk"]):
        if example in EXAMPLES["i.geoboost.detect"]:  # figures are compared, so they come from a default training
            (mapset.cwd / "craters.model").rename(mapset.cwd / "small.model")
            shutil.copy(sample_model, mapset.cwd / "craters.model")
        done = mapset.run(example)
        said += done.stdout + done.stderr
    assert "/.tmp/" not in said.replace("\n", "")
    mapset.run("g.copy vector=craters,detected")
    return mapset


@pytest.fixture
def copy(job, tmp_path):
    """A mapset with the session's region and a copy of its craters."""
    mapset = job.sibling(tmp_path.name, tmp_path)
    mapset.run(f"{SESSION_REGION}; g.copy vector=detected@PERMANENT,craters")
    return mapset


def square(west, south):
    return shapely.box(west, south, west + 100, south + 100).exterior.coords[:-1]


@brief_report()
def test_from_raw_scans_to_a_site_s_figures_as_with_the_command(job, sample_tiles):
    scans, reference = [job.cwd / "3001.png", job.cwd / "3002.png"], sample_tiles / "test/test-1.tif"
    options = {"reference": reference, "dates": job.cwd / "dates.csv", "after": "1945-03-22"}
    options |= {"site": vector(job, "plot")[["geometry"]], "known": vector(job, "holes")}
    rectified = [row["rectified"] for row in geoboost.place(scans, reference, job.cwd / "placed", rectify=True).placed]
    ours = vector(job, "assessed").iloc[0]
    assert ours["expected_duds"] > 1
    assert ours["position_error_m"] > 1
    assert ours["photo_dates"] == "1945-03-25 to 1945-04-08"
    assert geoboost.evaluate(vector(job, "detected"), sample_tiles / "test/truth.gpkg").f1 > 0.7

    # Resampling moves doubtful detections across the cut, so figures that hang on single ones need the same pixels.
    sums = ["expected_duds", "dud_chance", "observed_share", "suspected_duds"]
    singles = ["craters", "craters_within_50m", "suspect_area_m2", "position_error_m"]
    for route, photos, names, share in (("raw", scans, sums, 0.05), ("rectified", rectified, sums + singles, 0.005)):
        theirs = geoboost.run(photos, job.cwd / "craters.model", job.cwd / route, **options).risk
        assert ours[names].to_dict() == pytest.approx(theirs.sites.iloc[0][names].to_dict(), rel=share), route
    assert vector(job, "buffers").area.sum() == pytest.approx(theirs.buffer_zone.area.sum(), rel=0.005)


def test_the_outputs_are_the_command_s_with_colours_units_and_history(job):
    job.run(SESSION_REGION)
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
    audit = vector(job, "audit")
    assert "dropped" in set(audit["finding"])
    assert ".tmp" not in audit.to_csv() + str(load_model(job.cwd / "small.model").describe())
    assert load_model(job.cwd / "small.model").record.simulated
    assert pd.read_csv(job.cwd / "stakeout.csv")["kind"].iloc[0] == "suspected_dud"
    assert (job.cwd / "fits/placed_3002.jpg").stat().st_size > 10_000
    report = (job.cwd / "report.html").read_text()
    assert report.count("data:image/jpeg") > 10
    assert str(job.cwd) not in report
    for name in ("detected", "zones", "assessed"):
        history = job.run(f"v.info -h {name}").stdout
        assert "geoboost" in history
        assert "/.tmp/" not in history
    for name in ("placed_3002", "score", "density", "duds", "cover"):
        about = dict(line.split("=", 1) for line in job.run(f"r.info -e {name}").stdout.splitlines())
        assert "none" not in about["units"]
        assert "geoboost" in about["comments"]
        assert (job.path / "colr" / name).exists()


@small_training()
def test_a_review_comes_back_to_the_table_reaches_the_risk_tool_and_outlives_a_new_search(job):
    review, learn = EXAMPLES["v.geoboost.review"]
    before = vector(job, "craters").set_index("crater_id")
    # Sure craters, far from the rim that the new search leaves out.
    confirmed, rejected, moved, unsure, typed, noted = before.cx[503_150:, 5_400_120:].index[:6].tolist()
    job.run(f"""
        v.db.addcolumn map=craters columns='mine text'
        v.db.update map=craters column=mine value=seen where=crater_id={noted}
        v.db.update map=craters column=verdict value=unsure where=crater_id={unsure}
    """)
    moved_to = before.centroid.translate(2, 0)[moved]
    with leaving_only(job, "findings"), reviewing(job, review, signal.SIGINT) as page:
        assert len(page.ask("job")["sites"]) == 1
        assert page.picture("placed_3002", 503_600, 5_400_300).std() > 10
        page.change(before.loc[confirmed], verdict="crater", comment="Größe? 'groß'")
        page.change(before.loc[rejected], verdict="not_crater")
        page.change(before.loc[moved], x=moved_to.x, y=moved_to.y, diameter_m=14)
        page.add("placed_3001", kind="crater", x=503_100, y=5_400_100, diameter_m=9)
        page.add("placed_3001", kind="recovered_dud", x=503_300, y=5_400_050)
        page.add("placed_3002", kind="swept", ring=square(503_600, 5_400_300))
        page.add("placed_3001", kind="cover", cover="hidden", ring=square(503_100, 5_400_300))
        assert "being reviewed" in job.run(f"{review.strip()} --overwrite", check=False).stderr
    assert not list(job.path.glob("geoboost_reviews/*"))
    assert vector(job, "findings")["kind"].tolist() == ["recovered_dud"]
    verdicts = {
        confirmed: "crater",
        rejected: "not_crater",
        moved: "crater",
        unsure: "unsure",
        len(before) + 1: "crater",
    }

    def assert_all_is_there(name):
        craters = vector(job, name).set_index("crater_id")
        assert verdicts_of(job, name) == verdicts
        assert (craters.at[noted, "mine"], craters.at[confirmed, "comment"]) == ("seen", "Größe? 'groß'")
        off_m = craters.centroid[moved].distance(moved_to)
        assert (craters.at[moved, "diameter_m"], off_m) == pytest.approx((14, 0), abs=1)
        summary = figures(job, f"{SESSION_REGION}; {RISK}{name} cover_output=classes")
        assert summary["removed_craters"] is None
        assert summary["findings"] == {"recovered_dud": 1}
        assert summary["sweeps"]["complete_ha"] == pytest.approx(1, abs=0.1)
        assert "hidden" in job.run("r.what -f map=classes coordinates=503150,5400350").stdout

    assert_all_is_there("craters")
    assert "not_crater" in job.run(learn).stdout
    assert load_model(job.cwd / "reviewed.model").record.verdicts == 4

    # Another region gives the photos other pixels.
    job.run(f"""
        v.db.update map=craters column=verdict value=not_crater where=crater_id={typed}
        g.region raster=placed_3001,placed_3002; g.region w=w+40 s=s+20
        i.geoboost.detect input=placed_3001,placed_3002 reference=test_1 load_model=craters.model output=craters --o
        g.copy vector=craters,copied
    """)
    verdicts[typed] = "not_crater"
    assert_all_is_there("copied")


def test_a_review_that_cannot_write_the_map_loses_no_verdict_and_no_sighting(copy):
    craters = vector(copy, "craters").set_index("crater_id")
    with reviewing(copy, "v.geoboost.review -n map=craters", signal.SIGTERM) as page:
        page.change(craters.loc[2], verdict="not_crater")
        copy.run("v.db.update map=craters column=verdict value=crater where=cat=4")
    assert verdicts_of(copy, "craters") == {4: "crater"}
    assert figures(copy, f"{RISK}craters")["verdicts"] == {"crater": 1, "not_crater": 1, "unsure": 0, "added": 0}
    with reviewing(copy, "v.geoboost.review -n map=craters", signal.SIGTERM):
        (file,) = copy.path.glob("geoboost_reviews/*/craters.gpkg")
        assert len(read_craters(file).sightings) == craters["seen_in"].sum() > len(craters)
    assert verdicts_of(copy, "craters") == {2: "not_crater", 4: "crater"}


@report_without_maps()
def test_a_report_can_be_signed_once_known_craters_are_reviewed_and_until_its_findings_change(copy):
    copy.run("""
        echo '503160|5400110' | v.in.ascii input=- output=old
        v.db.update map=craters column=verdict value=crater
        g.region w=503100 e=503200 s=5400100 n=5400200; v.in.region output=yard
    """)
    text = '[sites."1"]\nconclusion = "Bombed."\nrecommendation = "Search it."\n'
    risk = "r.geoboost.risk density=density site=yard --overwrite"
    assert figures(copy, f"{risk} input=craters known=old joined=both")["sites"][0]["to_review"] == 1
    assert "would be lost" in refusal(copy, f"{risk} input=craters known=old joined=both")
    assert "is not replaced" in refusal(copy, f"{risk} input=both zones=both")
    copy.run("v.db.update map=both column=verdict value=crater where=\"source = 'catalogue'\"")
    (copy.cwd / "own.toml").write_text(text)
    risk += " input=both report=report.html assessment=own.toml"
    copy.run(f"{risk} known=old")
    report = (copy.cwd / "report.html").read_text()
    assert "Search it." in report
    assert "Draft" not in report
    said = copy.run(f"v.db.update map=both column=verdict value=unsure; {risk}").stderr
    assert "have changed since the conclusion" in (copy.cwd / "report.html").read_text()
    assert "Read your text in own.toml again" in " ".join(said.split())
    assert (copy.cwd / "own.toml").read_text() == text


def test_the_ground_of_a_part_that_was_cut_out_is_not_observed(copy):
    copy.run(f"g.region e=503400; v.in.region output=west; {SESSION_REGION}")
    copy.run("v.select ainput=craters binput=west output=part")
    assert "count as not observed" in " ".join(copy.run(f"{RISK}part").stderr.split())
    craters = vector(copy, "craters").centroid
    density = raster(copy, "density")
    with rasterio.open(copy.cwd / "density.tif") as grid:
        at_craters = density[rasterio.transform.rowcol(grid.transform, craters.x, craters.y)]
    assert np.isnan(at_craters[craters.x > 503_415]).all()
    assert (at_craters[craters.x < 503_385] > 0).all()


def test_false_alarms_are_deleted_a_crater_is_drawn_and_the_cover_is_corrected_for_a_route(copy):
    copy.run(r"""
        v.extract input=craters output=weeded where='cat % 7 > 0'
        printf 'P 1 1\n503100 5400100\n1 999\n' | v.edit -n map=weeded tool=add input=-
        printf 'L 2 1\n503100 5400300\n503800 5400300\n1 1\n' | v.in.ascii -n format=standard input=- output=road
        v.db.addtable map=road columns='title text, owner text'; v.db.update map=road column=owner value=Town
        g.region w=503100 e=503200; v.in.region output=smoke; g.region -a raster=placed_3001,placed_3002 res=10
        v.db.addtable map=smoke columns='cover text'; v.db.update map=smoke column=cover value=smoke
    """)
    options = "site=road site_name=owner corridor=30 buffer=25 sections=parts cover=smoke cover_output=classes"
    with leaving_only(copy, "density", "parts", "classes", "chance"):
        summary = figures(copy, f"{RISK}weeded {options} chance_zone=chance max_chance=0.2")
    assert summary["removed_craters"] == {"count": len(vector(copy, "craters")) // 7, "unobserved_ha": 0}
    assert summary["verdicts"]["added"] == 1
    assert summary["settings"].items() >= {"corridor_m": 30, "buffer_m": 25, "max_chance": 0.2}.items()
    assert vector(copy, "chance").area.sum() == pytest.approx(summary["chance_zone_ha"] * 10_000, rel=0.01)
    first = vector(copy, "parts").sort_values("from_m").iloc[0]
    assert (first["site_name"], first["observed"]) == ("Town", "obscured")
    assert "hidden" in copy.run("r.what -f map=classes coordinates=503150,5400300").stdout
