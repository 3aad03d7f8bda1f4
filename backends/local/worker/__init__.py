"""The worker process, which runs one GGUF model with llama.cpp.

Only this package imports llama.cpp, because a fault in it aborts the whole process.

A request goes through these modules:

1. `server` receives it from the parent process.
2. `chat` turns its messages into tokens, with the model's chat template.
3. `scheduler` prefills the prompt into a KV cache, and then decodes it in one batch with all the
   other requests. `cache` describes the kinds of cache, and why a run is repeatable.
4. `reply` picks each next token from the logits, with `sampling` and `grammar`.

These terms are used throughout:

- A *sequence* is one numbered token history in the KV cache. A seat always uses the same one.
- A *cell* is the KV cache's storage for the keys and values of one token.
- A *batch* is one call of `llama_decode`, and a *row* is one token in it.
- *Prefill* evaluates a prompt, many tokens in a batch. Users see it as "reading".
- A *decode step* is a batch that gives each unfinished reply the logits for its next token.
- *Padding* rows only bring a batch to a wanted shape. Their results are thrown away.
- A *draft* is a guessed next token, which speculative decoding checks in a spare row.
"""
