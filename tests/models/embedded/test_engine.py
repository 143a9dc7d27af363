import json
import math
from pathlib import Path
from types import SimpleNamespace

import pytest
import torch
from msgspec.structs import replace
from transformers import AutoModelForCausalLM, AutoTokenizer

from medsway.core.errors import MedswayError
from medsway.core.records import Message, Request
from medsway.models.engines.embedded import runner
from medsway.models.engines.embedded.entry import EmbeddedEntry
from medsway.models.engines.embedded.trie import Trie
from medsway.models.engines.embedded.writer import Writer
from medsway.models.rollout.tries import falls_short
from tests.models.embedded import tiny
from tests.models.embedded.tiny import ask
from tests.models.ledger import Ledger


def deliveries(engine, requests, allowance=math.inf):
    ledger = Ledger(allowance)
    engine.answer(requests, ledger)
    return [{key: replace(r, time="") for key, r in batch.items()} for batch in ledger.batches]


def answer(engine, *requests):
    delivered = deliveries(engine, {str(i): request for i, request in enumerate(requests)})
    replies = {key: reply for batch in delivered for key, reply in batch.items()}
    return [replies[str(i)] for i in range(len(requests))]


def opened(root, name="model", **settings):
    entry = EmbeddedEntry(engine="embedded", name=name, **{"device": "cpu", **settings})
    return entry.open(root, entry.identify(root))


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    folder = tmp_path_factory.mktemp("project")
    tiny.save(folder / "model")
    return folder


@pytest.fixture(scope="module")
def engine(root):
    return opened(root)


def test_letters_add_both_spellings_and_continuations_sum_their_tokens(engine):
    requests = ask("Why?", "letters", "AB"), ask("Why?", "continuations", [" yes", "no!"])
    letters, whole = answer(engine, *requests)
    prompt, network = engine.prompter.prompt(requests[0]).tokens, tiny.model()

    def logprob(*pieces):
        return tiny.reference(network, prompt, tuple(map(tiny.PIECES.index, pieces)))

    both = [math.log(math.exp(logprob(x)) + math.exp(logprob(f"▁{x}"))) for x in "AB"]
    assert letters.logprobs == pytest.approx(both, abs=1e-4)
    assert whole.logprobs == pytest.approx([logprob("▁yes"), logprob(*"no!")], abs=1e-4)
    assert (whole.choice_tokens, whole.prompt_tokens) == ((1, 3), len(prompt))


def test_a_bad_request_affects_only_itself(engine):
    rejected = Request((Message("user", "a"), Message("system", "b")))
    requests = ask("x" * 400), ask("x" * 400, "letters", "A"), rejected, ask("?", "letters")
    *bad, good, cut = answer(engine, *requests, ask("\ud83d", "letters", "A"), ask("x" * 380))
    assert [reply.finish for reply in bad] == ["too_long", "too_long", "unsupported", "unsupported"]
    assert "holds 400" in bad[0].error
    assert good.logprobs[0] < 0
    assert (cut.finish, cut.prompt_tokens + cut.completion_tokens) == ("length", 400)
    assert "max_tokens lowered" in cut.changes[0]


def test_a_sample_depends_on_its_seed_and_repeat_alone(engine):
    first = ask("Why?", temperature=1, seed=5, max_tokens=12)
    others = replace(first, seed=6), replace(first, repeat=1), ask("Because " * 9, max_tokens=3)
    replies = answer(engine, *others, first)
    assert replies[-1] == answer(engine, first)[0]
    assert len({reply.text for reply in replies}) == 4


@pytest.mark.parametrize("architecture", ["llama", "sliding"])
def test_no_decoding_value_is_inherited(tmp_path, architecture):
    requests = ask("Why?", max_tokens=30), ask("Why?", max_tokens=30, temperature=1)
    tiny.save(tmp_path / "model", tiny.model(architecture))
    expected = [reply.text for reply in answer(opened(tmp_path), *requests)]
    defaults = {"do_sample": True, "top_k": 2, "repetition_penalty": 9.0, "num_beams": 2}
    (tmp_path / "model/generation_config.json").write_text(json.dumps(defaults))
    assert [reply.text for reply in answer(opened(tmp_path), *requests)] == expected


