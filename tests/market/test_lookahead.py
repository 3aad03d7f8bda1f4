import asyncio

from tests.support.scripted import Scripted, ScriptedModel, by_seed, new_run


class ReadAheadModel(ScriptedModel):
    def read_ahead(self, messages):
        self.provider.read.append((self.seat, messages))
        self.provider.has_read.set()


class OneLocalOnePaid(Scripted):
    def __init__(self):
        super().__init__(self.reply)
        self.read = []
        self.has_read = asyncio.Event()

    async def open(self, bookings):
        return [ReadAheadModel(self, 1), ScriptedModel(self, 2)]

    async def reply(self, seat, request):
        if seat == 2:
            await self.has_read.wait()
        return by_seed(seat, request)


async def test_only_local_seats_read_ahead_and_what_they_read_is_the_next_prompt(tmp_path):
    run = new_run(tmp_path, seats="qwen3-14b,gpt-6-luna")
    provider = OneLocalOnePaid()
    await run.take_seats(provider)
    await run.step()
    run.read_ahead()
    (_, while_waiting), (_, while_paused) = provider.read
    assert len(provider.requests[2]) == 1
    await run.step()
    run.close()
    asked = provider.requests[1][1].messages
    assert while_paused == asked and while_waiting[:-1] == asked[:-1] and while_waiting != asked
    assert {seat for seat, _ in provider.read} == {1}
