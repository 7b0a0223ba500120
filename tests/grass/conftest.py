import os

import pytest

from tests.grass.in_process import command_in_process
from tests.grass.project import GRASS, Mapset, install_toolset


@pytest.fixture(scope="session")
def real_toolset(tmp_path_factory):
    """The environment in which each tool starts the real command."""
    if GRASS is None:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("GRASS is not on PATH")
    return install_toolset(tmp_path_factory.mktemp("toolset"))


@pytest.fixture(scope="session")
def toolset(real_toolset, tmp_path_factory):
    with command_in_process(tmp_path_factory.mktemp("command") / "geoboost", real_toolset["GEOBOOST"]) as command:
        yield real_toolset | {"GEOBOOST": str(command)}


@pytest.fixture(scope="session")
def permanent(toolset, tmp_path_factory, sample_tiles):
    """A project in the sample tiles' CRS, which holds test_1 and test_2."""
    mapset = Mapset.create(tmp_path_factory.mktemp("grass") / "utm", "EPSG:25832", toolset)
    for number in (1, 2):
        mapset.run(f"r.in.gdal input='{sample_tiles}/test/test-{number}.tif' output=test_{number}")
    return mapset


@pytest.fixture
def mapset(permanent, tmp_path, sample_tiles, sample_model):
    """An empty mapset with its region on test_1, and a folder with `sample_tiles` and `sample.model`."""
    (tmp_path / "sample_tiles").symlink_to(sample_tiles)
    (tmp_path / "sample.model").symlink_to(sample_model)
    mapset = permanent.sibling(tmp_path.name, tmp_path)
    mapset.run("g.region raster=test_1")
    return mapset
