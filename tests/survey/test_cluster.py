"""A real scheduler and real worker processes, all on loopback."""

import socket
import subprocess
import sys

import pytest

import geoboost
from geoboost.errors import InputError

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
    import dask

    with socket.socket() as silent, dask.config.set({"distributed.comm.timeouts.connect": "0.2s"}):
        silent.bind(("127.0.0.1", 0))  # ours, and not listening
        with pytest.raises(InputError, match="No Dask scheduler answers"):
            geoboost.run(strip, sample_model, tmp_path, scheduler=f"tcp://127.0.0.1:{silent.getsockname()[1]}")
