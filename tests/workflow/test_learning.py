"""Which model a run uses. The starter stands in for what would be learnt."""

from pathlib import Path
from types import SimpleNamespace

import pytest

from geoboost.errors import InputError
from geoboost.progress import silent
from geoboost.survey.folder import ResultFolder
from geoboost.training.starter import load_starter
from geoboost.workflow import learning

UNMEASURED_CUT = 0.9999


@pytest.fixture
def learnt(monkeypatch):
    """Grows by one entry for each model that is learnt."""
    calls = []
    monkeypatch.setattr(learning, "learn_model", lambda *arguments: calls.append(arguments) or load_starter())
    return calls


def choose(folder, photos, given=None, anew=False, cut=0.5):
    plan = SimpleNamespace(entries=[SimpleNamespace(name=name, path=Path(folder, name)) for name in photos])
    job = SimpleNamespace(plan=plan, cut=lambda model: cut)
    return learning.model_for_run(given, ResultFolder(folder, ()), job, anew, 1, silent)


@pytest.mark.parametrize(
    ("photos", "anew", "models"), [("ab", False, 1), ("bc", False, 1), ("cd", False, 2), ("ab", True, 2)]
)
def test_a_model_is_kept_for_any_of_its_photos_until_a_new_one_is_asked_for(photos, anew, models, learnt, tmp_path):
    choose(tmp_path, "ab")
    choose(tmp_path, photos, anew=anew)
    assert len(learnt) == models


def test_a_new_model_that_gives_no_map_is_refused_and_not_kept(learnt, tmp_path):
    with pytest.raises(InputError, match="lower --min-probability"):
        choose(tmp_path, "ab", cut=UNMEASURED_CUT)
    assert len(learnt) == 1
    assert not any(tmp_path.iterdir())


@pytest.mark.parametrize("is_given", [True, False])
def test_a_given_or_a_kept_model_that_gives_no_map_is_refused(is_given, learnt, tmp_path):
    choose(tmp_path, "ab")
    with pytest.raises(InputError, match="lower --min-probability"):
        choose(tmp_path, "ab", load_starter() if is_given else None, cut=UNMEASURED_CUT)
    assert len(learnt) == 1
