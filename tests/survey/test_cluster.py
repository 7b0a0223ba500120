"""A real scheduler and real worker processes, all on loopback."""

import socket
import subprocess
import sys
import time

import pytest

import geoboost
from geoboost.errors import InputError
from geoboost.survey.search import search
from tests.shortcuts import brief_report

dask = pytest.importorskip("dask")
distributed = pytest.importorskip("distributed")


@pytest.fixture
def cluster(tmp_path):
    """The scheduler's address and two worker processes."""
    options = {"n_workers": 0, "host": "127.0.0.1", "dashboard_address": None, "processes": True}
    # Even without a dashboard, a scheduler opens a port for its health checks.
    with distributed.LocalCluster(**options, scheduler_kwargs={"dashboard_address": "127.0.0.1:0"}) as scheduler:
        command = [sys.executable, "-m", "dask", "worker", scheduler.scheduler_address, "--host", "127.0.0.1"]
        command += ["--nthreads", "1", "--no-nanny", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
        workers = [subprocess.Popen([*command, "--local-directory", tmp_path]) for _ in range(2)]
        try:
            scheduler.wait_for_workers(2, timeout=120)
            yield scheduler.scheduler_address, workers
        finally:
            for worker in workers:
                worker.kill()
                worker.wait()


def threaded_cluster(**options):
    """With one worker inside this process, so that it sees what a test has patched."""
    options |= {"dashboard_address": None, "scheduler_kwargs": {"dashboard_address": "127.0.0.1:0"}}
    return distributed.LocalCluster(n_workers=1, processes=False, protocol="tcp://", host="127.0.0.1", **options)


@brief_report()
def test_a_survey_outlives_a_killed_worker(cluster, strip, sample_model, tmp_path, assert_undisturbed):
    address, workers = cluster

    def kill_a_worker(stage, done, total):
        if (stage, done) == ("Detecting", 1):
            workers[0].kill()

    result = geoboost.run(strip, sample_model, tmp_path / "result", scheduler=address, progress=kill_a_worker)
    assert workers[0].poll() is not None
    assert result.summary()["detected"] == 6
    assert_undisturbed(tmp_path / "result")


def test_a_scheduler_that_is_not_there_is_a_clear_error(strip, sample_model, tmp_path):
    with socket.socket() as silent, dask.config.set({"distributed.comm.timeouts.connect": "0.2s"}):
        silent.bind(("127.0.0.1", 0))  # ours, and not listening
        with pytest.raises(InputError, match="No Dask scheduler answers"):
            geoboost.run(strip, sample_model, tmp_path, scheduler=f"tcp://127.0.0.1:{silent.getsockname()[1]}")


def test_a_fault_on_a_worker_is_not_blamed_on_the_scheduler(strip, sample_model, tmp_path, monkeypatch):
    def full_disk(task, model):
        raise OSError("No space left on device")

    monkeypatch.setattr("geoboost.survey.cluster.search", full_disk)
    with threaded_cluster() as local, pytest.raises(InputError, match=r"worker failed .* No space"):
        geoboost.run(strip / "0.tif", sample_model, tmp_path, scheduler=local.scheduler_address)


@brief_report()
def test_only_the_photo_that_ends_its_workers_is_broken(strip, sample_model, tmp_path, monkeypatch):
    started = set()

    def fatal_for_one(task, model):
        """The worker dies when it has both photos in hand, or the fatal one alone."""
        started.add(task.photo.name)
        worker = distributed.get_worker()
        if task.photo.name == "0.tif":
            wait_until(lambda: len(started) == 2)
            local.sync(local.scheduler.remove_worker, worker.address, stimulus_id="test")
            local.scale(len(local.worker_spec) + 1)
        wait_until(lambda: local.scheduler_info["workers"] and len(local.worker_spec) > 1)
        return search(task, model)

    monkeypatch.setattr("geoboost.survey.cluster.search", fatal_for_one)
    with (
        dask.config.set({"distributed.scheduler.allowed-failures": 0}),
        threaded_cluster(threads_per_worker=2) as local,
    ):
        survey = geoboost.run(strip / "[05].tif", sample_model, tmp_path, scheduler=local.scheduler_address).survey
    assert [fault["photo"] for fault in survey.broken] == ["0.tif"]


def test_a_cluster_without_workers_is_announced_and_given_up(strip, sample_model, tmp_path, monkeypatch, caplog):
    def last_worker_dies(task, model):
        time.sleep(0.2)
        local.sync(local.scheduler.remove_worker, distributed.get_worker().address, stimulus_id="test")

    monkeypatch.setattr("geoboost.survey.cluster.search", last_worker_dies)
    monkeypatch.setattr("geoboost.survey.cluster._LOOK_EVERY_S", 0.02)
    monkeypatch.setattr("geoboost.survey.cluster._PATIENCE_S", 0.1)
    with threaded_cluster() as local, pytest.raises(InputError, match=r"No worker is left.*resume"):
        geoboost.run(strip / "0.tif", sample_model, tmp_path, scheduler=local.scheduler_address)
    assert "has no worker" in caplog.text


def wait_until(condition):
    deadline = time.monotonic() + 60
    while not condition() and time.monotonic() < deadline:
        time.sleep(0.02)
