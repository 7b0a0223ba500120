"""From a file's bands, whatever their kind, to one brightness."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from rasterio.enums import ColorInterp, MaskFlags
from rasterio.io import DatasetReader

from geoboost.geo.photos.checksums import check_tiles

_COLOURS = (ColorInterp.red, ColorInterp.green, ColorInterp.blue)


class Pixels(NamedTuple):
    brightness: np.ndarray
    """In the file's own units. Whole numbers stay whole, so that every bit depth gives the very same view."""
    missing: np.ndarray | None
    """Pixels without a value."""
    doubtful: np.ndarray | None
    """Pixels that equal a nodata value which ground can also take, as a black shadow does."""


@dataclass(frozen=True)
class Bands:
    """How to read one file."""

    indexes: tuple[int, ...]
    alpha: int | None
    has_mask: bool
    nodata: float | None
    palette: np.ndarray | None
    reversed_from: int | None
    """The value that means black, in a file where zero is white."""

    @classmethod
    def of(cls, dataset: DatasetReader) -> Bands:
        kinds = dataset.colorinterp
        alpha = kinds.index(ColorInterp.alpha) + 1 if ColorInterp.alpha in kinds[1:] else None
        if all(colour in kinds for colour in _COLOURS):
            indexes = tuple(kinds.index(colour) + 1 for colour in _COLOURS)
        else:
            indexes = (1, 2, 3) if dataset.count - bool(alpha) >= 3 else (1,)
        palette = None
        if kinds[0] == ColorInterp.palette:
            colours = dataset.colormap(1)
            palette = np.array([colours[index] for index in range(len(colours))], np.uint16)
        white_is_zero = palette is None and dataset.tags(ns="IMAGE_STRUCTURE").get("MINISWHITE") == "YES"
        has_mask = dataset.mask_flag_enums[0] == [MaskFlags.per_dataset]
        reversed_from = 2 ** (8 * np.dtype(dataset.dtypes[0]).itemsize) - 1 if white_is_zero else None
        return cls(indexes, alpha, has_mask, dataset.nodata, palette, reversed_from)

    def read(self, dataset: DatasetReader, **where: Any) -> Pixels:
        """Read with rasterio's `window`, `out_shape` and `resampling`."""
        bands = dataset.read(self.indexes, **where)
        if "out_shape" not in where:
            check_tiles(dataset, where["window"], bands)
        gaps = []
        doubtful = None
        if self.alpha:
            gaps.append(dataset.read(self.alpha, **where) == 0)
        if self.has_mask:
            gaps.append(dataset.read_masks(1, **where) == 0)
        if bands.dtype.kind == "f":
            gaps.append(~(np.abs(bands) < 1e30).all(axis=0))  # NaN, infinity, and the largest float as nodata
        if self.nodata is not None:
            is_nodata = (bands == (int(self.nodata) if self.nodata.is_integer() else self.nodata)).all(axis=0)
            if self.nodata == 0 or bands.dtype == np.uint8:
                doubtful = is_nodata if is_nodata.any() else None
            else:
                gaps.append(is_nodata)
        if self.palette is not None and self.nodata is None and not self.palette[:, 3].all():
            gaps.append(self.palette[:, 3].take(bands[0], mode="clip") == 0)
        missing = np.logical_or.reduce(gaps) if any(gap.any() for gap in gaps) else None
        if missing is not None:
            bands[:, missing] = 0
        return Pixels(self._brightness(bands), missing, doubtful)

    def _brightness(self, bands: np.ndarray) -> np.ndarray:
        if self.palette is not None:
            return self.palette[:, :3].sum(axis=1, dtype=np.uint16).take(bands[0], mode="clip")
        if len(bands) > 1:
            return bands.sum(axis=0, dtype=np.uint16 if bands.dtype == np.uint8 else np.float32)
        return bands[0] if self.reversed_from is None else self.reversed_from - bands[0].astype(np.float32)
