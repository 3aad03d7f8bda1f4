"""One call through a real SDK."""

from backends.pool import ModelPool
from backends.protocol import Booking, Message, ModelSpec, ReplyShape, Request

REQUEST = Request(
    messages=(Message(role="system", content="Rules."), Message(role="user", content="Forecast?")),
    seed=1234,
    shape=ReplyShape(text_key="justification", number_keys=("prediction",)),
)
ANSWER = '{"justification": "Steady.", "prediction": 52.34}'
OPENAI = "openai:gpt-6-luna"
GEMINI = "gemini:gemini-3.6-flash"


async def complete(model, updates=None, request=REQUEST, **settings):
    spec = ModelSpec(model=model, **settings)
    report = ([] if updates is None else updates).append
    async with ModelPool() as pool:
        pool.trust([spec])
        [opened] = await pool.open([Booking(spec, (), 0, report)])
        return await opened.complete(request, report)
