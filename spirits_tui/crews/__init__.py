"""The machines that a study runs on: this one, or the workers of a Dask cluster."""