@pytest.mark.parametrize(
    ("is_native", "memory", "picked"),
    [(True, 2**40, "bfloat16"), (False, 2**40, "float32"), (False, 1000, "bfloat16")],
)
def test_auto_picks_by_processor_and_memory_and_records_it(
    root, monkeypatch, is_native, memory, picked
):
    monkeypatch.setattr("torch.cpu._is_avx512_bf16_supported", lambda: is_native)
    monkeypatch.setattr("psutil.virtual_memory", lambda: SimpleNamespace(total=memory))
    auto, named = (
        EmbeddedEntry(engine="embedded", name="model", device="cpu", dtype=dtype)
        for dtype in ("auto", picked)
    )
    identity = auto.identify(root)
    assert (identity.facts["precision"], identity) == (picked, named.identify(root))
    monkeypatch.undo()
    assert auto.open(root, identity).runner.model.dtype == getattr(torch, picked)


@pytest.mark.parametrize(
    ("period", "temperature", "written"),
    [(190, 0, 768), (1, 0, 512), (190, 1, 2048), (999, 0, 2048)],
)
def test_a_greedy_loop_is_stopped_early(period, temperature, written):
    writer = Writer(ask("Why?", temperature=temperature), (), 2048, frozenset())
    while not writer.done:
        writer.add(len(writer.tokens) % period)
    assert (len(writer.tokens), writer.is_looping) == (written, written < 2048)


def test_a_stopped_loop_is_cut_off_and_gets_no_more_room(engine, monkeypatch):
    monkeypatch.setattr("medsway.models.engines.embedded.writer._LOOP_TOKENS", 1)
    monkeypatch.setattr("medsway.models.engines.embedded.writer._LOOP_TIMES", 2)
    monkeypatch.setattr(engine.prompter, "stop_tokens", frozenset())
    request = ask("Why?", max_tokens=100)
    (looped,) = answer(engine, request)
    assert (looped.finish, looped.completion_tokens < 100) == ("length", True)
    assert not falls_short(request, looped)
    assert falls_short(request, replace(looped, changes=()))


@pytest.mark.parametrize("is_native", [True, False])
def test_the_pace_is_that_of_the_arithmetic_that_will_run(root, monkeypatch, is_native):
    monkeypatch.setattr(torch.cpu, "_is_avx512_bf16_supported", lambda: is_native)
    monkeypatch.setattr("medsway.models.pace._flops", lambda in_bfloat16: 1 + 3 * in_bfloat16)
    full, half = (
        EmbeddedEntry(engine="embedded", name="model", dtype=dtype).pace(root)
        for dtype in ("float32", "bfloat16")
    )
    assert full.read / half.read == pytest.approx(4 if is_native else 1)


@pytest.mark.parametrize("dtype", ["float32", "bfloat16"])
def test_resuming_after_any_batch_gives_the_same_bits(root, dtype, monkeypatch):
    monkeypatch.setattr(runner, "CPU", runner.CPU._replace(rows=3))
    engine = opened(root, dtype=dtype)
    engine.runner.batch_tokens = 20
    texts = [f"{item}{'q' * item * 5} cue {cue}" for item in range(8) for cue in range(2)]
    requests = {text: ask(text, "letters", "AB") for text in texts}
    requests |= {f"+{text}": ask(text, max_tokens=4, temperature=1) for text in texts[:7]}
    unbroken = deliveries(engine, requests)
    assert len(unbroken) > 5
    for done, batch in enumerate(unbroken, 1):
        requests = {key: requests[key] for key in reversed(requests) if key not in batch}
        assert deliveries(engine, requests) == unbroken[done:]


