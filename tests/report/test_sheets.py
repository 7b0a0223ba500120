"""Each figure of the report is held against the layers."""

import html
import re

import geopandas as gpd
import numpy as np
import pandas as pd
import pytest
import shapely

import geoboost
from geoboost.geo.photos.result_photos import ResultPhotos
from geoboost.report import views, wording
from geoboost.report.maps import draw_map
from geoboost.wording import counted
from tests.workbench.driving import CHROMIUM, chromium_page

CRS = 25832
WEST, SOUTH = 503_130, 5_400_200
DATES = {"test-1.tif": "1945-04-11", "test-2.tif": "1945-03-20"}
PARCELS = [
    shapely.box(WEST + 120 * i, SOUTH + 70 * j, WEST + 120 * i + 120, SOUTH + 70 * j + 70)
    for j in (0, 1)
    for i in range(3)
]
ROUTE = shapely.LineString([(502_900, 5_400_100), (503_300, 5_400_250), (503_600, 5_400_450), (503_950, 5_400_480)])


def text_of(markup):
    return " ".join(html.unescape(re.sub(r"<small>estimate.*?</small>|<[^>]*>", " ", markup)).split())


def rows_of(markup, table):
    body = re.search(rf'<table class="{table}.*?<tbody>(.*?)</tbody>', markup, re.DOTALL)
    rows = re.findall(r"<tr.*?</tr>", body[1], re.DOTALL) if body else []
    return [[text_of(cell) for cell in re.findall(r"<t[dh][ >].*?</t[dh]>", row, re.DOTALL)] for row in rows]


def sheets_of(page):
    sheets = re.findall(r'<section class="sheet.*?</section>', page, re.DOTALL)
    return {int(re.search(r'class="number">(\d+)', sheet)[1]): sheet for sheet in sheets}


def chance_of(site):
    is_unsure = site.observed_share - site.partly_observed_share < 0.5 and site.dud_chance < 0.3
    return "Not known" if is_unsure or np.isnan(site.dud_chance) else wording.chance(site.dud_chance)


@pytest.fixture(scope="module")
def found(sample_tiles, sample_model):
    survey = geoboost.detect(sample_tiles / "test", sample_model, dates=DATES)
    survey.craters["verdict"] = np.resize(["crater", None, "not_crater", None, "unsure"], len(survey.craters))
    return survey


@pytest.fixture(scope="module")
def folder(found, tmp_path_factory):
    names = [*(f"Flur 3/{number}" for number in range(6)), "Gas main"]
    sites = gpd.GeoDataFrame({"use": "field", "parzelle": names}, geometry=[*PARCELS, ROUTE], crs=CRS)
    geoboost.risk_map(found, folder := tmp_path_factory.mktemp("sites"), site=sites)
    return folder


@pytest.fixture(scope="module")
def page(folder):
    return (folder / "report.html").read_text(encoding="utf-8")


def layer(folder, name):
    return gpd.read_file(folder / ("craters.gpkg" if name == "craters" else "zones.gpkg"), layer=name)


def test_the_table_leads_with_the_riskiest_site_and_has_the_layers_figures(folder, page):
    expected = [
        [
            f"{site.site_number} {site.parzelle}",
            chance_of(site),
            wording.chance(site.dud_chance_upper),
            f"{site.suspect_area_m2:,.0f}",
            wording.amount(site.area_ha),
            wording.share(site.observed_share),
            str(site.craters),
            site.note,
        ]
        for site in layer(folder, "sites").sort_values("dud_chance", ascending=False).itertuples()
    ]
    assert rows_of(page, "sites") == expected
    assert page.index('<table class="sites') < page.index("Ground observed")
    assert "column “parzelle”" in page


