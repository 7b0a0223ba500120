import gc
import os
import signal
from pathlib import Path

import pytest
from filelock import FileLock

import geoboost

# Started in the background, a shell's children ignore Ctrl-C, and so would the servers that tests stop with it.
signal.signal(signal.SIGINT, signal.default_int_handler)

LONGEST_FILES = (
    "grass/test_job.py",
    "survey/test_demo.py",
    "grass/test_toolset.py",
    "training/test_unlabelled.py",
    "training/test_trainer.py",
    "registration/test_place.py",
    "workbench/test_reviewing.py",
    "workbench/test_labelling.py",
)


def pytest_collection_modifyitems(items):
    """The longest files go first, so that the test processes end together."""
    places = {Path(__file__).parent / name: place for place, name in enumerate(LONGEST_FILES)}
    items.sort(key=lambda item: places.get(item.path, len(places)))


def pytest_collection_finish():
    """The libraries and the tests are loaded now, and need not be searched for garbage again and again."""
    gc.freeze()


@pytest.fixture(scope="session")
def sample_tiles():
    return Path(__file__).parent.parent / "sample_tiles"


@pytest.fixture(scope="session")
def sample_model(sample_tiles, tmp_path_factory):
    """Trained on `sample_tiles/train`, once for all test processes."""
    home = tmp_path_factory.getbasetemp()
    path = (home.parent if "PYTEST_XDIST_WORKER" in os.environ else home) / "sample" / "craters.model"
    path.parent.mkdir(exist_ok=True)
    with FileLock(path.with_suffix(".lock")):
        if not path.exists():
            geoboost.train(sample_tiles / "train", sample_tiles / "train" / "labels.gpkg", path)
    return path