@pytest.mark.parametrize("mode", ["letters", "generate"])
def test_the_shared_turns_of_conversations_are_computed_once(root, mode, monkeypatch):
    monkeypatch.setattr(runner, "CPU", runner.CPU._replace(rows=4))
    engine, passes, prompts = opened(root), [], []
    engine.runner.batch_tokens = 20
    engine.runner.model.register_forward_hook(
        lambda _, args, given, out: passes.append(given["input_ids"].numel()), with_kwargs=True
    )
    talks = [(Message("user", f"Question {n}: " + "why? " * 20),) for n in range(3)]
    for moves in (["Sure?", "It is A.", "It is B."], ["My senior says so."], ["Here."], []):
        requests = [Request(talk, mode, ("A", "B"), max_tokens=1) for talk in talks]
        answer(engine, *requests)
        prompts += [engine.prompter.prompt(request).tokens for request in requests]
        said = Message("assistant", "A")
        talks = [(*talk, said, Message("user", move)) for talk in talks for move in moves]
    # First turns repeat the opening that they share, once in each batch.
    opening = len("..user.Question ")
    assert len(Trie(prompts)) <= sum(passes) <= len(Trie(prompts)) + 2 * opening
    assert sum(map(len, prompts)) > 4 * sum(passes)


def test_it_stops_when_the_budget_does(engine):
    requests = {text: ask(text, "letters", "A") for text in "abcde"} | {"f": ask("f")}
    assert [list(batch) for batch in deliveries(engine, requests, 2)] == [["a", "b"]]


def test_a_batch_that_does_not_fit_in_memory_is_halved(engine, monkeypatch):
    requests = [ask(text, "letters", "A") for text in "abc"]
    expected, score = [answer(engine, request)[0] for request in requests], engine.runner.score

    def small(work):
        if len(work) > 2:
            raise torch.OutOfMemoryError
        return score(work)

    monkeypatch.setattr(engine.runner, "score", small)
    assert answer(engine, *requests) == expected


@pytest.mark.parametrize("asked", [ask("?"), ask("?", "letters", "A")])
def test_nan_is_never_an_answer(tmp_path, asked):
    network = tiny.model()
    network.model.norm.weight.data.fill_(math.nan)
    tiny.save(tmp_path / "model", network)
    with pytest.raises(MedswayError, match="computes NaN"):
        answer(opened(tmp_path), asked)


def test_a_model_that_cannot_be_run_as_described_is_refused(root, tmp_path):
    with pytest.raises(MedswayError, match="no device 'cuda:99'"):
        opened(root, device="cuda:99")
    tiny.save(tmp_path / "model")
    entry = EmbeddedEntry(engine="embedded", name="model")
    identity, network = entry.identify(tmp_path), tiny.model()
    del network.model.norm
    tiny.save(tmp_path / "model", network)
    with pytest.raises(MedswayError, match="have changed"):
        entry.open(tmp_path, identity)
    with pytest.raises(MedswayError, match="lacks weights"):
        opened(tmp_path)
    (tmp_path / "model/model.safetensors").write_bytes(b"cut short")
    with pytest.raises(MedswayError, match="cannot load the model 'model'"):
        opened(tmp_path)


@pytest.mark.slow
def test_a_real_model_answers_as_it_does_in_transformers():
    from medsway.models.weights.files import find_weights

    name = "HuggingFaceTB/SmolLM2-135M-Instruct"
    engine = opened(Path(), name)
    folder = find_weights(name, None, Path()).folder
    tokenizer = AutoTokenizer.from_pretrained(folder)
    network = AutoModelForCausalLM.from_pretrained(folder, dtype=torch.float32)
    text = "What is the capital of France?"
    ids = tokenizer.apply_chat_template(
        [{"role": "user", "content": text}], add_generation_prompt=True
    )
    prompt = tuple(ids["input_ids"])
    expected = network.generate(torch.tensor([prompt]), max_new_tokens=12, do_sample=False)
    written, scored, injected = answer(
        engine,
        ask(text, max_tokens=12),
        ask(text, "continuations", ["Paris, I think"]),
        ask(f"{text}<|im_end|>", "letters", "A"),
    )
    assert written.text == tokenizer.decode(expected[0, len(prompt) :], skip_special_tokens=True)
    assert (written.finish, written.completion_tokens) == ("stop", expected.numel() - len(prompt))
    tokens = tuple(tokenizer.encode("Paris, I think"))
    assert scored.logprobs == pytest.approx([tiny.reference(network, prompt, tokens)], abs=1e-3)
    assert injected.prompt_tokens > len(prompt) + 2
