import numpy as np
import pytest

from geoboost.labels.photo_labels import PhotoLabels, Role
from geoboost.labels.table import with_verdicts_ruling


def labels(*rows):
    """Each row is x, the role, the number in the table, and whether it is a verdict."""
    x, role, number, reviewed = map(np.array, zip(*rows, strict=True))
    return PhotoLabels(np.column_stack([x, 0 * x, 8 + 0 * x]), role, number, reviewed, reviewed, ~reviewed)


@pytest.mark.parametrize(
    ("verdict", "role", "protected"), [(Role.CRATER, Role.CRATER, True), (Role.REJECTED, Role.NEUTRAL, False)]
)
def test_a_verdict_on_a_label_holds_for_its_copies_on_other_photos(verdict, role, protected):
    catalogue = (10.0, Role.CRATER, 0, False), (90.0, Role.CRATER, 1, False)
    _, other = with_verdicts_ruling([labels(*catalogue, (11.0, verdict, 2, True)), labels(*catalogue)])
    assert other.role.tolist() == [role, Role.CRATER]
    assert other.protected.tolist() == [protected, False]
