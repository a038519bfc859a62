"""Runs jobs on a process pool or a Dask cluster."""
