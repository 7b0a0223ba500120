"""An id for a scan's content. It is the same under any name, format, bit depth and placement.

It holds the signs of some fine detail all over the scan, so a copy with lossy compression gets nearly the same id.
"""

import hashlib
from pathlib import Path

import numpy as np
from rasterio.windows import Window

from geoboost.geo.photos.bands import Bands
from geoboost.geo.photos.opening import open_raster

_WINDOWS = 8  # on a side
_WINDOW_PX = 16
_BLANK = "."
_SAME = 0.8  # of the signs; two other scans share half
_FEWEST_WINDOWS = 24  # with fewer, so many could agree by chance
# Four fixed patterns of ±1 on 2 × 2 pixels. Stored ids depend on them, so they come from no random generator.
_BITS = np.unpackbits(np.frombuffer(hashlib.sha256(b"geoboost scan").digest()[:16], np.uint8)).reshape(4, 8, 4)
_PATTERNS = np.kron(2.0 * _BITS - 1, [[1, 1, -1, -1], [1, 1, -1, -1]])


def scan_id(path: Path) -> str | None:
    """The size in pixels, and one hexadecimal digit for each of 64 small windows.

    None for a file marked EXCERPT=yes. Its pixels are cut out anew for each run, so they do not tell which scan it is.
    """
    with open_raster(path) as dataset:
        if dataset.tags().get("EXCERPT") == "yes":
            return None
        bands = Bands.of(dataset)
        height, width = dataset.shape
        tops, lefts = (np.linspace(0.1, 0.9, _WINDOWS) * max(side - _WINDOW_PX, 0) for side in dataset.shape)
        digits = []
        for top in tops.astype(int).tolist():
            for left in lefts.astype(int).tolist():
                window = Window(left, top, _WINDOW_PX, _WINDOW_PX).crop(height, width)
                grey = bands.read(dataset, window=window, out_shape=(_WINDOW_PX, _WINDOW_PX)).brightness
                sums = (_PATTERNS * grey).sum(axis=(1, 2))
                digits.append(f"{(sums > 0) @ [8, 4, 2, 1]:x}" if sums.any() else _BLANK)
    return f"{size_part((height, width))}{''.join(digits)}"


def size_part(shape: tuple[int, int]) -> str:
    """How the id of a scan of this shape begins."""
    return f"{shape[1]}x{shape[0]}-"


def likeness(first: str, second: str) -> float:
    """1 for equal ids, a little less for a lossy copy, and 0 for other scans."""
    (size, ours), (other_size, theirs) = (text.partition("-")[::2] for text in (first, second))
    if size != other_size or len(ours) != len(theirs) or set(ours + theirs) - set(f"0123456789abcdef{_BLANK}"):
        return 0.0
    pairs = [pair for pair in zip(ours, theirs, strict=True) if pair != (_BLANK, _BLANK)]
    if len(pairs) < _FEWEST_WINDOWS:
        return float(bool(pairs) and ours == theirs)
    unlike = sum(2 if _BLANK in (one, other) else (int(one, 16) ^ int(other, 16)).bit_count() for one, other in pairs)
    share = 1 - unlike / (4 * len(pairs))
    return share if share >= _SAME else 0.0
