"""The one pass over a photo's file: every pixel is decoded once and reduced to the view's grid."""

import tempfile
import weakref
from dataclasses import dataclass

import numpy as np

from geoboost.errors import OutputError
from geoboost.geo.photos.bands import Pixels
from geoboost.geo.photos.cutout import Cutout
from geoboost.geo.photos.opening import open_raster, vrt_sources
from geoboost.geo.photos.view_grid import Block, ViewGrid, block_sums
from geoboost.threads import ordered_map, thread_count

MEMORY_BYTES = 200 * 2**20  # for each open photo; a full scan at 1 m a pixel takes a tenth of it


class PixelStore:
    """A float32 picture that lives in memory while it is small, and in a nameless temporary file beyond that."""

    def __init__(self, shape: tuple[int, int]) -> None:
        self._shape = shape
        self._array = np.empty(shape, np.float32) if 4 * shape[0] * shape[1] <= MEMORY_BYTES else None
        if self._array is None:
            self._reserve_file()

    def pixels(self) -> np.ndarray:
        """The whole picture. Keep it only briefly: what was touched of a file counts as memory until it is dropped."""
        if self._array is not None:
            return self._array
        return np.asarray(np.memmap(self._file, np.float32, "r+", shape=self._shape))

    def _reserve_file(self) -> None:
        try:
            self._file = tempfile.TemporaryFile(buffering=0)  # noqa: SIM115
            weakref.finalize(self, self._file.close)
            # Really written, because a full disk under a mapped file kills the process instead of raising.
            row = bytes(4 * self._shape[1])
            self._file.writelines(row for _ in range(self._shape[0] + 1))
        except OSError as error:
            raise OutputError(
                f"This photo needs {4 * self._shape[0] * self._shape[1] / 1e9:.1f} GB in {tempfile.gettempdir()} "
                f"({error.strerror}). Free some space, or set TMPDIR to a larger disk."
            ) from error


@dataclass(frozen=True)
class Decoded:
    """The view's pixels in the file's units, and a summary of each cell."""

    store: PixelStore
    sums: np.ndarray
    samples: np.ndarray
    """One pixel of each cell."""
    missing_share: np.ndarray
    doubtful_share: np.ndarray


def decode(cutout: Cutout, grid: ViewGrid, jobs: int | None) -> Decoded:
    decoded = Decoded(PixelStore(grid.padded_shape), *(np.zeros(grid.cells_shape, np.float32) for _ in range(4)))

    def decode_run(blocks: list[Block]) -> None:
        with cutout.reader() as read:
            for block in blocks:
                _decode_block(read(grid.window(block)), grid, block, decoded)

    with open_raster(cutout.path) as dataset:
        blocks = grid.blocks(dataset.block_shapes[0])
        files = vrt_sources(cutout.path) if dataset.driver == "VRT" else {cutout.path}
    only_from_the_start = any(file.suffix.lower() in (".jpg", ".jpeg", ".png") for file in files)
    threads = 1 if only_from_the_start else min(thread_count(jobs), len(blocks))
    list(ordered_map(decode_run, [blocks[first::threads] for first in range(threads)], threads))
    return decoded


def _decode_block(pixels: Pixels, grid: ViewGrid, block: Block, decoded: Decoded) -> None:
    cells = grid.cells_of(block)
    side = grid.cell_px
    values = grid.reduce(pixels.brightness, block)
    if pixels.missing is not None:
        missing = _share(pixels.missing, grid, block)
        decoded.missing_share[cells] = block_sums(missing, side) / side**2
        # What a partly filled cell lacks is made up with the mean of what it has.
        means = block_sums(values, side) / np.maximum(block_sums(1 - missing, side), 1e-6)
        values = values + missing * means.repeat(side, axis=0).repeat(side, axis=1)
    if pixels.doubtful is not None:
        decoded.doubtful_share[cells] = block_sums(_share(pixels.doubtful, grid, block), side) / side**2
    decoded.store.pixels()[block] = values
    decoded.sums[cells] = block_sums(values, side)
    decoded.samples[cells] = values[side // 2 :: side, side // 2 :: side]


def _share(flags: np.ndarray, grid: ViewGrid, block: Block) -> np.ndarray:
    """The share of each view pixel that is flagged."""
    unit = slice(0, grid.unit_px)
    whole = grid.reduce(np.ones((1, 1), bool), (unit, unit))[0, 0]
    return grid.reduce(flags, block) / np.float32(whole)
