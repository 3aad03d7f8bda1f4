"""The places where a study's runs can be played: this machine, or a Dask cluster.

Both implement the `Executor` and `Machine` protocols of `market.study.executor`.
"""
