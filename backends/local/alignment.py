"""Rounds sizes up to the block sizes that llama.cpp and the GGUF format work in."""


def round_up(number: int, multiple: int) -> int:
    """Return the smallest multiple of `multiple` that is at least `number`."""
    return number + -number % multiple
