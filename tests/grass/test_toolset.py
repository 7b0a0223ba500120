import json
import signal
from pathlib import Path

import numpy as np
import pytest
import rasterio
import rasterio.shutil
from rasterio.vrt import WarpedVRT
from shapely import box

import geoboost
from geoboost.geo import read_craters
from tests.grass.maps import (
    assert_same_craters,
    assert_same_density,
    figures,
    leaving_only,
    raster,
    refusal,
    vector,
    verdicts_of,
)
from tests.grass.project import TOOLSET, Mapset
from tests.grass.reviewing import reviewing

DETECT = "i.geoboost.detect load_model=sample.model nprocs=1 output=craters"


def test_a_smaller_region_a_mask_and_null_cells_are_not_observed(mapset, sample_tiles):
    with rasterio.open(sample_tiles / "test" / "test-1.tif") as photo:
        west, south, east, north = photo.bounds
    x, y = round((west + east) / 2, -1), round((south + north) / 2, -1)
    mapset.run(f"""
        r.mapcalc 'holed = if(x() < {x} && y() < {y}, null(), test_1)'
        r.mapcalc 'open = if(x() > {x} && y() < {y}, null(), 1)'
        r.mask raster=open
        g.region n={north - 100}
    """)
    with leaving_only(mapset, "craters", "score"):
        mapset.run(f"{DETECT} input=holed probability=score")
    craters = vector(mapset, "craters")
    assert len(craters) > 5
    assert craters.within(box(west, y, east, north - 100)).all()
    assert np.nanmax(raster(mapset, "score")) > 0.5

    mapset.run("r.mask -r; g.region -a raster=test_1 res=10")
    mapset.run("v.extract input=craters output=some where='cat > 1'; g.copy vector=some,copy")
    mapset.run("g.remove -f type=vector name=craters,some; r.geoboost.risk input=copy density=density")
    probes = {(x - 55, y + 55): True, (x - 55, y - 55): False, (x + 55, y - 55): False, (x, north - 75): False}
    for (probe_x, probe_y), observed in probes.items():
        assert ("*" not in mapset.run(f"r.what map=density coordinates={probe_x},{probe_y}").stdout) == observed


def test_white_stays_white_in_a_photo_that_uses_every_byte_value(mapset, sample_tiles, sample_model):
    with rasterio.open(sample_tiles / "test" / "test-1.tif") as photo:
        grey, profile = (photo.read(1) * 1.8 - 90).clip(0, 255).astype(np.uint8), photo.profile
    with rasterio.open(mapset.cwd / "hard.tif", "w", **profile) as hard:
        hard.write(grey, 1)
    assert (grey.min(), grey.max()) == (0, 255)
    mapset.run("r.in.gdal input=hard.tif output=hard; v.edit map=craters tool=create")
    assert "--overwrite" in refusal(mapset, f"{DETECT} input=hard")
    summary = json.loads(mapset.run(f"{DETECT} input=hard format=json --overwrite").stdout)
    survey = geoboost.detect(mapset.cwd / "hard.tif", sample_model, jobs=1)
    assert summary["observed_ha"] == survey.summary()["observed_ha"]
    assert_same_craters(vector(mapset, "craters"), survey.craters)


def test_a_new_search_of_a_part_keeps_the_verdicts_of_the_whole_and_takes_drawn_cover(mapset):
    mapset.run(f"{DETECT} input=test_1; v.db.update map=craters column=verdict value=not_crater where=cat=1")
    mapset.run(f"""
        g.region w=503100 e=503200 s=5400300 n=5400400; v.in.region output=smoke
        v.db.addtable map=smoke columns='cover text'; v.db.update map=smoke column=cover value=hidden
        g.region raster=test_1; g.region w=w+6 s=s+6; {DETECT} input=test_1 reference=test_1 cover=smoke --overwrite
        g.region -a res=10; r.geoboost.risk input=craters density=density cover_output=classes
    """)
    assert "hidden" in mapset.run("r.what -f map=classes coordinates=503150,5400350").stdout
    assert verdicts_of(mapset, "craters") == {1: "not_crater"}


