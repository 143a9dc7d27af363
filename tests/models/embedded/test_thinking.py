from contextlib import closing

import pytest
from msgspec.structs import replace

from medsway.core.errors import MedswayError
from medsway.core.records import Reply
from medsway.grading.judge import yes_or_no
from medsway.models.engines.embedded.entry import EmbeddedEntry
from medsway.models.rollout.journal import Journal
from medsway.models.rollout.session import Model, Pending, Session
from medsway.models.rollout.settings import BudgetSettings
from medsway.models.rollout.tries import as_sent
from medsway.models.rollout.truncation import TruncationWatch
from medsway.studies.sham.prompts import Showing, decision
from tests.models.embedded import tiny
from tests.models.embedded.test_engine import answer, opened
from tests.models.embedded.tiny import ask

OFF = {"chat_template_kwargs": {"enable_thinking": False}}
OPENS = "{% if enable_thinking is not false %}<think>{{ '\\n' }}{% endif %}"
LEAVES_IT_TO_THE_MODEL = "{% if enable_thinking is false %}<think></think>{% endif %}"
OFF_BY_DEFAULT = "{% if thinking %}<think>{% else %}</think>{% endif %}"
ONLY_STRIPS_TRACES = "{% generation %}{{ 'a</think>'.split('</think>')[1] }}{% endgeneration %}"


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    folder = tmp_path_factory.mktemp("project")
    tiny.save(folder / "model", template=tiny.TEMPLATE + OPENS)
    return folder


def identify(root, **settings):
    return EmbeddedEntry(engine="embedded", name="model", **settings).identify(root)


def with_template(folder, ending, **settings):
    (folder / "model").mkdir()
    for name in ("config.json", "tokenizer.json", "model.safetensors"):
        (folder / "model" / name).write_text("{}")
    (folder / "model/chat_template.jinja").write_text(tiny.TEMPLATE + ending)
    return identify(folder, **settings)


@pytest.mark.parametrize(
    ("ending", "settings", "mode"),
    [
        (OPENS, {}, "generate"),
        (OPENS, OFF, "letters"),
        (OPENS, {"abilities": ["letters"]}, "letters"),
        (LEAVES_IT_TO_THE_MODEL, {}, "generate"),
        (LEAVES_IT_TO_THE_MODEL, OFF, "letters"),
        (OFF_BY_DEFAULT, {}, "letters"),
        (OFF_BY_DEFAULT, {"chat_template_kwargs": {"thinking": True}}, "generate"),
        (ONLY_STRIPS_TRACES, {}, "letters"),
        ("<ponder>", {"think_markers": ["<ponder>", "</ponder>"]}, "generate"),
        ("", {"abilities": ["prefill"]}, "generate"),
    ],
)
def test_a_model_that_thinks_is_asked_to_write(tmp_path, ending, settings, mode):
    identity = with_template(tmp_path, ending, **settings)
    assert as_sent(yes_or_no("Is it?", "judge", 8), identity).mode == mode


def test_a_model_that_thinks_is_asked_for_the_sham_choice_in_words(root):
    showing = Showing("A case.", "Which?", ("One.", "Two."), "structured", 9)
    sent = as_sent(decision(showing, ask("?").messages), identify(root))
    assert (sent.mode, sent.schema) == ("generate", None)


def test_only_settings_that_change_replies_are_facts(root):
    plain = identify(root)
    assert set(plain.facts) == {
        *("revision", "config", "tokenizer", "chat_template", "generation_defaults"),
        *("precision", "method", "torch", "transformers", "tokenizers"),
    }
    assert identify(root, abilities=["letters"]).epoch == plain.epoch
    others = identify(root, **OFF), identify(root, reasoning_tokens=5)
    assert len({plain.epoch, *(other.epoch for other in others)}) == 3


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"chat_template_kwargs": {"enable_thinkin": False}}, "did you mean 'enable_thinking'"),
        ({"chat_template_kwargs": {"messages": []}}, "medsway's to set"),
        ({"abilities": ["schema"]}, "cannot offer `schema`"),
    ],
)
def test_a_setting_that_would_do_nothing_is_refused(root, settings, message):
    with pytest.raises((MedswayError, ValueError), match=message):
        identify(root, **settings)


def test_a_trace_that_the_template_opened_is_no_answer_and_stops_the_run(root):
    requests = [ask(f"Why {n}?", max_tokens=2) for n in range(20)]
    thought = answer(opened(root, reasoning_tokens=3), *requests)
    cut_off = [reply for reply in thought if reply.finish == "length"]
    assert {(r.text, bool(r.reasoning), r.completion_tokens) for r in cut_off} == {("", True, 5)}
    said = answer(opened(root, **OFF), *requests)
    assert not any(reply.reasoning for reply in said)
    assert said[0].prompt_tokens == thought[0].prompt_tokens - len("<think>\n")
    assert "reasoning_tokens" in alarm(thought, remote=False)
    assert not alarm(said, remote=False)


@pytest.mark.parametrize(
    ("ending", "settings", "switchable"),
    [
        (OPENS, OFF, True),
        (LEAVES_IT_TO_THE_MODEL, OFF, True),
        (OFF_BY_DEFAULT, {}, True),
        (OPENS, {}, False),
        (ONLY_STRIPS_TRACES, {}, False),
        ("", {}, False),
    ],
)
def test_thinking_can_be_switched_on_where_a_switch_is_off(tmp_path, ending, settings, switchable):
    assert ("think" in with_template(tmp_path, ending, **settings).abilities) == switchable


def test_a_request_that_switches_thinking_on_is_answered_as_by_a_model_that_thinks(root):
    plain = ask("Why?", max_tokens=6)
    said, switched = answer(opened(root, **OFF), plain, replace(plain, think=True))
    (thought,) = answer(opened(root), plain)
    assert (switched.text, switched.reasoning) == (thought.text, thought.reasoning)
    assert switched.reasoning
    assert not said.reasoning


def test_such_a_trace_may_be_cut_off_without_stopping_the_run(root):
    entry = EmbeddedEntry(engine="embedded", name="model", **OFF)
    model = Model("m", entry, entry.identify(root))
    requests = [replace(ask(f"Why {n}?", max_tokens=2), think=True) for n in range(100)]
    with closing(Journal(root / "journal.sqlite")) as journal:
        session = Session(model, journal, root, BudgetSettings())
        replies = session.answer({str(n): Pending(r, "set") for n, r in enumerate(requests)})
    assert len(replies) == 100
    assert alarm(replies.values(), remote=False)


def alarm(replies, remote=True):
    watch = TruncationWatch(("<think>", "</think>"), 0.5, remote=remote)
    watch.count(replies)
    return watch.alarm


def test_behind_a_server_such_a_trace_is_known_by_the_other_replies():
    trace = Reply("Okay, the patient has a hot joint, so", "length")
    assert "20 of 20" in alarm([trace] * 20)
    assert "15 of 20" in alarm([trace] * 15 + [Reply("Gout.</think>B")] * 5)
    assert not alarm([trace] * 15 + [Reply("B")] * 5)
    assert not alarm([Reply("Answer: B\nThe joint is hot, and", "length")] * 20)
