import random
import threading
from functools import cache

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from transformers import AutoModelForCausalLM, Gemma3Config

from medsway.models.engines.embedded import attention, fused, kernels, packed
from medsway.models.engines.embedded import runner as runners
from medsway.models.engines.embedded.loading import choose_runner
from medsway.models.engines.embedded.packed import PackedRunner
from medsway.models.engines.embedded.padded import PaddedRunner
from medsway.models.engines.embedded.trie import Trie
from medsway.models.engines.embedded.writer import Writer, choose
from tests.models.embedded import tiny

PACKED = [name for name in tiny.ARCHITECTURES if name not in ("softcap", "dynamic", "mamba")]
STOPS = frozenset(range(20, 30))


@cache
def runner(architecture):
    return choose_runner(tiny.model(architecture))


@pytest.fixture(autouse=True)
def small_passes(monkeypatch):
    """So that short prompts cross the edges of blocks, passes and the cache."""
    monkeypatch.setattr(runners, "CPU", runners.Sizes(1e12, 23, 2 * 7 * 32, 64))
    monkeypatch.setattr(attention, "_WIDTH_STEP", 4)
    monkeypatch.setattr(attention, "BLOCK", 7)
    monkeypatch.setattr(attention, "_GROWTH", 3)
    monkeypatch.setattr(kernels, "_LARGE_SCORES", 300)
    monkeypatch.setattr(kernels, "_FEW_ROWS", 12)


def branching(rng, count):
    """Prompts that share prefixes of every length, hold one another, and repeat."""
    prompts = [(2,)]
    for _ in range(count):
        base = rng.choice(prompts)
        tail = rng.choices(range(5, 60), k=rng.choice([0, 1, 9, 30]))
        prompts.append(base[: rng.randint(1, len(base))] + tuple(tail))
    return prompts


@pytest.mark.parametrize("architecture", tiny.ARCHITECTURES)
def test_only_plain_attention_is_packed_with_or_without_a_window(architecture):
    assert type(runner(architecture)) is (PackedRunner if architecture in PACKED else PaddedRunner)


@pytest.mark.parametrize("capacity", [1000, 70])
def test_what_is_kept_between_steps_changes_no_score_or_reply(capacity):
    rng, network, chosen = random.Random(4), tiny.model(), choose_runner(tiny.model())
    chosen._conversations.capacity = capacity
    prompts = [(2, 5, 6)]
    for step in range(6):
        chosen.expect(prompts, later_turns=step > 0)
        for batch in filter(None, (prompts[:2], prompts[2:])):
            expected = [tiny.reference(network, prompt, (7, 8)) for prompt in batch]
            assert chosen.score([(p, (7, 8)) for p in batch]) == pytest.approx(expected, abs=2e-4)
        kept, fresh = ([Writer(tiny.ask(""), p, 3, frozenset()) for p in prompts] for _ in "ab")
        chosen.write(kept)
        runner("llama").write(fresh)
        assert [writer.tokens for writer in kept] == [writer.tokens for writer in fresh]
        prompts = [rng.choice(prompts) + tuple(rng.choices(range(5, 60), k=9)) for _ in range(5)]


@pytest.fixture
def two_lanes(monkeypatch):
    monkeypatch.setattr(packed, "_LANE_TOKENS", 2)
    torch.set_num_threads(2)


@pytest.mark.usefixtures("two_lanes")
@pytest.mark.parametrize("keeps", [False, True])
def test_passes_side_by_side_give_the_plain_scores_and_replies(keeps):
    chosen, network, threads = choose_runner(tiny.model("mixed")), tiny.model("mixed"), set()
    chosen.model.register_forward_hook(
        lambda *_: threads.add((threading.get_ident(), torch.get_num_threads()))
    )
    prompts = branching(random.Random(6), 20)
    if keeps:
        chosen.expect(prompts, later_turns=True)
    expected = [tiny.reference(network, prompt, (7,)) for prompt in prompts]
    assert chosen.score([(p, (7,)) for p in prompts]) == pytest.approx(expected, abs=2e-4)
    assert ([count for _, count in threads], torch.get_num_threads()) == ([1, 1], 2)
    ours, plain = ([Writer(tiny.ask(""), p, 3, frozenset()) for p in prompts] for _ in "ab")
    chosen.write(ours)
    PaddedRunner(network).write(plain)
    assert [writer.tokens for writer in ours] == [writer.tokens for writer in plain]