def test_each_sheet_has_the_figures_and_the_findings_of_the_layers(folder, page):
    craters, buffers = layer(folder, "craters"), layer(folder, "buffer_zone").union_all()
    sheets = sheets_of(page)
    assert len(sheets) == 7
    for site in layer(folder, "sites").itertuples():
        sheet = sheets[site.site_number]
        near = craters[craters.distance(site.geometry) <= 50 + craters["position_error_m"]]
        kept = near[near["verdict"] != "not_crater"].set_index("crater_id")
        figures = {
            label: text_of(value) for label, value in re.findall(r'<dd data-label="(.*?)">(.*?)</dd>', sheet, re.DOTALL)
        }
        assert figures == {
            "Chance of a dud": chance_of(site),
            "Suspect area": f"{(site.geometry & buffers).area:,.0f} m²",
            "Observed": wording.share(site.observed_share),
            "Reviewed": f"{near['verdict'].notna().sum()} of {len(near)}",
        }
        verdicts = near["verdict"].value_counts()
        review = "{} confirmed, {} rejected, {} unsure".format(
            *(verdicts.get(name, 0) for name in ("crater", "not_crater", "unsure"))
        )
        assert f"{review}, {near['verdict'].isna().sum()} not yet reviewed" in text_of(sheet)
        assert f"{site.craters or 'No'} crater" in text_of(sheet).partition("What was found.")[2][:20]
        rows = rows_of(sheet, "marks")
        assert sorted(int(row[0]) for row in rows) == sorted(kept.index)
        assert sum("on it" in row[-4] for row in rows) == site.craters
        for row in rows:
            crater = kept.loc[int(row[0])]
            place = [
                f"{crater.geometry.x:.0f}",
                f"{crater.geometry.y:.0f}",
                f"{wording.amount(crater.position_error_m)} m",
            ]
            assert row[-7:-4] == place
            assert row[-3:-1] == [f"{crater.diameter_m:.0f} m", wording.chance(crater.probability)]


def test_crops_come_in_date_order(page):
    assert re.findall(r"<figcaption><b>(19[-\d]+)</b>", sheets_of(page)[3]) == ["1945-03-20", "1945-04-11"]


def test_sections_fill_the_route_and_agree_with_the_zones(folder, page):
    sections, zones = layer(folder, "sections"), layer(folder, "zones")
    assert [*sections["from_m"], round(ROUTE.length)] == [0, *sections["to_m"]]
    assert sections["level"].iloc[[0, -1]].tolist() == ["not observed"] * 2
    assert sections["findings"].sum() == len(rows_of(sheets_of(page)[7], "marks"))
    assert sections["expected_duds"].sum() == pytest.approx(layer(folder, "sites")["expected_duds"][6], rel=0.05)
    order = ["low", "not observed", "moderate", "high", "very high"]
    for section in sections.itertuples():
        under = zones[zones.intersection(section.geometry).area > 100]
        assert order.index(section.level) >= max(map(order.index, under["level"]), default=0)
    assert [row[:3] for row in rows_of(page, "sections")] == [
        [f"{row.from_m:,.0f}", f"{row.to_m:,.0f}", row.level.capitalize()] for row in sections.itertuples()
    ]


def test_the_figures_of_the_survey_add_up(folder, page):
    craters, zones = layer(folder, "craters"), layer(folder, "zones")
    counting = (craters["verdict"] != "not_crater").sum()
    assert f"Craters that count {counting} " in text_of(page)
    assert f"of {len(craters)} craters" in text_of(page)
    assert f"That leaves {counting} craters" in text_of(page)
    assert f"expected {wording.amount(zones['expected_duds'].sum())} " in text_of(page)
    areas_ha = zones.groupby("level")["area_ha"].sum()
    for level, _, area_ha, *_ in rows_of(page[page.index("<h2>Zones") :], "cards"):
        assert area_ha == wording.amount(areas_ha.get(level.lower(), 0))
    doubtful = re.findall(r'class="mark">(\d+)', page.partition("The most doubtful")[2])
    assert len(doubtful) == 12
    assert craters.set_index("crater_id").loc[list(map(int, doubtful)), "verdict"].isna().all()


def test_the_points_to_stake_out_are_those_of_the_sheets(folder, page):
    points = pd.read_csv(folder / "stakeout.csv", dtype={"sites": str})
    for number, sheet in sheets_of(page).items():
        own = points[points["sites"].str.split().map(lambda sites, number=number: str(number) in sites)]
        assert sorted(own["point"]) == sorted(int(row[0]) for row in rows_of(sheet, "marks"))


