"""The one pass over a photo's file: every pixel is decoded once and reduced to the view's grid."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from rasterio.io import DatasetReader

from geoboost.geo.bands import Bands
from geoboost.geo.grid import Block, Grid, block_sums
from geoboost.geo.plane import Plane
from geoboost.geo.rasters import open_raster
from geoboost.threads import ordered_map, thread_count


@dataclass(frozen=True)
class Decoded:
    """The view's pixels in the file's units, and a summary of each cell."""

    plane: Plane
    sums: np.ndarray
    samples: np.ndarray
    """One pixel of each cell."""
    missing_share: np.ndarray
    doubtful_share: np.ndarray


def decode(path: Path, grid: Grid, jobs: int | None) -> Decoded:
    decoded = Decoded(Plane(grid.padded_shape), *(np.zeros(grid.cells_shape, np.float32) for _ in range(4)))

    def decode_run(blocks: list[Block]) -> None:
        with open_raster(path) as own_handle:
            for block in blocks:
                _decode_block(own_handle, bands, grid, block, decoded)

    with open_raster(path) as dataset:
        bands, blocks = Bands.of(dataset), grid.blocks(dataset.block_shapes[0])
        only_from_the_start = dataset.driver in ("JPEG", "PNG")
        threads = 1 if only_from_the_start else min(thread_count(jobs), len(blocks))
        if threads == 1:
            for block in blocks:
                _decode_block(dataset, bands, grid, block, decoded)
        else:
            list(ordered_map(decode_run, [blocks[first::threads] for first in range(threads)], threads))
    return decoded


def _decode_block(dataset: DatasetReader, bands: Bands, grid: Grid, block: Block, decoded: Decoded) -> None:
    pixels, cells, side = bands.read(dataset, window=grid.window(block)), grid.cells_of(block), grid.cell_px
    values = grid.reduce(pixels.brightness, block)
    if pixels.missing is not None:
        missing = _share(pixels.missing, grid, block)
        decoded.missing_share[cells] = block_sums(missing, side) / side**2
        # What a partly filled cell lacks is made up with the mean of what it has.
        means = block_sums(values, side) / np.maximum(block_sums(1 - missing, side), 1e-6)
        values = values + missing * means.repeat(side, axis=0).repeat(side, axis=1)
    if pixels.doubtful is not None:
        decoded.doubtful_share[cells] = block_sums(_share(pixels.doubtful, grid, block), side) / side**2
    decoded.plane.pixels()[block] = values
    decoded.sums[cells] = block_sums(values, side)
    decoded.samples[cells] = values[side // 2 :: side, side // 2 :: side]


def _share(flags: np.ndarray, grid: Grid, block: Block) -> np.ndarray:
    """The share of each view pixel that is flagged."""
    unit = slice(0, grid.unit_px)
    whole = grid.reduce(np.ones((1, 1), bool), (unit, unit))[0, 0]
    return grid.reduce(flags, block) / np.float32(whole)