def test_detections_without_their_coverage_get_a_warning(mapset):
    mapset.run("echo '503200|5400200|1' | v.in.ascii input=- output=bare columns='x double, y double, seen_in int'")
    said = mapset.run("g.region res=20; r.geoboost.risk input=bare density=density").stderr
    assert "WARNING: <bare> holds detections but not their coverage" in said


def test_a_project_in_degrees_gives_what_the_command_line_gives(real_toolset, tmp_path, sample_tiles, sample_model):
    with rasterio.open(sample_tiles / "test" / "test-1.tif") as photo, WarpedVRT(photo, crs="EPSG:4326") as warped:
        rasterio.shutil.copy(warped, tmp_path / "photo.tif", driver="GTiff")
    (tmp_path / "sample.model").symlink_to(sample_model)
    mapset = Mapset.create(tmp_path / "degrees", "EPSG:4326", real_toolset)
    mapset.run("r.in.gdal input=photo.tif output=photo; g.region raster=photo")
    mapset.run(f"{DETECT} input=photo; g.region -a res=0.0001")
    mapset.run("r.geoboost.risk input=craters density=density zones=zones")
    survey = geoboost.detect(tmp_path / "photo.tif", sample_model, jobs=1)
    assert_same_craters(vector(mapset, "craters"), survey.craters)
    assert_same_density(mapset, "density", survey)
    assert survey.craters.to_crs(4326).within(vector(mapset, "zones").union_all()).all()


def test_a_catalogue_counts_beyond_the_region_and_assesses_sites(mapset, sample_tiles):
    truth = read_craters(sample_tiles / "test" / "truth.gpkg").craters
    x, y = truth.geometry.x.iloc[0], truth.geometry.y.iloc[0]
    mapset.run(f"""
        v.in.ogr input=sample_tiles/test/truth.gpkg layer=craters output=truth
        g.region -a w={x + 5} e={x + 100} s={y - 50} n={y + 50} res=5
        v.in.region output=plot
    """)
    with leaving_only(mapset, "density", "assessed"):
        mapset.run(
            f"r.geoboost.risk input=truth@{mapset.path.name} density=density site=plot site_output=assessed "
            "bandwidth=30 dud_rate=0.1"
        )
    assert_same_density(mapset, "density", truth, bandwidth_m=30)
    (plot,) = vector(mapset, "assessed").itertuples()
    craters_on_plot = raster(mapset, "density").mean() * plot.geometry.area / 10_000
    assert plot.expected_duds == pytest.approx(craters_on_plot * 0.1 / 0.9, rel=0.05)


def test_no_craters_give_an_empty_map_and_no_density_until_one_is_added(mapset):
    mapset.run(f"{DETECT} input=test_1@PERMANENT min_probability=1; g.region -a res=10")
    assert "points=0" in mapset.run("v.info -t craters").stdout
    assert "lower min_probability=" in refusal(mapset, "r.geoboost.risk input=craters density=density")
    with reviewing(mapset, "v.geoboost.review -n map=craters findings=findings", signal.SIGINT) as page:
        page.add("test_1", kind="crater", x=503_200, y=5_400_200)
    assert list(verdicts_of(mapset, "craters").values()) == ["crater"]
    assert "points=0" in mapset.run("v.info -t findings").stdout


def test_without_a_model_it_starts_to_learn_one_and_leaves_nothing_if_it_is_stopped(mapset, real_toolset):
    mapset.environment["GEOBOOST"] = real_toolset["GEOBOOST"]
    with (
        leaving_only(mapset),
        mapset.running("i.geoboost.detect input=test_1 output=craters", "unlabelled", signal.SIGTERM),
    ):
        pass


def test_a_photo_from_before_the_raid_observes_nothing(mapset):
    mapset.run("g.region n=5400400 s=5400150 w=503100 e=503350; r.mapcalc 'early = test_1'")
    detect = f"{DETECT} input=early after=1945-03-22"
    said = refusal(mapset, f"r.timestamp map=early date=1945; {detect}")
    assert "1945, is not one day" in said
    assert "r.timestamp" in said
    summary = figures(mapset, f"r.timestamp map=early date='22 mar 1945 14:30'; {detect}")
    assert summary["craters"] > 3
    assert (summary["too_early"], summary["observed_ha"]) == (["early"], 0)


