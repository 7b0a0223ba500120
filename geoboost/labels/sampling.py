"""Which photos of a survey are learnt from when they have no labels. The cost must not grow with the survey."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from datetime import date

import numpy as np

from geoboost.geo import Photo

_PHOTOS = 16  # each is decoded whole, so this bounds the time
_MOST_SORTIES = 100  # each needs a photo, since its film and light are its own


def sample_photos(photos: Sequence[Photo], days: Mapping[str, date | None]) -> list[Photo]:
    """Some of every sortie, spread evenly through it. `days` holds the dates that are known, by the photo's name."""
    by_sortie = defaultdict(list)
    for photo in photos:
        by_sortie[_sortie(photo, days.get(photo.name))].append(photo)
    sorties = _spread(list(by_sortie.values()), _MOST_SORTIES)
    each = max(n for n in range(1, _PHOTOS + 1) if n == 1 or sum(min(len(own), n) for own in sorties) <= _PHOTOS)
    chosen = {photo.name for own in sorties for photo in _spread(own, each)}
    return [photo for photo in photos if photo.name in chosen]


def _sortie(photo: Photo, day: date | None) -> tuple:
    """Without a date, what tells sorties apart is the folder, the file's name up to its frame number, and the scale."""
    if day is not None:
        return (day,)
    series = photo.path.stem.rstrip("0123456789")
    return photo.path.absolute().parent, series, round(4 * np.log2(photo.pixel_m))


def _spread(items: list, most: int) -> list:
    count = min(most, len(items))
    return [items[int((index + 0.5) * len(items) / count)] for index in range(count)]
