"""A rectangle of pixels that comes from one file, from a part of one, or from several tiles of one grid."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from affine import Affine
from rasterio import windows
from rasterio.windows import Window

from geoboost.geo.photos.bands import Bands, Pixels
from geoboost.geo.photos.opening import open_raster

type Reader = Callable[[Window], Pixels]


@dataclass(frozen=True)
class Tile:
    path: Path
    window: Window
    """Where the whole file lies."""


@dataclass(frozen=True)
class Cutout:
    """All windows are in the pixels of the first tile, which also wins where tiles overlap."""

    window: Window
    tiles: tuple[Tile, ...]
    origin: tuple[int, int] | None = None
    """The column and row of the whole mosaic's corner, if the tiles are part of one."""

    @classmethod
    def whole(cls, path: Path, shape: tuple[int, int]) -> Cutout:
        window = Window(0, 0, shape[1], shape[0])
        return cls(window, (Tile(path, window),))

    @classmethod
    def within(cls, wanted: Window, tiles: Sequence[Tile]) -> Cutout:
        """As much of `wanted` as the tiles reach."""
        near = tuple(tile for tile in tiles if windows.intersect(tile.window, wanted))
        return cls(windows.union(*(tile.window.intersection(wanted) for tile in near)), near)

    @property
    def path(self) -> Path:
        return self.tiles[0].path

    @property
    def shape(self) -> tuple[int, int]:
        return int(self.window.height), int(self.window.width)

    @property
    def to_file(self) -> Affine:
        return Affine.translation(self.window.col_off, self.window.row_off)

    def on_mosaic_grid(self, factor: int) -> tuple[Cutout, tuple[int, int]]:
        """Trimmed to start on the mosaic's pixels when reduced by `factor`; and the row and column of that start."""
        if self.origin is None:
            return self, (0, 0)
        left, top, width, height = self.window.flatten()
        right, down = ((first - start) % factor for first, start in zip(self.origin, (left, top), strict=True))
        window = Window(left + right, top + down, width - right, height - down)
        row = (top + down - self.origin[1]) // factor
        col = (left + right - self.origin[0]) // factor
        return replace(self, window=window), (row, col)

    @contextmanager
    def reader(self) -> Iterator[Reader]:
        """Reads windows that are counted from the cutout's own corner. Each thread needs a reader of its own."""
        with ExitStack() as files:
            datasets = [files.enter_context(open_raster(tile.path)) for tile in self.tiles]
            bands = [Bands.of(dataset) for dataset in datasets]

            def read(window: Window) -> Pixels:
                wanted = _shifted(window, self.window, 1)
                parts: list[tuple[Window, Pixels]] = []
                for tile, dataset, its_bands in zip(self.tiles, datasets, bands, strict=True):
                    if windows.intersect(tile.window, wanted):
                        shared = tile.window.intersection(wanted)
                        pixels = its_bands.read(dataset, window=_shifted(shared, tile.window, -1))
                        if shared == wanted and not parts:
                            return pixels
                        parts.append((_shifted(shared, wanted, -1), pixels))
                return _joined(parts, (int(window.height), int(window.width)))

            yield read


def _shifted(window: Window, by: Window, sign: int) -> Window:
    return Window(window.col_off + sign * by.col_off, window.row_off + sign * by.row_off, window.width, window.height)


def _joined(parts: list[tuple[Window, Pixels]], shape: tuple[int, int]) -> Pixels:
    brightness = np.zeros(shape, parts[0][1].brightness.dtype if parts else np.uint8)
    missing = np.ones(shape, bool)
    doubtful = np.zeros(shape, bool)
    for window, pixels in reversed(parts):
        place = window.toslices()
        brightness[place] = pixels.brightness
        missing[place] = False if pixels.missing is None else pixels.missing
        doubtful[place] = False if pixels.doubtful is None else pixels.doubtful
    return Pixels(brightness, missing if missing.any() else None, doubtful if doubtful.any() else None)
