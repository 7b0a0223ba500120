import geopandas as gpd
import numpy as np
import pytest
import shapely
from click.testing import CliRunner

import geoboost
from geoboost.cli import main
from geoboost.errors import InputError, OutputError
from geoboost.geo import read_craters, read_labels
from tests.findings.survey import CRS, GROUND, queue_of
from tests.shortcuts import report_without_maps

PLOT = gpd.GeoDataFrame({"name": ["plot"]}, geometry=[shapely.box(500_000, 5_400_000, 500_040, 5_400_040)], crs=CRS)
FAR_CRATERS = GROUND.craters((600, 600, 1000, 1000))


def findings(*rows, **columns):
    kinds, x, y = zip(*rows, strict=True)
    return gpd.GeoDataFrame(
        {"kind": kinds, **columns}, geometry=gpd.points_from_xy(np.add(x, 500_000), np.add(y, 5_400_000)), crs=CRS
    )


@pytest.mark.parametrize("shift_m", [(0, 0), (35, -20)])
def test_known_craters_count_once_and_disagreements_come_first_in_review(shift_m, home):
    before = read_craters(home / "result/craters.gpkg").craters.query("source == 'geoboost'")
    theirs = [*before.geometry[:20], shapely.Point(500_150, 5_400_310)]
    shifted = gpd.GeoSeries(theirs, crs=CRS).translate(*shift_m).to_crs(4326)
    gpd.GeoDataFrame(geometry=shifted).assign(note="filled in").to_file(home / "old.geojson")
    words = [
        "risk",
        home / "result/craters.gpkg",
        "-o",
        home / "result",
        "--known",
        home / "old.geojson",
        "--no-report",
    ]
    for _ in range(2):
        assert CliRunner().invoke(main, [*map(str, words), "--overwrite"]).exit_code == 0
        craters = read_craters(home / "result/craters.gpkg").craters
        assert craters["source"].value_counts().to_dict() == {
            "both": 20,
            "geoboost": len(before) - 20,
            "catalogue": 1,
            "analyst": 1,
        }
    (only,) = craters.query("source == 'catalogue'").itertuples()
    assert (only.known_from, only.known_comment, np.isnan(only.probability)) == ("old.geojson", "filled in", True)
    assert only.geometry.distance(theirs[-1]) < 0.5
    queue, judge = queue_of(home / "result")
    assert queue[0].origin.note == "known"
    judge(queue[0], "not_crater")
    after = geoboost.risk_map(home / "result/craters.gpkg").evidence.craters
    assert "catalogue" not in set(after["source"])


@report_without_maps()
def test_run_takes_several_catalogues_and_reports_their_findings(home, sample_model):
    (home / "duds.csv").write_text(
        "x;y;Typ;Datum;Bemerkung\n500020;5400020;Blindgängerverdachtspunkt;1945-03-19;<b>deep</b>\n", "utf-8"
    )
    known = [home / "duds.csv", findings(("recovered dud", 200, 200), ("Flakstellung", 300, 100))]
    result = geoboost.run(home / "photos", sample_model, home / "map", known=known, site=PLOT, crs=CRS)
    stored = gpd.read_file(home / "map/craters.gpkg", layer="findings")
    assert stored["kind"].tolist() == ["suspected_dud", "recovered_dud", "military_position"]
    assert stored.loc[0, ["source", "date", "comment"]].tolist() == ["duds.csv", "1945-03-19", "<b>deep</b>"]
    assert result.risk.summary()["findings"] == {"suspected_dud": 1, "recovered_dud": 1, "military_position": 1}
    page = (home / "map/report.html").read_text(encoding="utf-8")
    assert "Suspected dud" in page
    assert "&lt;b&gt;deep" in page


def test_the_classes_of_a_catalogue_are_read_in_german(tmp_path):
    rows = ["500100;5400100;Bombentrichter", "500300;5400100;Löschteich", "500020;5400020;Blindgängerverdachtspunkt"]
    (tmp_path / "old.csv").write_text("\n".join(["x;y;Typ", *rows]), "utf-8")
    risk = geoboost.risk_map(tmp_path / "old.csv", site=PLOT, crs=CRS)
    assert len(risk.evidence.craters) == 1
    assert risk.craterset.findings[["kind", "comment"]].fillna("").to_numpy().tolist() == [
        ["other", "Löschteich"],
        ["suspected_dud", ""],
    ]
    assert read_labels(tmp_path / "old.csv", assumed_crs=CRS).sure.tolist() == [True, False, False]


