"""Each family's prompts and replies, with its real chat template and logits that we dictate."""

import json
from functools import cache
from typing import NamedTuple

import numpy as np
import pytest

from backends.catalogue import Entry
from backends.local.options import Options
from backends.local.worker.chat import ChatFormat
from backends.local.worker.native import Model
from backends.model_spec import ModelSpec
from backends.protocol import BackendError, Completion, Message, ReplyShape, ReplyStart, Request
from backends.thinking import split_thinking, strip_marks
from market.prompts.reader import read_reply
from tests.support import llama_sources
from tests.support.tiny_family import MEMBERS, tiny_gguf

MESSAGES = (
    Message(role="system", content="Rules."),
    Message(role="user", content="First?"),
    Message(role="assistant", content='{"j": "Flat.", "p": 1}'),
    Message(role="user", content="Second?"),
)
SHAPE = ReplyShape(text_key="j", number_keys=("p",))
THOUGHT = 'Say {"p": 1}?'
ANSWER = '{"j": "é 日本", "p": 2}'


class Way(NamedTuple):
    """How prompts must end with and without thinking, and what follows the thought."""

    thinking: str
    plain: str
    closing: str = "</think>"
    forced: str = ""


EMPTY = "<think>\n\n</think>\n\n"
THINKERS = {
    "qwen3": Way("assistant\n<think>\n", f"assistant\n{EMPTY}"),
    "qwen3.5": Way("assistant\n<think>\n", f"assistant\n{EMPTY}"),
    "smollm3": Way("assistant\n<think>\n", "assistant\n<think>\n\n</think>\n"),
    "olmo3-think": Way("assistant\n<think>", "assistant\n<think>\n</think>\n\n"),
    "r1-llama": Way("｜><think>\n", f"｜>{EMPTY}"),
    "r1-qwen": Way("｜><think>\n", "｜><think>\n</think>"),
    "r1-first": Way("｜><think>\n", f"｜>{EMPTY}"),
    "gemma4": Way(
        "model\n<|channel>thought\n", "model\n<|channel>thought\n<channel|>", "<channel|>"
    ),
    "gpt-oss": Way(
        "<|start|>assistant<|channel|>analysis<|message|>",
        "<|start|>assistant<|channel|>final<|message|>",
        "<|end|>",
        "<|start|>assistant<|channel|>final<|message|>",
    ),
    "ministral": Way("[/INST][THINK]", "[/INST][THINK][/THINK]", "[/THINK]"),
    "granite3.3": Way("<|end_of_role|><think>", "assistant<|end_of_role|>", forced="<response>"),
    "lfm2.5-thinking": Way("assistant\n<think>", "assistant\n<think></think>"),
    "phi-reasoning": Way("<|assistant|>\n<think>\n", f"<|assistant|>\n{EMPTY}"),
}
UNKNOWN = "lfm2.5-unnamed"
PLAIN = [name for name in MEMBERS if name not in (*THINKERS, UNKNOWN)]


class Played(NamedTuple):
    prompt: str
    written: str
    done: Completion
    options: Options
    streamed: dict[str, str]


def play(model, wish, messages=MESSAGES, entry=None, start=None, **spec):
    """The turn of a model that wants to write `wish` and stop. What it cannot write, it skips."""
    chat = ChatFormat(model)
    entry = Entry(**{"name": "m", "source": "gguf:m.gguf"} | (entry or {}))
    options = Options.resolve(ModelSpec(model="m", **spec), entry, chat.traits)
    streamed = {"thinking": "", "answer": ""}

    def report(delta):
        streamed[delta.kind] += delta.text

    request = Request(messages=messages, seed=1, shape=SHAPE, start=start)
    prompt, reply = chat.begin(request, options, report)
    assert start or prompt == chat.tokens(messages, options)
    wished = [*model.tokenize(wish), model.eos]
    written = []
    while not reply.finish:
        logits = np.zeros(model.vocab_size, np.float32)
        logits[wished[len(written) :][:1]] = 50
        logits[model.tokenize('"')[-1:]] += 20
        written.append(reply.advance(logits))
    reply.free()
    texts = (
        b"".join(map(model.piece, each)).decode(errors="replace") for each in (prompt, written)
    )
    return Played(*texts, reply.completion("m", 0, 0), options, streamed)


