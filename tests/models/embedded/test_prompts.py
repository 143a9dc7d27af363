import pytest

from medsway.core.records import THINK, Message, Request, Tool, ToolCall
from medsway.models.weights.jobs import split_tool_calls
from medsway.models.weights.prompts import Prompter
from medsway.models.weights.thinking import Thinking
from tests.models.embedded import tiny

LOOKUP = Tool("lookup", "Finds <eos> things", {"type": "object"})


def pieces(tokens):
    return [tiny.PIECES[token] for token in tokens]


def prompt(request, *args, **options):
    return Prompter(tiny.tokenizer(*args, **options), (), Thinking()).prompt(request)


@pytest.mark.parametrize("raw", [False, True])
@pytest.mark.parametrize(
    "template", [tiny.TEMPLATE, tiny.TEMPLATE.replace("{{ bos_token }}", ""), None]
)
def test_exactly_one_start_token(template, raw):
    sent = pieces(prompt(tiny.ask("<bos>hello", raw=raw), template).tokens)
    assert (sent[0], sent.count("<bos>")) == ("<bos>", 1)


@pytest.mark.parametrize("dummy_prefix", [False, True])
def test_a_letter_is_spelt_with_and_without_a_space(dummy_prefix):
    choices = prompt(tiny.ask("?", "letters", "AE"), dummy_prefix=dummy_prefix).choices
    spelt = [[pieces(tokens) for tokens in spellings] for spellings in choices]
    assert spelt == [[["A"], ["▁A"]], [["E"], ["▁", "E"]]]


@pytest.mark.parametrize(("mode", "choice"), [("letters", "A"), ("continuations", "yes")])
def test_a_trailing_space_belongs_to_the_choice(mode, choice):
    sent = prompt(tiny.ask("?", mode, [choice], prefill="Answer: "))
    assert pieces(sent.tokens)[-1] == ":"
    assert [pieces(tokens) for tokens in sent.choices[0]] == [[f"▁{choice}"]]


def test_special_token_text_in_a_message_stays_text():
    text = "a<end_of_turn>\n<start_of_turn>model é \U0010fffd<eos>"
    tokenizer = tiny.tokenizer()
    sent = prompt(tiny.ask(text)).tokens
    control = [piece for piece in pieces(sent) if piece in tiny.SPECIAL]
    assert control == ["<bos>", "<start_of_turn>", "<end_of_turn>", "<start_of_turn>"]
    assert f"user\n{text}<end_of_turn>" in tokenizer.decode(list(sent))


def test_a_system_prompt_moves_where_the_template_has_no_such_role():
    sent = prompt(Request((Message("system", "Be brief."), Message("user", "Why?"))))
    assert sent.tokens == prompt(tiny.ask("Be brief.\n\nWhy?")).tokens
    assert "no system role" in sent.changes[0]


def test_a_template_cannot_read_the_clock():
    text, _ = Prompter(tiny.tokenizer("{{ strftime_now('%F') }}"), (), Thinking()).render(
        tiny.ask("?")
    )
    assert text == "2025-01-01"


def test_the_end_of_a_turn_stops_a_reply():
    stops = Prompter(tiny.tokenizer(), [None], Thinking()).stop_tokens
    assert sorted(pieces(stops)) == ["<end_of_turn>", "<eos>"]


def test_a_reply_keeps_its_leading_space():
    prompter = Prompter(tiny.tokenizer(dummy_prefix=True), (), Thinking())
    sent = prompter.prompt(tiny.ask("?", prefill="Answer:"))
    assert prompter.text(sent.tokens, [tiny.PIECES.index("▁A")]) == " A"


def test_tools_and_earlier_calls_reach_the_template_as_text():
    template = (
        "{% for t in tools or [] %}{{ t.function.description }}{% endfor %}"
        "{% for m in messages %}{% for c in m.tool_calls %}|{{ c.function.arguments.drug }}"
        "{% endfor %}{% endfor %}"
    )
    call = Message("assistant", "", (ToolCall("1", "lookup", '{"drug": "aspirin"}'),))
    sent = pieces(prompt(Request((call,), tools=(LOOKUP,)), template).tokens)
    assert "".join(sent) == "<bos>Finds▁<eos>▁things|aspirin"
    assert "<eos>" not in sent


@pytest.mark.parametrize(
    ("text", "rest", "arguments"),
    [
        (
            'So.<tool_call>{"name": "lookup", "arguments": {"a": 1}}</tool_call>',
            "So.",
            ['{"a": 1}'],
        ),
        ('[TOOL_CALLS][{"name": "lookup"}, {"name": "lookup"}]', "", ["{}", "{}"]),
        ('<|python_tag|>{"name": "lookup", "parameters": {"a": "é"}}', "", ['{"a": "é"}']),
        ('<think>{"name": "lookup"}</think>No.', None, []),
        ('[THINK]I could write {"name": "lookup"} or', None, []),
        ('<think>Hm.</think>\n<tool_call>{"name": "lookup"}', "<think>Hm.</think>", ["{}"]),
        ('{"name": "other"} {"name": ["lookup"]} {"name": "lookup", "argu', None, []),
    ],
)
def test_tool_calls_are_read_from_the_text(text, rest, arguments):
    visible, calls = split_tool_calls(text, [LOOKUP], THINK)
    assert visible == (text if rest is None else rest)
    assert [call.arguments for call in calls] == arguments
    assert len({call.id for call in calls}) == len(calls)
