import socket
from dataclasses import replace

import pytest
from click.testing import CliRunner
from geoboost.review.pictures import Pictures
from geoboost.review.queue import Queue
from geoboost.review.reviewing import reviewing_app

from geoboost.cli import main
from geoboost.geo import read_craters

GROUND = {"photo": "a.tif", "x": 500_100, "y": 5_400_100, "width_m": 50, "size_px": 64}


def client_for(craterset, folder):
    queue = Queue(craterset, folder)
    return reviewing_app(queue, Pictures(queue.paths, craterset.crs), "result").test_client()


@pytest.fixture
def client(result):
    return client_for(read_craters(result / "craters.gpkg"), result)


@pytest.mark.parametrize(
    "headers", [{"Origin": "http://other.example"}, {"Sec-Fetch-Site": "same-site"}, {"Host": "other.example"}]
)
def test_requests_from_other_sites_are_refused(client, result, headers):
    assert client.get("/ground.jpg", query_string=GROUND).status_code == 200
    assert client.get("/ground.jpg", query_string=GROUND, headers=headers).status_code in (400, 403)
    assert client.put("/craters/0", json={"verdict": "crater"}, headers=headers).status_code in (400, 403)
    assert not (result / "verdicts.gpkg").exists()


def test_only_this_results_photos_are_served(client, spotted_photo):
    assert client.get("/ground.jpg", query_string=GROUND | {"photo": str(spotted_photo)}).status_code == 404
    assert client.get("/static/../server.py").status_code == 404


@pytest.mark.parametrize("fields", [{"x": "nan"}, {"y": None}, {"diameter_m": -3}])
def test_a_crater_without_a_sound_place_or_size_is_not_stored(client, result, fields):
    assert client.post("/craters", json=GROUND | fields).status_code == 400
    assert not (result / "verdicts.gpkg").exists()


def test_a_missing_photo_is_named(client, tmp_path):
    (tmp_path / "a.tif").unlink()
    assert "a.tif" in client.get("/ground.jpg", query_string=GROUND).json["error"]


def test_a_photo_that_covers_a_crater_is_shown_though_it_was_not_detected_there(result):
    craterset = read_craters(result / "craters.gpkg")
    sightings = craterset.sightings.query("photo == 'a.tif' or crater_id > 0")
    (crater,) = client_for(replace(craterset, sightings=sightings), result).get("/craters/0-1").json
    assert [(view["photo"], view["x"], view["probability"]) for view in crater["views"]] == [
        ("a.tif", 500_100, 0.5),
        ("b.tif", 500_120, None),
    ]


def test_a_result_without_craters_has_an_empty_queue(result):
    craterset = read_craters(result / "craters.gpkg")
    empty = replace(craterset, craters=craterset.craters[:0], sightings=craterset.sightings[:0])
    assert client_for(empty, result).get("/queue").json["verdicts"] == []


def test_mistakes_on_the_command_line_get_a_message(result, tmp_path):
    def error(*arguments):
        outcome = CliRunner().invoke(main, [*map(str, arguments), "--no-browser"])
        assert outcome.exit_code == 2
        return outcome.stderr

    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert "Leave out --port" in error("review", result, "--port", taken.getsockname()[1])
    assert "neither craters.gpkg" in error("review", tmp_path)
    assert ".gpkg" in error("label", tmp_path / "a.tif", "-o", tmp_path / "labels.csv")
    for photo in tmp_path.glob("*.tif"):
        photo.unlink()
    assert "no longer where they were" in error("review", result)
