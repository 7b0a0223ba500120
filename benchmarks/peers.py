"""Running the peer detectors where they lie, in the Python that has their packages."""

import argparse
import json
import os
import subprocess
import sys
from pathlib import Path

PEERS = ("resnet", "unet", "classic")


def add_arguments(parser: argparse.ArgumentParser, default=PEERS) -> None:
    parser.add_argument("shared", type=Path, nargs="?", help="the folder with data/, peers/ and score.py")
    parser.add_argument("--peer-python", default=sys.executable, help="a Python with the peers' packages")
    parser.add_argument("--peers", nargs="*", choices=PEERS, default=default)


def run_peer(arguments, peer: str, labels: Path, searches: list[tuple[Path, Path]], threads: int = 1):
    """Train, then search each folder into its file. Returns the training's seconds and each search's Mpx/s."""
    script = arguments.shared / "peers" / f"{peer}.py"
    limits = {name: str(threads) for name in ("OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS")}
    command = [
        arguments.peer_python,
        "-B",
        "-W",
        "ignore",
        script,
        labels,
        *(path for pair in searches for path in pair),
    ]
    printed = subprocess.run(command, env=os.environ | limits, stdout=subprocess.PIPE, text=True, check=True).stdout
    training, *found = map(json.loads, printed.splitlines())
    return training["train_s"], [line["megapixels_per_s"] for line in found]