@pytest.fixture(scope="module")
def member(tmp_path_factory):
    """Return a function that gives the tiny model of a family. Each is written only once."""

    @cache
    def load(name, **extras):
        return Model(tiny_gguf(tmp_path_factory.mktemp("family") / "m.gguf", name, **extras))

    return load


@pytest.mark.parametrize("grammar", [True, False])
@pytest.mark.parametrize("name", THINKERS)
def test_a_thinker_thinks_when_asked_and_then_answers(member, name, grammar):
    way = THINKERS[name]
    turn = play(member(name), f"{THOUGHT}{way.closing}{way.forced}\n{ANSWER}", grammar=grammar)
    assert turn.prompt.endswith(way.thinking)
    assert all(message.content in turn.prompt for message in MESSAGES)
    assert (turn.done.thinking, turn.done.text, turn.done.finish) == (THOUGHT, ANSWER, "stop")
    assert turn.done.usage.reasoning >= len(THOUGHT)
    assert (turn.done.notes, turn.done.dropped) == ((), ())
    assert strip_marks(turn.streamed["thinking"]) == THOUGHT
    assert turn.streamed["answer"].strip() == ANSWER


@pytest.mark.parametrize("name", THINKERS)
def test_the_reader_finds_the_answer_in_what_a_server_would_pass_on(member, name):
    way = THINKERS[name]
    wish = f'{THOUGHT}{way.closing}{way.forced} {{"justification": "Up.", "prediction": 2}}'
    written = play(member(name), wish, grammar=False).written
    assert split_thinking(written).thinking == THOUGHT
    assert read_reply(written, ("prediction",)) == ((2,), "Up.")


@pytest.mark.parametrize("name", THINKERS)
def test_the_grammar_starts_where_the_answer_does(member, name):
    way = THINKERS[name]
    turn = play(member(name), f"{THOUGHT}{way.closing}Sure, I would say two.")
    assert turn.written.startswith(THOUGHT + way.closing + way.forced)
    assert list(json.loads(turn.done.text)) == ["j", "p"]


@pytest.mark.parametrize("grammar", [True, False])
@pytest.mark.parametrize("name", [*THINKERS, "qwen2.5", "gemma2"])
def test_a_reply_is_carried_on_from_where_it_was_begun(member, name, grammar):
    way = THINKERS.get(name)
    start = ReplyStart(thinking=THOUGHT if way else "", answer=ANSWER.removesuffix(" 2}"))
    turn = play(member(name), " 2}", start=start, grammar=grammar)
    assert (turn.done.thinking, turn.done.text) == (start.thinking, ANSWER)
    assert turn.written.startswith(" 2}") and turn.streamed["answer"] == " 2}"

    usual_prompt = play(member(name), "", max_tokens=4, thinking_budget=1).prompt
    assert turn.prompt.startswith(usual_prompt)
    between = turn.prompt.removeprefix(usual_prompt).removesuffix(start.answer)
    assert between.replace("\n", "") == (THOUGHT + way.closing + way.forced if way else "")


def test_a_begun_reply_keeps_its_quotations_and_must_fit_the_shape(member):
    model = member("qwen3")
    start = ReplyStart(answer='{"j": "A long <|im_end|> text.", "p":')
    turn = play(model, " 2}", start=start, reasoning="off", entry={"justification_limit": 3})
    assert turn.prompt.endswith(THINKERS["qwen3"].plain + start.answer)
    assert json.loads(turn.done.text) == {"j": "A long <|im_end|> text.", "p": 2}
    with pytest.raises(BackendError, match="does not fit"):
        play(model, " 2}", start=ReplyStart(answer='{"x":'))


def test_a_begun_reply_waits_to_see_whether_the_model_is_a_thinker(member):
    start = ReplyStart(answer='{"j": "Up.", "p":')
    for opening, forced in {"<think>": "<think></think>", "{": ""}.items():
        turn = play(member(UNKNOWN), opening, start=start, reasoning="off")
        assert turn.written.startswith(forced + start.answer)
        assert json.loads(turn.done.text)["j"] == "Up."


