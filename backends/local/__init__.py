"""GGUF models on this machine, run by llama.cpp in one worker process each."""