def test_a_district_lists_its_hotspots(found, tmp_path):
    risk = geoboost.risk_map(found, tmp_path)
    hotspots = layer(tmp_path, "hotspots")
    assert hotspots["expected_duds"].is_monotonic_decreasing
    assert hotspots.union_all().area == pytest.approx(hotspots.area.sum())
    first = hotspots.geometry[0]
    inside = geoboost.risk_map(found, site=gpd.GeoDataFrame(geometry=[first], crs=CRS)).sites.iloc[0]
    assert hotspots["expected_duds"][0] == pytest.approx(inside["expected_duds"], rel=0.05)
    assert hotspots["craters"][0] == risk.evidence.craters.within(first).sum()
    text = text_of((tmp_path / "report.html").read_text(encoding="utf-8"))
    for spot in hotspots.itertuples():
        caption = f"Hotspot {spot.number} : {wording.amount(spot.expected_duds)} duds {counted(spot.craters, 'crater')}"
        assert f"{caption} · {spot.x:.0f}, {spot.y:.0f}" in text


@pytest.mark.parametrize("count", [6, 70])
def test_each_number_stands_inside_its_own_parcel(count, found):
    parcels = [
        shapely.box(WEST + 35 * (n % 10), SOUTH + 30 * (n // 10), WEST + 35 * (n % 10 + 1), SOUTH + 30 * (n // 10 + 1))
        for n in range(count)
    ]
    parcels[0] -= (
        parcels[0].buffer(-8).union(shapely.box(WEST - 1, SOUTH + 8, WEST + 20, SOUTH + 22))
    )  # shaped like a C
    risk = geoboost.risk_map(found, site=gpd.GeoDataFrame(geometry=parcels, crs=CRS))
    texts = draw_map(risk, ResultPhotos(found), views.around_sites(risk)).axes[0].texts
    numbers = {
        int(text.get_text()): shapely.Point(text.get_position()) for text in texts if text.get_text().isdecimal()
    }
    assert len(numbers) == count
    assert all(parcels[number - 1].contains(point) for number, point in numbers.items())


def test_of_many_sites_the_riskiest_are_listed(found, tmp_path, monkeypatch):
    monkeypatch.setattr("geoboost.report.page.MOST_ROWS", 3)
    monkeypatch.setattr("geoboost.report.page.MOST_SHEETS", 1)
    sites = geoboost.risk_map(found, tmp_path, site=gpd.GeoDataFrame(geometry=PARCELS, crs=CRS)).sites
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    riskiest = sites.nlargest(3, "dud_chance")["site_number"].tolist()
    assert [int(row[0]) for row in rows_of(page, "sites")] == riskiest
    assert list(sheets_of(page)) == riskiest[:1]


def test_a_site_far_off_changes_neither_the_map_nor_the_unobserved_ground(found):
    near, far = (
        geoboost.risk_map(found, site=gpd.GeoDataFrame(geometry=[PARCELS[0], *more], crs=CRS))
        for more in ([], [shapely.Point(WEST + 4000, SOUTH)])
    )
    assert far.levels.equals(near.levels)
    assert (views.overview(far), views.around_sites(far)) == (views.overview(near), views.around_sites(near))


@pytest.mark.skipif(not CHROMIUM, reason="Chromium is not installed")
def test_on_a_phone_no_figure_is_off_the_screen_and_no_word_is_broken(folder):
    cells = '[...document.querySelectorAll("td, th")]'
    broken_words = f"{cells}.filter((cell) => cell.scrollWidth > cell.clientWidth + 1).length"
    with chromium_page() as browser:
        browser.goto((folder / "report.html").as_uri())
        for width in (1280, 390):
            browser.set_viewport_size({"width": width, "height": 800})
            assert browser.evaluate("document.documentElement.scrollWidth") == width
            assert browser.evaluate(broken_words) == 0
        chance, note = (
            browser.locator(f".sites tbody {cell}").first.bounding_box() for cell in ("[data-label^=Chance]", ".note")
        )
    assert 0 < chance["x"] < chance["x"] + chance["width"] < 390
    assert note["width"] > 300
