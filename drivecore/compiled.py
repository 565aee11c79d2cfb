"""How our Numba kernels are compiled."""

import numba

kernel = numba.njit(cache=True, nogil=True, error_model="numpy")
"""Compiles a function that threads can run side by side."""
