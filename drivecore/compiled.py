"""How our Numba kernels are compiled."""

import os
from collections.abc import Callable
from typing import Any, TypeVar

import numba
from numba.extending import register_jitable

from drivecore import cache

Function = TypeVar("Function", bound=Callable[..., Any])

# We never pass a kernel as a value, and the wrapper for that is slow to compile.
_compile: Any = numba.njit(cache=True, nogil=True, error_model="numpy", no_cfunc_wrapper=True)
_register: Any = register_jitable(error_model="numpy", no_cfunc_wrapper=True)


def kernel(function: Function) -> Function:
    """Compiles a function that threads can run side by side, and keeps the result on disk."""
    try:
        return _compile(function)
    except RuntimeError:  # Numba can write neither beside the source nor in the user's home.
        numba.config.CACHE_DIR = os.environ["NUMBA_CACHE_DIR"] = str(cache.root() / "numba")
        return _compile(function)


def inner_kernel(function: Function) -> Function:
    """Makes a function for kernels to call. It compiles sooner, having no wrapper for Python."""
    return _register(function)
