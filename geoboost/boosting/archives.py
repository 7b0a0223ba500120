"""Zip archives of forests, in which equal content has equal bytes on every day and system."""

import io
import zipfile
from collections.abc import Mapping

import numpy as np

from geoboost.boosting.forest import Forest

_UNIX = 3


def as_members(forests: Mapping[str, Forest]) -> dict[str, np.ndarray]:
    return {f"{name}/{part}.npy": array for name, own in forests.items() for part, array in own.to_arrays().items()}


def packed(members: Mapping[str, str | np.ndarray]) -> bytes:
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w") as archive:
        for name, value in members.items():
            entry = zipfile.ZipInfo(name)  # with a fixed date
            entry.create_system = _UNIX
            with archive.open(entry, "w") as member:
                if isinstance(value, str):
                    member.write(value.encode())
                else:
                    np.save(member, value, allow_pickle=False)
    return content.getvalue()
