"""Numba compilation and its cache."""
