"""Runs GGUF models on this machine with llama.cpp, in one worker process for each model.

The modules fall into four groups:

- Running: `models` opens the models of a market, `client` stands for one of them, and `seats` gives
  each seat its `ChatModel`. `connection` and `child` talk to the process that runs `worker`.
- Planning: `options` and `families` settle how a seat samples and thinks. `fit`, `sequences`,
  `offers` and `machine` work out what fits in memory.
- Model files: `files`, `discovery` and `stores` locate them. `download`, `fetch`, `conversion`
  and `checksum` get and verify them.
- llama.cpp itself: `install` and `recipe` build it, and `build` tells whether it is ready.
"""
