from pathlib import Path

import pytest

from geoboost.registration.placed_files import vrt_paths


@pytest.mark.parametrize(
    ("names", "files"),
    [
        (["3001.tif", "april/4002.jpg"], ["3001.vrt", "april-4002.vrt"]),
        (["a.tif", "A.png", "b.tif"], ["a.tif.vrt", "A.png.vrt", "b.vrt"]),
        (["x/y.tif", "x-y.tif"], ["x--y.tif.vrt", "x-y.tif.vrt"]),
    ],
)
def test_each_scan_gets_a_file_of_its_own_also_where_case_is_ignored(names, files):
    assert vrt_paths(Path("placed"), names) == [Path("placed", file) for file in files]
