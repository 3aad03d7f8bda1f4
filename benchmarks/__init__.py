"""Speed and memory, measured side by side.

`make bench` runs them all; docs/performance.md has the figures.
"""

from backends.local.worker.matmul import replace_llama_kernels

# Some benchmarks call llama.cpp in this process, and must get the kernels that a worker gets.
replace_llama_kernels()
