"""What the system knows of a file: whether it has changed, and whether another program holds it open."""

import ctypes
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

if sys.platform == "win32":
    from ctypes.wintypes import HANDLE

    _kernel = ctypes.WinDLL("kernel32", use_last_error=True)
    _kernel.CreateFileW.restype = HANDLE
    _READ_ATTRIBUTES = 0x80
    _DELETE = 0x10000
    _SHARE_ALL = 7
    _OPEN_EXISTING = 3
    _SHARING_VIOLATION = 32

    @contextmanager
    def _opened(path: Path, access: int) -> Iterator[HANDLE]:
        handle = HANDLE(_kernel.CreateFileW(str(path), access, _SHARE_ALL, None, _OPEN_EXISTING, 0, None))
        if handle.value == HANDLE(-1).value:
            raise ctypes.WinError(ctypes.get_last_error())
        try:
            yield handle
        finally:
            _kernel.CloseHandle(handle)

    def is_held_open(path: Path) -> bool:
        """Asks for the right to move the file, and does not use it."""
        try:
            with _opened(path, _DELETE):
                return False
        except OSError as error:
            return error.winerror == _SHARING_VIOLATION

    def _change_time(path: Path) -> int:
        """Here `st_ctime` is the time of creation, and Python does not give that of the last change."""
        basic_info = (ctypes.c_int64 * 5)()  # the times of creation, access, writing and change, and the attributes
        with _opened(path, _READ_ATTRIBUTES) as handle:
            _kernel.GetFileInformationByHandleEx(handle, 0, basic_info, ctypes.sizeof(basic_info))
        return basic_info[3]

else:

    def is_held_open(path: Path) -> bool:
        """Only Windows refuses to replace an open file."""
        return False

    def _change_time(path: Path) -> int:
        return path.stat().st_ctime_ns


def file_state(path: Path) -> tuple[int, int, int] | None:
    """It differs after any edit, also one that kept the file's size and date. None if the file cannot be reached."""
    try:
        state = path.stat()
        return state.st_size, state.st_mtime_ns, _change_time(path)
    except OSError:
        return None