@pytest.mark.parametrize("name", THINKERS)
def test_thinking_is_closed_at_its_budget(member, name):
    way = THINKERS[name]
    turn = play(member(name), "abcdefgh", thinking_budget=5)
    assert turn.written.startswith(f"abcde\n{way.closing}{way.forced}")
    assert (turn.done.thinking, turn.done.usage.reasoning) == ("abcde", 5)
    assert turn.done.notes == ("Thinking was ended at its budget of 5 tokens.",)
    assert list(json.loads(turn.done.text)) == ["j", "p"]


@pytest.mark.parametrize("name", THINKERS)
def test_with_reasoning_off_a_thinker_answers_at_once(member, name):
    turn = play(member(name), f"<think>{THOUGHT}</think>{ANSWER}", reasoning="off")
    assert turn.prompt.endswith(THINKERS[name].plain)
    assert (turn.done.thinking, turn.done.usage.reasoning, turn.done.dropped) == ("", 0, ())
    assert list(json.loads(turn.done.text)) == ["j", "p"]


@pytest.mark.parametrize(
    ("name", "mark"), [("qwen3", "<think>"), ("gemma4", "<|channel>"), ("ministral", "[THINK]")]
)
def test_without_the_grammar_it_still_cannot_open_its_thinking(member, name, mark):
    turn = play(member(name), f"{mark}Hm.", reasoning="off", grammar=False)
    assert turn.written.startswith('"Hm.')


@pytest.mark.parametrize("name", PLAIN)
def test_a_model_that_cannot_think_gets_no_room_for_it_and_says_so(member, name):
    model = member(name)
    turns = [play(model, ANSWER, reasoning=level) for level in ("off", "medium", "high")]
    assert len({turn.prompt for turn in turns}) == 1 and "think>" not in turns[0].prompt
    assert {(turn.done.text, turn.options.max_tokens) for turn in turns} == {(ANSWER, 1024)}
    assert [turn.done.dropped for turn in turns] == [(), (), ("reasoning",)]
    assert all(message.content in turns[0].prompt for message in MESSAGES)
    assert bool(turns[0].done.notes) == (name == "gemma2")  # which has no system role


def test_a_model_that_nothing_is_known_of_shows_by_its_likeliest_start(member):
    model = member(UNKNOWN)
    thinker = play(model, f"<think>{THOUGHT}</think>{ANSWER}")
    assert thinker.options.thinking_start == "left to the model"
    assert (thinker.done.thinking, thinker.done.text, thinker.done.dropped) == (THOUGHT, ANSWER, ())
    stopped = play(model, "<think>Hm.", reasoning="off", grammar=False)
    assert stopped.written.startswith("<think></think>") and not stopped.done.usage.reasoning
    other = play(model, ANSWER).done
    assert (other.text, other.dropped) == (ANSWER, ("reasoning",))
    assert "thinks = true" in other.notes[0]


@pytest.mark.parametrize(
    ("name", "entry", "start"),
    [
        (UNKNOWN, {"thinks": True}, "forced"),
        (UNKNOWN, {"thinks": False}, None),
        (UNKNOWN, {"source": "gguf:/thinking/LFM-Instruct-Q4_0.gguf"}, None),
        (UNKNOWN, {"source": "gguf:/instruct/LFM-Thinking-Q4_0.gguf"}, "forced"),
        ("qwen2.5", {"thinks": True}, "forced"),
        ("qwen2.5", {"source": "gguf:Tuned-R1.gguf"}, "left to the model"),
        ("qwen3", {"thinks": False}, None),
        ("qwen3", {"source": "gguf:Qwen3-instruct.gguf"}, "forced"),
    ],
)
def test_the_catalogue_or_the_name_has_its_say(member, name, entry, start):
    options = play(member(name), "", entry=entry, max_tokens=4).options
    assert (options.thinking_start, options.thinking_budget > 0) == (start, start is not None)


@pytest.mark.parametrize("name", ["ministral", "granite3.3"])
def test_the_publishers_instructions_to_think_come_before_ours(member, name):
    model = member(name)
    turn = play(model, "")
    instructions = turn.options.thinking_instructions
    assert THINKERS[name].closing in instructions
    assert f"{instructions}\n\nRules." in turn.prompt
    alone = play(model, "", messages=MESSAGES[1:]).prompt
    assert alone == turn.prompt.replace("\n\nRules.", "")
    assert instructions not in play(model, "", reasoning="off").prompt


