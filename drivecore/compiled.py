"""How our Numba kernels are compiled."""

import contextlib
from collections.abc import Callable
from typing import Any

import numba
from numba.extending import register_jitable

# We never pass a kernel as a value, and the wrapper for that is slow to compile.
_OPTIONS: dict[str, Any] = {"error_model": "numpy", "no_cfunc_wrapper": True}


def kernel[Function: Callable[..., Any]](function: Function) -> Function:
    """Compiles a function that threads can run side by side, and keeps the result on disk."""
    compiled: Any = numba.njit(function, nogil=True, **_OPTIONS)
    # In a container, Numba may be able to write neither beside the source nor in the user's home.
    with contextlib.suppress(RuntimeError):
        compiled.enable_caching()
    return compiled


def inner_kernel[Function: Callable[..., Any]](function: Function) -> Function:
    """Makes a function for kernels to call. It compiles sooner, having no wrapper for Python."""
    return register_jitable(**_OPTIONS)(function)


def lean_kernel[Function: Callable[..., Any]](function: Function) -> Function:
    """Like `inner_kernel`, for a function that makes no array, nor calls one that does.

    It counts no references, which for a table of many arrays can cost more than the work does.
    """
    return register_jitable(_nrt=False, **_OPTIONS)(function)
