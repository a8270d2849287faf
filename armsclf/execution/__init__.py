"""Where work runs: local workers or Dask, with locks and progress."""