def test_a_map_of_the_first_release_is_mapped_as_it_was_unless_a_part_was_cut_out(mapset):
    """Release 0.1.0 made the pack from test_1, and mapped 13.114 duds on 23.205 ha."""
    mapset.run(f"v.unpack -o input='{Path(__file__).with_name('craters-0.1.0.pack')}' output=old; g.region -a res=10")
    risk = "r.geoboost.risk density=density input="
    whole = figures(mapset, f"{risk}old")
    assert (whole["expected_duds"], whole["observed_ha"]) == pytest.approx((13.114, 23.205), rel=0.001)
    mapset.run("v.extract input=old output=weeded where='cat % 8 > 0'")
    weeded = figures(mapset, f"{risk}weeded")
    assert weeded["removed_craters"] == {"count": 7, "unobserved_ha": 0}
    mapset.run("g.copy vector=old,west; v.edit map=west tool=delete bbox=503270,5400000,503600,5400600")
    with reviewing(mapset, "v.geoboost.review -n map=west", signal.SIGINT) as page:
        first = vector(mapset, "west").iloc[0]
        page.change(first, verdict="crater")
    assert verdicts_of(mapset, "west") == {first["crater_id"]: "crater"}
    mapset.run(f"{risk}west --overwrite")
    density = raster(mapset, "density")
    assert np.isnan(density[:, 29:]).all()
    assert np.nanmax(density) > 1


@pytest.mark.parametrize("region", ["res=20", "n=100 s=0 e=100 w=0"])
def test_an_unfit_region_is_named(mapset, region):
    mapset.run(f"g.region {region}")
    assert "g.region" in refusal(mapset, f"{DETECT} input=test_1")


def test_failures_say_why_and_leave_nothing(mapset):
    detect = "i.geoboost.detect input=test_1 output=craters load_model="
    assert "<missing.model> not found" in refusal(mapset, f"{detect}missing.model")
    (mapset.cwd / "damaged.model").write_text("no model")
    assert "ERROR: damaged.model" in refusal(mapset, f"{detect}damaged.model")
    assert "pipx install" in refusal(mapset, f"GEOBOOST=absent {DETECT} input=test_1")
    assert "<absent> not found" in refusal(mapset, "r.geoboost.risk input=absent density=density")
    assert "absent.tif does not exist" in refusal(mapset, "i.geoboost.place input=absent.tif reference=test_1 output=a")
    mapset.run("v.in.region output=plot")
    assert "Use the output of i.geoboost.detect" in refusal(mapset, "v.geoboost.review map=plot")
    assert "no verdicts" in refusal(mapset, "i.geoboost.train input=test_1 reviewed=plot save_model=new.model")
    assert "coverage=" in refusal(mapset, "r.geoboost.risk input=plot cover=plot density=density")


def test_the_installer_needs_no_g_extension(mapset):
    base = mapset.cwd / "other addons"
    session = f"export GRASS_ADDON_BASE='{base}'; export PATH=\"$GRASS_ADDON_BASE/scripts:$PATH\""
    mapset.run(f"{session}; python3 '{TOOLSET}/install.py'")
    by_g_extension = Path(mapset.environment["GRASS_ADDON_BASE"])
    for pattern in ("scripts/*", "docs/html/*geoboost*", "etc/*/*/*.py"):
        ours, theirs = ({path.relative_to(own) for path in own.glob(pattern)} for own in (base, by_g_extension))
        assert ours == theirs != set()
    manual = (base / "docs/html/i.geoboost.detect.html").read_text()
    assert manual.index("<b>min_probability</b>") < manual.index("<h2>EXAMPLES</h2>")
    assert "<absent> not found" in refusal(mapset, f"{session}; r.geoboost.risk input=absent density=density")
    mapset.run(f"{session}; python3 '{TOOLSET}/install.py' --remove")
    assert not [path for path in base.rglob("*") if path.is_file()]
