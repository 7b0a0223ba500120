import shutil

import pytest

from tests.findings.survey import detect, fly, review


@pytest.fixture(scope="session")
def reviewed_once(sample_model, tmp_path_factory):
    home = tmp_path_factory.mktemp("reviewed")
    detect(fly(home / "photos"), sample_model, home / "result")
    review(home / "result")
    detect(home / "photos", sample_model, home / "result")
    return home


@pytest.fixture
def home(reviewed_once, tmp_path):
    """A copy of `photos`, and of `result` with its verdicts and its craters."""
    return shutil.copytree(reviewed_once, tmp_path / "home")
