"""Turns a publisher's safetensors into a GGUF, so that no third party's copy is needed."""