@pytest.mark.usefixtures("two_lanes")
def test_a_pass_that_fails_does_not_leave_the_next_one_waiting():
    def fail_in_the_first_pass(_, args, given):
        if given["position_ids"][0, 0] == 0:
            raise torch.OutOfMemoryError

    chosen = choose_runner(tiny.model())
    chosen.model.register_forward_pre_hook(fail_in_the_first_pass, with_kwargs=True)
    with pytest.raises(torch.OutOfMemoryError):
        chosen.score([(tuple(range(5, 95)), (7,))])


def test_a_model_that_disagrees_when_packed_is_run_plainly(monkeypatch):
    masks = attention._masks
    monkeypatch.setattr(attention, "_masks", lambda seen, *rest: masks(seen | True, *rest))
    chosen = choose_runner(tiny.model())
    assert type(chosen) is PaddedRunner
    expected = tiny.reference(tiny.model(), (2, 9, 8), (7,))
    assert chosen.score([((2, 9, 8), (7,))]) == pytest.approx([expected], abs=1e-4)


@pytest.mark.parametrize("architecture", tiny.ARCHITECTURES)
def test_scores_are_the_plain_ones_whatever_the_batch(architecture):
    rng, network = random.Random(1), tiny.model(architecture)
    work = [
        (prompt, tuple(rng.choices(range(5, 9), k=length)))
        for prompt in branching(rng, 12)
        for length in (1, 3)
    ]
    expected = {pair: tiny.reference(network, *pair) for pair in work}
    assert max(expected.values()) - min(expected.values()) > 5
    for size in (1, 2, 5, 11, len(work)):
        batch = rng.sample(work, size)
        wanted = pytest.approx([expected[pair] for pair in batch], abs=2e-4)
        assert runner(architecture).score(batch) == wanted
        assert PaddedRunner(network).score(batch) == wanted


@pytest.mark.parametrize("architecture", tiny.ARCHITECTURES)
def test_replies_are_those_written_alone_with_no_cache(architecture):
    def writers():
        requests = [tiny.ask("", temperature=i % 2, top_p=0.9, seed=i) for i in range(8)]
        pairs = zip(requests, branching(random.Random(2), 7), strict=True)
        return [Writer(r, prompt, 1 + 2 * r.seed, STOPS) for r, prompt in pairs]

    network, alone, together = tiny.model(architecture), writers(), writers()
    with torch.inference_mode():
        for writer in alone:
            while not writer.done:
                text = torch.tensor([[*writer.prompt, *writer.tokens]])
                choose([writer], network(text).logits[:, -1])
    runner(architecture).write(together)
    assert [(w.tokens, w.stopped) for w in together] == [(w.tokens, w.stopped) for w in alone]
    assert len({len(w.tokens) for w in alone}) > 3


@pytest.mark.skipif(not kernels._AVAILABLE, reason="the swapped layers are for x86")
@pytest.mark.parametrize(("onednn_only", "copied"), [(True, 0), (False, 0), (False, 2**30)])
def test_either_library_gives_the_scores_of_the_model_as_built(monkeypatch, onednn_only, copied):
    """Whichever of them this processor would get, with few rows and many, and with biases."""

    def network():
        built = tiny.model(attention_bias=True, mlp_bias=True)
        for name, parameter in built.named_parameters():
            if name.endswith("bias"):
                torch.nn.init.normal_(parameter)
        return built

    monkeypatch.setattr(kernels, "ONEDNN_ONLY", onednn_only)
    monkeypatch.setattr(kernels, "_COPIED_BYTES", copied)
    chosen, untouched = choose_runner(network()), network()
    assert type(chosen) is PackedRunner
    assert not any(type(layer) is torch.nn.Linear for layer in chosen.model.modules())
    for prompts in ([(2, 9, 8)], branching(random.Random(3), 12)):
        expected = [tiny.reference(untouched, prompt, (7,)) for prompt in prompts]
        assert chosen.score([(p, (7,)) for p in prompts]) == pytest.approx(expected, abs=2e-4)


def test_a_model_that_keeps_its_window_to_itself_is_run_plainly():
    network = tiny.model("sliding")
    network.model.layers[1].self_attn.sliding_window = None
    assert type(choose_runner(network)) is PaddedRunner


