"""Models behind HTTP: OpenAI, Anthropic, Gemini and OpenAI-compatible servers.

A request passes through the modules in this order:

1. `access` finds the address and key (an `Endpoint`), and `servers` finds out what runs there.
   A `Route` holds both.
2. The provider's `choose` function fills in the `Parameters` that the model accepts.
3. `model` makes the call through the provider's `Wire`, under a rate `limit` and a `deadline`.
4. `failure` classifies an error. Then `refusals` changes the request, or `model` retries it, or
   `remedies` tells the user what to do.
5. `prices` works out what the call cost.

`flex` holds what is special about the half-price tier.
"""
