"""Measures speed and memory, beside a peer where there is one. docs/performance.md has the figures.

`make bench` runs the benchmarks that are listed in `__main__.py`. It leaves out those that need a
file or a model of your choice, or outside data. Run each of these by itself:

    python -m benchmarks markets FILE      many markets on one model
    python -m benchmarks.kernels FILE...   the CPU kernels
    python -m benchmarks.memory FILE...    the estimate of a market's memory
    python -m benchmarks.sampling FILE     the choice of a token
    python -m benchmarks.sense MODEL       whether a model's forecasts follow the price
    python -m benchmarks.stand_ins         stand-ins against the authors' runs
"""

from backends.local.worker.matmul import replace_llama_kernels

# Some benchmarks call llama.cpp in this process, and must get the kernels that a worker gets.
replace_llama_kernels()