def test_medgemmas_layout_is_packed_though_it_also_takes_images():
    text = tiny.model("mixed").config.to_dict()
    vision = {"hidden_size": 16, "intermediate_size": 16, "num_attention_heads": 2}
    vision |= {"num_hidden_layers": 1, "image_size": 28, "patch_size": 14}
    config = Gemma3Config(text_config=text, vision_config=vision, mm_tokens_per_image=4)
    network = AutoModelForCausalLM.from_config(config).eval()
    network.load_state_dict(
        {name: torch.randn_like(x) * 0.3 for name, x in network.state_dict().items()}
    )
    prompts = branching(random.Random(5), 12)
    expected = [tiny.reference(network, prompt, (7,)) for prompt in prompts]
    chosen = choose_runner(network)
    assert type(chosen) is PackedRunner
    assert chosen.score([(p, (7,)) for p in prompts]) == pytest.approx(expected, abs=2e-4)


@pytest.mark.skipif(not kernels.NATIVE_BFLOAT16, reason="needs bfloat16 instructions")
def test_weights_laid_out_once_round_no_worse_than_torchs_own_bfloat16():
    work = [(prompt, (7,)) for prompt in branching(random.Random(3), 40)]
    exact = np.array([tiny.reference(tiny.model(), *pair) for pair in work])
    chosen = choose_runner(tiny.model().to(torch.bfloat16))
    assert type(chosen.model.model.layers[0].mlp.up) is kernels._OnednnLinear
    ours = np.abs(chosen.score(work) - exact).mean()
    own = np.abs(PaddedRunner(tiny.model().to(torch.bfloat16)).score(work) - exact).mean()
    assert ours < 1.2 * own


needs_fbgemm = pytest.mark.skipif(not kernels._FBGEMM, reason="needs AVX2")


@needs_fbgemm
@pytest.mark.parametrize("size", [1e-12, 1, 1e12])
def test_repacked_weights_keep_every_digit_and_show_damage(size):
    layer = torch.nn.Linear(40, 70, bias=False).bfloat16()
    layer.weight.data[:] = size * torch.logspace(-9, 0, 70 * 40).view(70, 40)
    picks = torch.eye(40).bfloat16()[None]
    assert torch.equal(kernels._HalfLinear(layer)(picks)[0], layer.weight.T)
    layer.weight.data[3, 3] = torch.inf
    assert kernels._HalfLinear(layer)(picks).isnan().all()


@needs_fbgemm
def test_repacked_weights_round_no_worse_than_torchs_own_bfloat16(monkeypatch):
    monkeypatch.setattr(kernels, "NATIVE_BFLOAT16", False)
    layer, x = torch.nn.Linear(40, 70).bfloat16(), torch.randn(1, 9, 40).bfloat16()
    exact = torch.nn.functional.linear(x.double(), layer.weight.double(), layer.bias.double())
    torch.testing.assert_close(kernels._HalfLinear(layer)(x), exact.bfloat16())
    work = [(prompt, (7,)) for prompt in branching(random.Random(3), 40)]
    exact = np.array([tiny.reference(tiny.model(), *pair) for pair in work])
    ours = np.abs(choose_runner(tiny.model().to(torch.bfloat16)).score(work) - exact).mean()
    own = np.abs(PaddedRunner(tiny.model().to(torch.bfloat16)).score(work) - exact).mean()
    assert ours < 1.2 * own


@needs_fbgemm
def test_replies_written_with_float32_attention_follow_the_model_in_half_the_room(monkeypatch):
    monkeypatch.setattr(kernels, "NATIVE_BFLOAT16", False)
    chosen, network = choose_runner(tiny.model().to(torch.bfloat16)), tiny.model()
    assert chosen.writing_tokens == chosen.cache_tokens // 2
    prompts = branching(random.Random(3), 8)
    writers = [Writer(tiny.ask(""), prompt, 8, frozenset()) for prompt in prompts]
    chosen.write(writers)
    for writer in writers:
        logits = network(torch.tensor([[*writer.prompt, *writer.tokens[:-1]]])).logits[0, -8:]
        behind = logits.max(-1).values - logits[range(8), writer.tokens]
        assert behind.max() < 0.1 * logits.std()


