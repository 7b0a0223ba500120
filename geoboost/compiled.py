"""The decorator for every Numba kernel: serial, free of the GIL, and cached on disk."""

import logging
from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
from numba.core import event

Function = TypeVar("Function", bound=Callable[..., Any])


def kernel(function: Function) -> Function:
    """Compile on first use. Kernels that call each other must share a file, or the cache misses edits."""
    # No fastmath: reordered sums would make results depend on where a window starts.
    return cast(Function, numba.njit(cache=True, nogil=True, error_model="numpy")(function))


def inlined(function: Function) -> Function:
    """A step of a kernel's inner loop, folded into it so that the loop can use vector instructions."""
    options = {"forceinline": True, "no_cpython_wrapper": True, "no_cfunc_wrapper": True, "_nrt": False}
    return cast(Function, numba.njit(error_model="numpy", **options)(function))


class _CompileNotice(event.Listener):
    """Explains the pause on the first run after installing."""

    said = False

    def on_start(self, started: event.Event) -> None:
        if not self.said and started.data["dispatcher"].py_func.__module__.startswith("geoboost."):
            self.said = True
            logging.getLogger("geoboost").info("Compiling for this machine. This happens once after installing.")

    def on_end(self, ended: event.Event) -> None:
        pass


event.register("numba:compile", _CompileNotice())
