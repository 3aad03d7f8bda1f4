"""The worker process. Only this package imports llama.cpp, because its faults kill the process."""