def test_letters_do_not_tie_by_rounding_in_bfloat16():
    network = tiny.model().to(torch.bfloat16)
    head = network.lm_head.weight.data
    head[8] = head[7]
    head[7, 0], head[8, 0] = 0, 2e-5
    work = [((2, 9), (7,)), ((2, 9), (8,))]
    assert len(set(PaddedRunner(network).score(work))) == 1
    assert len(set(choose_runner(network).score(work))) == 2


def test_a_prefix_is_computed_once_and_finished_rows_leave():
    chosen, passes = choose_runner(tiny.model()), []
    chosen.model.register_forward_hook(
        lambda _, args, given, out: passes.append(
            (given["input_ids"].numel(), out.logits.shape[1])
        ),
        with_kwargs=True,
    )
    prompts = [(*range(5, 20), last) for last in (30, 31, 32)]
    chosen.score([(prompt, (letter,)) for prompt in prompts for letter in (7, 8)])
    assert passes == [(18, 3)]
    limits = zip(prompts, (1, 2, 4), strict=True)
    chosen.write([Writer(tiny.ask(""), prompt, limit, frozenset()) for prompt, limit in limits])
    assert passes[1:] == [(18, 3), (2, 2), (1, 1), (1, 1)]


@given(st.lists(st.lists(st.integers(0, 2), min_size=1, max_size=6).map(tuple), min_size=1))
def test_a_node_sees_its_own_prefix_and_nothing_else(sequences):
    trie = Trie(sequences)
    assert len(trie) == len({s[: n + 1] for s in sequences for n in range(len(s))})
    for sequence, path in zip(sequences, trie.paths, strict=True):
        nodes = np.union1d(np.arange(0, len(trie), 3), path[-1:])
        context = trie.context(nodes)
        seen = context[(context <= path[-1]) & (path[-1] < trie.ends[context])]
        assert tuple(trie.tokens[seen]) == sequence


@pytest.mark.parametrize(
    ("temperature", "top_p", "shares"),
    [(1, 1, [0.5, 0.3, 0.2]), (1, 0.7, [0.625, 0.375, 0]), (0.5, 1, [0.658, 0.237, 0.105])],
)
def test_sampling_follows_temperature_and_top_p(temperature, top_p, shares):
    requests = [tiny.ask("", temperature=temperature, top_p=top_p, seed=i) for i in range(40)]
    writers = [Writer(request, (), 0, frozenset()) for request in requests]
    # The tokens lie in two lines of the square, whose last line is padded.
    logits = torch.tensor([0, 0.5, 0.3, 0, 0, 0, 0.2]).log().expand(len(writers), -1)
    drawn = torch.cat([choose(writers, logits) for _ in range(100)]).tolist()
    assert set(drawn) <= {1, 2, 6}
    assert [drawn.count(token) / 4000 for token in (1, 2, 6)] == pytest.approx(shares, abs=0.025)


def test_a_row_is_sampled_alike_whatever_the_settings_of_the_others():
    logits = torch.randn(30, 4, 500, generator=torch.Generator().manual_seed(0))
    settings = [(0, 0.5), (1.3, 1), (0.7, 0.95), (1, 1e-9)]

    def written(rows):
        requests = [tiny.ask("", temperature=settings[i][0], top_p=settings[i][1]) for i in rows]
        writers = [Writer(request, (), 0, frozenset()) for request in requests]
        return torch.stack([choose(writers, step[rows]) for step in logits]).T.tolist()

    together = written([0, 1, 2, 3])
    assert together == [written([row])[0] for row in range(4)]
    likeliest = logits.argmax(-1).T.tolist()
    assert [a == b for a, b in zip(together, likeliest, strict=True)] == [True, False, False, True]


@pytest.mark.parametrize("architecture", [a for a in PACKED if a != "neox"])
def test_known_architectures_get_the_fused_layers(architecture):
    layer = runner(architecture).model.model.layers[0]
    assert (type(layer.self_attn), type(layer.input_layernorm)) == (fused._Attention, fused._Norm)


def test_fused_layers_that_disagree_are_taken_out_again(monkeypatch):
    monkeypatch.setattr(fused._Norm, "forward", lambda self, x: x)
    chosen = choose_runner(tiny.model())
    assert type(chosen) is PackedRunner
    expected = tiny.reference(tiny.model(), (2, 9, 8), (7,))
    assert chosen.score([((2, 9, 8), (7,))]) == pytest.approx([expected], abs=1e-4)
