import json
from dataclasses import replace

import geopandas as gpd
import numpy as np
import pytest
import rasterio
import shapely
from click.testing import CliRunner

import geoboost
from geoboost.cli import main
from geoboost.errors import InputError, OutputError, PhotoError
from geoboost.geo import open_photo
from geoboost.simulator import Landscape, Shot, photograph


def command(*words):
    return CliRunner().invoke(main, ["detect", *map(str, words)])


def cut_off(path):
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])


def test_two_shifted_sorties_count_each_crater_once(sample_model, tmp_path):
    ground, random = Landscape(seed=11, craters_per_ha=5), np.random.default_rng(0)
    photograph(ground, Shot((0, 0, 560, 560), 0.7), tmp_path / "seamless.tif")
    corners = [(x, y) for x in (0, 160) for y in (0, 160)] * 2
    shifts_m = random.uniform(-18, 18, (8, 2))
    for index, ((x, y), shift_m) in enumerate(zip(corners, shifts_m - shifts_m.mean(axis=0), strict=True)):
        sortie = Shot(pixel_m=0.7) if index < 4 else Shot(pixel_m=0.8, sun_azimuth_deg=230)
        shot = replace(sortie, bounds=(x, y, x + 400, y + 400), shift_m=tuple(shift_m))
        photograph(ground, shot, tmp_path / f"frame-{index}.tif")
    truth = ground.craters((0, 0, 560, 560))
    one = geoboost.detect(tmp_path / "seamless.tif", sample_model)
    dates = {f"frame-{index}": "1945-03-20" if index < 4 else "1945-04-11" for index in range(8)}
    merged = geoboost.detect(tmp_path / "frame-*.tif", sample_model, dates=dates)
    # One photo misses about one crater in eight, and another sun shows some of those. So its count is no ceiling.
    assert 0.97 * len(one.craters) <= len(merged.craters) <= len(truth)
    assert merged.craters.sjoin_nearest(truth, max_distance=6)["index_right"].is_unique
    assert geoboost.evaluate(merged, truth).precision > 0.95
    assert geoboost.evaluate(merged, truth).f1 > geoboost.evaluate(one, truth).f1 - 0.01
    assert merged.craters["seen_in"].max() == merged.overlap["photos"].max() == 8


def test_the_result_depends_on_neither_the_order_of_photos_nor_the_threads(strip, sample_model):
    paths = sorted(strip.iterdir())[:3]
    one, other = geoboost.detect(paths, sample_model, jobs=1), geoboost.detect(paths[::-1], sample_model, jobs=4)
    assert one.craters.equals(other.craters)


def test_broken_photos_are_named_and_not_observed_and_stop_no_other(photos, sample_model, tmp_path):
    cut_off(photos / "5.tif")
    (photos / "notes.tif").write_text("not a photo")
    result = command(photos, "--model", sample_model, "-o", tmp_path / "craters.gpkg", "--json")
    summary = json.loads(result.stdout)
    assert result.exit_code == 3
    assert [fault["photo"] for fault in summary["broken"]] == ["5.tif", "notes.tif"]
    assert summary["observed_ha"] == pytest.approx(0.78 * 30, rel=0.03)
    coverage = gpd.read_file(tmp_path / "craters.gpkg", layer="coverage")
    assert coverage["status"].tolist() == ["searched"] * 5 + ["broken"] * 2


def test_with_every_photo_broken_there_is_no_result(photos, sample_model, tmp_path):
    cut_off(photos / "0.tif")
    with pytest.raises(PhotoError, match="cut off"):
        geoboost.detect(photos / "0.tif", sample_model, tmp_path / "craters.gpkg")
    assert not (tmp_path / "craters.gpkg").exists()