def test_unknown_classes_are_listed_with_the_names_to_use():
    with pytest.raises(InputError, match=r"'Blindgänger', 'K3'.*suspected_dud, recovered_dud"):
        geoboost.risk_map(findings(("K3", 0, 0), ("crater", 50, 0), ("Blindgänger", 90, 0)))


@pytest.mark.parametrize(("x", "leads"), [(20, True), (100, True), (140, False)])
def test_a_suspected_dud_on_or_near_a_site_leads_its_result(x, leads):
    (site,) = geoboost.risk_map(FAR_CRATERS, site=PLOT, known=findings(("suspected_dud", x, 20))).summary()["sites"]
    assert site["suspected_duds"] == leads
    assert (site["dud_chance"] == 1) == site["note"].startswith("Suspected dud") == leads


def test_recovered_duds_count_as_bombs_and_ponds_do_not():
    def chance(kind):
        return geoboost.risk_map(FAR_CRATERS, site=PLOT, known=findings((kind, 10, 10), (kind, 30, 30))).sites[
            "dud_chance"
        ][0]

    alone = geoboost.risk_map(FAR_CRATERS, site=PLOT).sites["dud_chance"][0]
    assert chance("pond") == pytest.approx(alone)
    assert chance("recovered_dud") == pytest.approx(chance("crater"))
    assert chance("recovered_dud") > 3 * alone


def test_each_kind_has_its_own_buffer_and_a_trench_has_it_all_along():
    known = findings(("suspected_dud", 0, 0), ("damaged_building", 300, 0), ("trench", 0, 0))
    known.loc[2, "geometry"] = shapely.LineString([(500_000, 5_400_300), (500_400, 5_400_300)])
    risk = geoboost.risk_map(FAR_CRATERS, known=known)
    assert risk.finding_buffers.area.tolist() == pytest.approx(
        [np.pi * 75**2, np.pi * 30**2, np.pi * 20**2 + 16_000], rel=0.01
    )
    assert risk.buffer_zone.union_all().buffer(0.1).covers(risk.finding_buffers.union_all())


def test_a_catalogue_far_from_everything_is_refused(home):
    with pytest.raises(InputError, match="Check its CRS"):
        geoboost.risk_map(home / "result/craters.gpkg", known=findings(("suspected_dud", 90_000, 0)))


@report_without_maps()
def test_a_map_in_another_folder_gets_the_joined_craters_but_replaces_no_file_of_the_users(home):
    options = {"known": findings(("suspected_dud", 20, 20)), "report": False, "overwrite": True}
    for _ in range(2):
        geoboost.risk_map(home / "result/craters.gpkg", home / "map", **options)
    assert len(read_craters(home / "map/craters.gpkg").findings) == 1
    FAR_CRATERS.to_file(home / "craters.gpkg")
    with pytest.raises(OutputError, match="another folder"):
        geoboost.risk_map(home / "result/craters.gpkg", home, **options)
    geoboost.risk_map(home / "craters.gpkg", home, **options)
    assert read_craters(home / "craters.gpkg").findings is None


def test_a_column_of_classes_is_known_by_its_words_under_any_name():
    catalogue = findings(("Trichter", 0, 0), ("BVP", 50, 0), ("", 90, 0)).rename(columns={"kind": "Bezeichnung"})
    assert read_craters(catalogue).findings["kind"].tolist() == ["suspected_dud"]


def test_a_dud_without_coordinates_is_refused_and_two_comments_are_both_kept(tmp_path):
    (tmp_path / "duds.csv").write_text("x,y,type,note,comment\n500000,5400000,BVP,deep,250 kg\n")
    assert read_craters(tmp_path / "duds.csv", assumed_crs=CRS).findings["comment"].tolist() == ["deep; 250 kg"]
    (tmp_path / "duds.csv").write_text("x,y,type\n500000,5400000,crater\n,5400000,BVP\n")
    with pytest.raises(InputError, match="line 3: this suspected dud has no place"):
        read_craters(tmp_path / "duds.csv", assumed_crs=CRS)
