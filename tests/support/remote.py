"""Makes one call to an API model, through the provider's real SDK."""

from backends.model_spec import ModelSpec
from backends.pool import ModelPool
from backends.protocol import Booking, Message, ReplyShape, Request

REQUEST = Request(
    messages=(Message(role="system", content="Rules."), Message(role="user", content="Forecast?")),
    seed=1234,
    shape=ReplyShape(text_key="justification", number_keys=("prediction",)),
)
ANSWER = '{"justification": "Steady.", "prediction": 52.34}'
"""What the fake provider answers to `REQUEST`."""
OPENAI = "openai:gpt-6-luna"
GEMINI = "gemini:gemini-3.6-flash"
CLAUDE = "anthropic:claude-opus-5-5"


async def complete(model, updates=None, request=REQUEST, **settings):
    """Return the model's reply to a request. What it streams is appended to `updates`."""
    if updates is None:
        updates = []
    spec = ModelSpec(model=model, **settings)
    async with ModelPool() as pool:
        pool.trust([spec])
        [chat_model] = await pool.open([Booking(spec, (), 0, updates.append)])
        return await chat_model.complete(request, updates.append)
