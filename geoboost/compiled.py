"""The decorator for every Numba kernel: serial, free of the GIL, and cached on disk."""

import logging
from collections.abc import Callable
from functools import partial
from typing import Any, TypeVar, cast

import numba
from numba.core import event

Function = TypeVar("Function", bound=Callable[..., Any])

_ONCE = "Compiling for this machine. This happens once after installing."
_EVERY_TIME = "Compiling, as on every run, for want of a writable cache. Set NUMBA_CACHE_DIR to a folder of your own."


def kernel(function: Function) -> Function:
    """Compile on first use. Kernels that call each other must share a file, or the cache misses edits."""
    # No fastmath: reordered sums would make results depend on where a window starts.
    jit = partial(numba.njit, function, nogil=True, error_model="numpy")
    try:
        return cast(Function, jit(cache=True))
    except RuntimeError:  # neither the package's folder nor the user's cache can be written
        _notice.text = _EVERY_TIME
        return cast(Function, jit())


def inlined(function: Function) -> Function:
    """A step of a kernel's inner loop, folded into it so that the loop can use vector instructions."""
    options: Any = {"forceinline": True, "no_cpython_wrapper": True, "no_cfunc_wrapper": True, "_nrt": False}
    return cast(Function, numba.njit(error_model="numpy", **options)(function))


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
