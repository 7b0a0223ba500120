from pathlib import Path

import pytest

from geoboost.handover.assessment import Assessment, Judgement


@pytest.mark.parametrize(
    ("conclusion", "to_review", "is_outdated", "said"),
    [("", 3, False, {"Review", "Write"}), ("Safe", 3, False, {"Review"}), ("Safe", 0, True, {"changed"})],
)
def test_a_draft_names_only_the_steps_that_are_left(conclusion, to_review, is_outdated, said):
    assessment = Assessment({}, [Judgement("district", conclusion, "Dig", "", to_review, is_outdated)], {})
    steps = assessment.next_steps(Path("assessment.toml"))
    assert {word for word in ("Review", "Write", "changed") if word in steps} == said