def test_dates_and_the_last_raid_decide_what_is_observed(strip, sample_model, tmp_path):
    (tmp_path / "dates.csv").write_text("photo,date\n0.tif,1945-03-22\n1.tif,1945-03-23\n")
    photos, options = strip / "[01].tif", {"dates": tmp_path / "dates.csv", "after": "1945-03-22"}
    survey = geoboost.detect(photos, sample_model, **options)
    assert survey.coverage["status"].tolist() == ["too_early", "searched"]
    assert set(survey.craters["first_seen"]) == {"1945-03-22", "1945-03-23"}
    with pytest.raises(InputError, match=r"Add 2\.tif to the table"):
        geoboost.detect(strip / "[012].tif", sample_model, **options)
    with pytest.raises(InputError, match="--dates"):
        geoboost.detect(photos, sample_model, after="1945-03-22")


def test_the_mask_and_the_output_crs_are_honoured(strip, sample_model):
    with rasterio.open(strip / "0.tif") as photo:
        west, south, _, north = photo.bounds
    mask = gpd.GeoDataFrame(geometry=[shapely.box(west, south, west + 150, north)], crs="EPSG:25832")
    survey = geoboost.detect(strip / "0.tif", sample_model, mask=mask, output_crs="EPSG:31467")
    assert survey.crs == "EPSG:31467"
    assert survey.summary()["observed_ha"] == pytest.approx(4.5, rel=0.03)
    assert survey.craters.to_crs(mask.crs).geometry.x.min() > west + 149


def test_craters_written_in_degrees_lie_on_the_same_ground(strip, sample_model, tmp_path):
    survey = geoboost.detect(strip / "0.tif", sample_model, tmp_path / "craters.gpkg", output_crs="EPSG:4326")
    written = gpd.read_file(tmp_path / "craters.gpkg", layer="craters")
    assert written.crs == survey.summary()["crs"] == "EPSG:4326"
    assert written.to_crs(survey.crs).distance(survey.craters).max() < 0.001
    assert survey.summary()["observed_ha"] == pytest.approx(9, rel=0.01)


def test_a_probability_map_cannot_take_the_name_of_the_density(strip, sample_model, tmp_path):
    with pytest.raises(geoboost.GeoboostError, match="another name"):
        geoboost.run(strip / "0.tif", sample_model, tmp_path, probability_map=tmp_path / "density.tif")


def test_each_photo_gets_a_probability_map(strip, sample_model, tmp_path):
    geoboost.detect(strip / "0.tif", sample_model, probability_map=tmp_path / "one.tif")
    geoboost.detect(strip / "[01].tif", sample_model, probability_map=tmp_path / "score.tif")
    assert sorted(path.name for path in tmp_path.iterdir()) == ["one.tif", "score-0.tif", "score-1.tif"]
    with rasterio.open(tmp_path / "one.tif") as one, rasterio.open(tmp_path / "score-0.tif") as same:
        assert np.array_equal(one.read(), same.read(), equal_nan=True)


def test_neither_an_input_nor_an_earlier_result_is_replaced(photos, sample_model, tmp_path):
    with pytest.raises(OutputError, match="is an input"):
        geoboost.detect(photos / "0.tif", sample_model, probability_map=photos / "0.tif", overwrite=True)
    (tmp_path / "craters.gpkg").touch()
    result = command(photos, "--model", sample_model, "-o", tmp_path / "craters.gpkg")
    assert result.exit_code == 2
    assert "--overwrite" in result.stderr


def test_a_mask_that_hides_all_or_nothing_is_named(strip, sample_model, caplog):
    photo = open_photo(strip / "0.tif")
    mask = gpd.GeoDataFrame(geometry=[photo.footprint(photo.crs).buffer(5)], crs=photo.crs)
    with pytest.raises(InputError, match=r"no ground to search on 0\.tif"):
        geoboost.detect(photo.path, sample_model, mask=mask)
    assert len(geoboost.detect(strip / "[05].tif", sample_model, mask=mask).craters)
    assert "no ground to search on 0.tif." in caplog.text
    assert "masks nothing" not in caplog.text
    geoboost.detect(photo.path, sample_model, mask=mask.set_crs(25833, allow_override=True))
    assert "masks nothing" in caplog.text
