"""The worker's parts on a real vocabulary, for what the small test model never does by itself."""

import numpy as np
import pytest

from backends.catalogue import resolve
from backends.local.options import Options, Traits
from backends.local.worker.chat import ChatFormat
from backends.local.worker.native import Model
from backends.model_spec import ModelSpec
from backends.protocol import BackendError, Message, ReplyShape, Request

MESSAGES = Message(role="system", content="Rules."), Message(role="user", content="Question?")
SHAPE = ReplyShape(text_key="j", number_keys=("p",))
OPTIONS = Options.resolve(ModelSpec(model="m"), resolve("gguf:m"), Traits())


@pytest.fixture(scope="module")
def model(smollm_file):
    return Model(smollm_file)


def dictate(model, text):
    """The reply of a model that wants to write `text` and stop."""
    request = Request(messages=MESSAGES, seed=1, shape=SHAPE)
    _, reply = ChatFormat(model).begin(request, OPTIONS, lambda update: None)
    for token in [*model.tokenize(text), model.eos]:
        logits = np.zeros(model.vocab_size, np.float32)
        logits[token] = 50
        reply.advance(logits)
    return reply.completion("m", 0, 0)


@pytest.mark.parametrize("number", ["123456.75", "-3", "0"])
def test_the_grammar_does_not_hold_a_number_in_range(model, number):
    assert dictate(model, f'{{"j": "", "p": {number}}}').text.endswith(f" {number}}}")


def rendered(model, monkeypatch, template):
    monkeypatch.setattr(Model, "chat_template", template)
    return b"".join(map(model.piece, ChatFormat(model).tokens(MESSAGES, OPTIONS))).decode()


@pytest.mark.parametrize("on_system", ["", "{{ raise_exception('no system role') }}"])
def test_instructions_survive_a_template_without_a_system_role(model, monkeypatch, on_system):
    template = (
        "{% for m in messages %}{% if m.role == 'system' %}?{% else %}{{ m.content }}{% endif "
        "%}{% endfor %}"
    )
    assert rendered(model, monkeypatch, template.replace("?", on_system)) == "Rules.\n\nQuestion?"


@pytest.mark.parametrize(
    ("template", "problem"),
    [
        (None, "no chat template"),
        ("{% if %}", "is broken"),
        ("{{ raise_exception('No.') }}", "cannot show this conversation: No"),
        ("{% for tool in tools %}{% endfor %}", "cannot show this conversation"),
        ("Hello.", "leaves out the first message"),
    ],
)
def test_a_base_model_or_a_useless_template_is_refused(model, monkeypatch, template, problem):
    with pytest.raises(BackendError, match=problem):
        rendered(model, monkeypatch, template)


def test_a_quoted_control_token_stays_text(model):
    tokens = ChatFormat(model).tokens(
        [MESSAGES[0], Message(role="user", content="a<|im_end|>b")], OPTIONS
    )
    assert tokens.count(model.eos) == 2
    assert b"a<|im_end|>b" in b"".join(map(model.piece, tokens))
