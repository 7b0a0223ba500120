import socket
from dataclasses import replace
from functools import partial

import cv2
import numpy as np
import pytest
from click.testing import CliRunner

from geoboost.cli import main
from geoboost.errors import InputError
from geoboost.geo import read_craters, reproject, write_craters
from geoboost.workbench.app import Workbench, workbench_app
from geoboost.workflow.review import labelling_job, reviewing_job
from tests.workbench.ground import CRS, SPOT

GROUND = {"photo": "a.tif", "x": 500_100, "y": 5_400_100, "width_m": 50, "height_m": 50, "size_px": 64}
ON_PHOTO = {"photo": "a.tif", "opening": 0}
CRATER = {"kind": "crater", "x": 500_130, "y": 5_400_130}


def client_for(result):
    return workbench_app(Workbench(partial(reviewing_job, result / "craters.gpkg"))).test_client()


@pytest.fixture
def client(result):
    return client_for(result)


@pytest.mark.parametrize(
    "headers", [{"Origin": "http://other.example"}, {"Sec-Fetch-Site": "same-site"}, {"Host": "other.example"}]
)
def test_requests_from_other_sites_are_refused(client, result, headers):
    assert client.get("/ground.jpg", query_string=GROUND).status_code == 200
    assert client.get("/ground.jpg", query_string=GROUND, headers=headers).status_code in (400, 403)
    assert client.post("/marks", query_string=ON_PHOTO, json=[CRATER], headers=headers).status_code in (400, 403)
    assert not (result / "verdicts.gpkg").exists()
    assert client.post("/marks", query_string=ON_PHOTO, json=[CRATER]).json["marks"]


def test_only_this_results_photos_are_served(client, tmp_path):
    answer = client.get("/ground.jpg", query_string=GROUND | {"photo": str(tmp_path / "a.tif")})
    assert "no such photo" in answer.json["error"]
    assert client.get("/static/../server.py").status_code == 404


@pytest.mark.parametrize(
    "fields", [{"x": "nan"}, {"y": None}, {"diameter_m": -3}, {"kind": "area"}, {"kind": "cover"}, {"ring": [[1, 2]]}]
)
def test_a_mark_without_a_sound_place_size_or_kind_is_not_stored(client, result, fields):
    answer = client.post("/marks", query_string=ON_PHOTO, json=[CRATER | fields]).json
    assert answer.get("error") or answer["notice"].startswith("Not marked")
    assert not (result / "verdicts.gpkg").exists()


def test_a_page_from_before_the_marks_were_read_again_changes_nothing(client, result):
    client.post("/marks", query_string=ON_PHOTO, json=[CRATER])
    client_for(result).patch("/marks/0", query_string=ON_PHOTO, json={"verdict": "crater"})
    assert client.get("/job").json["opening"] == 1
    assert "Reload" in client.delete("/marks/40", query_string=ON_PHOTO).json["error"]


def test_a_photo_that_covers_a_crater_is_shown_though_it_was_not_detected_there(result):
    found = read_craters(result / "craters.gpkg")
    sightings = found.sightings.query("photo == 'a.tif' or crater_id > 0")
    write_craters(replace(found, sightings=sightings), result / "craters.gpkg")
    client = client_for(result)
    (crater,) = client.get("/craters", query_string={"id": client.get("/job").json["queue"][0]}).json
    assert [(view["photo"], view["x"], view["probability"]) for view in crater["views"]] == [
        ("a.tif", 500_100, 0.5),
        ("b.tif", 500_100, None),
    ]
    for photo in ("a.tif", "b.tif"):
        jpeg = client.get("/ground.jpg", query_string=GROUND | {"photo": photo}).data
        assert cv2.imdecode(np.frombuffer(jpeg, np.uint8), cv2.IMREAD_GRAYSCALE)[30:34, 30:34].min() > 200


@pytest.mark.parametrize("form", ["{x} {y}", "{y}, {x}", "{x},{y}", "{x},0; {y},0", "{lat}, {lon}", "{lon}°E {lat}°N"])
def test_coordinates_are_taken_as_people_type_them(client, form):
    lon, lat = reproject(*SPOT, CRS, 4326)
    text = form.format(x=SPOT[0], y=SPOT[1], lon=lon, lat=lat)
    assert tuple(client.get("/place", query_string={"text": text}).json.values()) == pytest.approx(SPOT, abs=0.01)


@pytest.mark.parametrize("text", ["", "500180", "3500180 5400420", "1 2 3"])
def test_coordinates_that_lie_nowhere_near_are_refused(client, text):
    assert "Type" in client.get("/place", query_string={"text": text}).json["error"]


def test_an_index_sheet_does_not_stop_labelling(photo, tmp_path, caplog):
    cv2.imwrite(str(tmp_path / "index.png"), np.zeros((300, 300), np.uint8))
    job = labelling_job([tmp_path / "index.png", photo], tmp_path / "labels.gpkg").describe()
    assert [[own["name"] for own in job[group]] for group in ("photos", "unplaced")] == [["a.tif"], ["index.png"]]
    assert "index.png" in caplog.text


def test_detections_are_not_taken_for_earlier_labels(result):
    with pytest.raises(InputError, match="stays as it is"):
        labelling_job([result.parent / "a.tif"], result / "craters.gpkg")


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


def test_a_result_that_has_lost_its_ids_is_refused(result):
    found = read_craters(result / "craters.gpkg")
    write_craters(replace(found, craters=found.craters.drop(columns="crater_id")), result / "craters.gpkg")
    with pytest.raises(InputError, match="lost its column crater_id"):
        reviewing_job(result / "craters.gpkg")
