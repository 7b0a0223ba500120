import pytest
import rasterio

from tests.geo.scenes import write


@pytest.fixture(scope="session")
def tile(sample_tiles):
    return sample_tiles / "test/test-1.tif"


@pytest.fixture
def altered(tile, tmp_path):
    """Writes the sample tile with other pixels, which a function makes from its own."""

    def write_altered(change):
        with rasterio.open(tile) as file:
            grey = change(file.read(1).astype(float)).round().clip(0, 255).astype("uint8")
            return write(tmp_path / "altered.tif", grey, file.transform)

    return write_altered
