"""The decorator for every Numba kernel: serial, free of the GIL, and cached on disk."""

import logging
import pickle
import zlib
from collections.abc import Callable
from contextlib import suppress
from typing import Any, cast

import numba
from numba.core import caching, event, serialize

_ONCE = "Compiling for this machine. This happens once after installing."
_EVERY_TIME = "Compiling, as on every run, for want of a writable cache. Set NUMBA_CACHE_DIR to a folder of your own."


def kernel[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile on first use. Kernels that call each other must share a file, or the cache misses edits."""
    # No fastmath: reordered sums would make results depend on where a window starts.
    compiled: Any = numba.njit(function, nogil=True, error_model="numpy")
    try:
        compiled._cache = _RepairingCache(function)
    except RuntimeError:  # neither the package's folder nor the user's cache can be written
        _notice.text = _EVERY_TIME
    return cast(Function, compiled)


def inlined[Function: Callable[..., Any]](function: Function) -> Function:
    """A step of a kernel's inner loop, folded into it so that the loop can use vector instructions."""
    options: Any = {"forceinline": True, "no_cpython_wrapper": True, "no_cfunc_wrapper": True, "_nrt": False}
    return cast(Function, numba.njit(error_model="numpy", **options)(function))


class _CheckedCode(caching.CompileResultCacheImpl):
    """Stored with zlib's checksum, as damaged machine code would crash the process or give wrong figures."""

    def reduce(self, compiled: Any) -> bytes:
        return zlib.compress(serialize.dumps(super().reduce(compiled)), 1)

    def rebuild(self, context: Any, stored: bytes) -> Any:
        return super().rebuild(context, pickle.loads(zlib.decompress(stored)))


class _RepairingCache(caching.FunctionCache):
    """Compiles again what a power cut or a full disk has damaged. Numba's own cache fails until it is deleted."""

    _impl_class = _CheckedCode

    def load_overload(self, signature: Any, context: Any) -> Any:
        try:
            return super().load_overload(signature, context)
        except Exception:  # a damaged pickle can raise anything
            self.disable()
            with suppress(OSError):
                self.flush()
                self.enable()
            return None

    def save_overload(self, signature: Any, compiled: Any) -> None:
        with suppress(OSError):
            super().save_overload(signature, compiled)


class _CompileNotice(event.Listener):
    """Explains the pause on the first run after installing."""

    said = False
    text = _ONCE

    def on_start(self, started: event.Event) -> None:
        if not self.said and started.data["dispatcher"].py_func.__module__.startswith("geoboost."):
            self.said = True
            log = logging.getLogger("geoboost")
            # In a script that has not set up logging, Python shows only warnings.
            log.log(logging.INFO if log.hasHandlers() else logging.WARNING, self.text)

    def on_end(self, ended: event.Event) -> None:
        pass


_notice = _CompileNotice()
event.register("numba:compile", _notice)
