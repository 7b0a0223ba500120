"""Time and peak memory, for every benchmark. Memory is read as Linux reports it."""

import json
import multiprocessing
import os
import signal
import subprocess
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from tempfile import TemporaryFile
from typing import NamedTuple

GEOBOOST = (sys.executable, "-m", "geoboost")


class Usage(NamedTuple):
    seconds: float
    cpu_seconds: float
    peak_mb: float
    output: str


def seconds(work, *arguments, **options) -> float:
    start = time.perf_counter()
    work(*arguments, **options)
    return time.perf_counter() - start


def best_seconds(repeats: int, work, *arguments) -> float:
    return min(seconds(work, *arguments) for _ in range(repeats))


def own_peak_mb() -> float:
    return int(Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0]) / 1024


def in_fresh_process(work, *arguments):
    """The result of `work`, from a process whose `own_peak_mb` owes nothing to this one."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(work, *arguments).result()


def run(command, until: str = "", **options) -> Usage:
    """What a command takes to succeed, or to say `until` on standard error. `options` are those of `subprocess`."""
    # A child's peak memory counts from its parent's, so the parent is this file on its own.
    launcher = [sys.executable, "-I", __file__, until, *map(str, command)]
    return Usage(*json.loads(subprocess.run(launcher, stdout=subprocess.PIPE, check=True, **options).stdout))


def _launch(until: str, *command: str) -> Usage:
    with TemporaryFile("w+") as output:
        start = time.perf_counter()
        said = ""
        stopped = False
        streams = {"stdin": subprocess.DEVNULL, "stdout": output, "stderr": subprocess.PIPE}
        process = subprocess.Popen(command, text=True, process_group=0, **streams)
        for line in process.stderr:
            said += line
            if stopped := bool(until) and until in line:
                break
        elapsed_s = time.perf_counter() - start
        if stopped:
            os.killpg(process.pid, signal.SIGTERM)  # a GRASS tool passes it on to its server
        _, status, usage = os.wait4(process.pid, 0)
        if status and not stopped:
            raise SystemExit(f"{' '.join(command)} failed:\n{said}")
        output.seek(0)
        return Usage(elapsed_s, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024, output.read())


if __name__ == "__main__":
    print(json.dumps(_launch(*sys.argv[1:])))
