from datetime import date
from pathlib import Path
from types import SimpleNamespace

import pytest

from geoboost.labels.sampling import sample_photos


def frames(pattern, count, pixel_m=0.2):
    paths = [Path(pattern.format(number)) for number in range(count)]
    return [SimpleNamespace(path=path, name=str(path), pixel_m=pixel_m) for path in paths]


@pytest.mark.parametrize("count", [1, 16, 17, 5000])
def test_the_sample_does_not_grow_with_the_survey(count):
    assert len(sample_photos(frames("a/{}.tif", count), {})) == min(count, 16)


@pytest.mark.parametrize("small", [frames("b/{}.tif", 2), frames("a/106G-{}.tif", 1), frames("a/9000{}.tif", 1, 0.5)])
def test_a_small_sortie_is_not_drowned_by_a_large_one(small):
    chosen = sample_photos(frames("a/{}.tif", 900) + small, {})
    assert all(photo in chosen for photo in small)


def test_dates_tell_sorties_apart_where_names_do_not():
    photos = frames("a/{}.tif", 900)
    days = {photo.name: date(1945, 3, 1 + min(number, 24)) for number, photo in enumerate(photos)}
    assert len({days[photo.name] for photo in sample_photos(photos, days)}) == 25
