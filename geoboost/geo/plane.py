"""A float32 picture that lives in memory while it is small, and in a nameless temporary file beyond that."""

import tempfile
import weakref

import numpy as np

from geoboost.errors import OutputError

MEMORY_BYTES = 200 * 2**20


class Plane:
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