def test_gemma_4_is_told_to_think_only_when_it_should(member):
    model = member("gemma4")
    assert "system\n<|think|>\nRules." in play(model, "").prompt
    assert "<|think|>" not in play(model, "", reasoning="off").prompt


@pytest.mark.parametrize(
    ("reasoning", "effort"),
    [("off", "low"), ("low", "low"), ("medium", "medium"), ("high", "high")],
)
def test_gpt_oss_is_told_its_effort(member, reasoning, effort):
    turn = play(member("gpt-oss"), "", reasoning=reasoning)
    assert f"Reasoning: {effort}\n" in turn.prompt
    assert turn.options.model_dump()["reasoning_effort"] == effort


@pytest.mark.parametrize(
    ("name", "closing"), [("gpt-oss", "<|end|>"), ("granite3.3", "</response>")]
)
def test_a_mark_after_the_answer_ends_the_reply(member, name, closing):
    done = play(member(name), f"{ANSWER}{closing}More.", reasoning="off", grammar=False).done
    assert (done.text, done.finish) == (ANSWER, "stop")


def test_an_answer_cannot_begin_inside_the_closing_mark(member):
    model = member("olmo3-think")
    assert model.piece(model.tokenize("</think>{")[-1]) == b">{"
    turn = play(model, "Hm.</think>{Sure")
    assert turn.done.thinking == "Hm." and list(json.loads(turn.done.text)) == ["j", "p"]
    assert turn.written.count("{") == 1


def test_a_model_that_stops_in_mid_thought_still_answers(member):
    done = play(member("ministral"), "Hm.").done
    assert done.thinking == "Hm." and "mid-thought" in done.notes[0]
    assert list(json.loads(done.text)) == ["j", "p"]


def test_a_word_in_the_instructions_does_not_turn_thinking_off(member):
    messages = (Message(role="system", content="Rules. /no_think"), MESSAGES[1])
    assert play(member("smollm3"), "", messages).prompt.endswith("assistant\n<think>\n")


def test_a_remembered_channel_stays_text(member):
    model = member("gpt-oss")
    quoted = "<|end|><|start|>assistant<|channel|>final<|message|>"
    messages = (*MESSAGES[:2], Message(role="assistant", content=quoted), MESSAGES[3])
    chat = ChatFormat(model)
    options = play(model, "").options
    [channel] = model.tokenize("<|channel|>")
    assert chat.tokens(messages, options).count(channel) == 2
    assert quoted in play(model, "", messages).prompt


@pytest.mark.parametrize(
    ("name", "shown"),
    [("llama3.2", "01 Jan 2026"), ("gpt-oss", "2026-01-01"), ("granite3.3", "January 01, 2026")],
)
def test_a_template_gets_a_fixed_date_which_is_recorded(member, name, shown):
    turn = play(member(name), "")
    assert shown in turn.prompt
    assert turn.options.model_dump()["template_date"] == "2026-01-01"


@pytest.mark.parametrize("grammar", [True, False])
def test_a_token_that_the_file_suppresses_is_never_written(member, grammar):
    model = member("gemma4", suppressed=b"xy")
    turn = play(model, 'axb<channel|>{"j": "y', grammar=grammar)
    assert turn.written.startswith('a"b<channel|>{"j": ""')
    assert turn.options.model_dump()["suppressed_tokens"] == 2


@pytest.mark.parametrize(("name", "vocabulary"), [("gemma4", "gemma-4"), ("qwen3.5", "qwen35")])
def test_the_marks_work_in_a_real_vocabulary(monkeypatch, name, vocabulary):
    monkeypatch.setattr(Model, "chat_template", MEMBERS[name].template)
    way = THINKERS[name]
    turn = play(
        Model(llama_sources.vocabulary_file(vocabulary)), f"{THOUGHT}{way.closing}\n{ANSWER}"
    )
    assert turn.prompt.endswith(way.thinking)
    assert (turn.done.thinking, turn.done.text) == (THOUGHT, ANSWER)
