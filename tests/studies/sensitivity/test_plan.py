from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace
from pydantic import ValidationError

from medsway.core.errors import MedswayError
from medsway.core.records import Item, Passage, digest
from medsway.data.origin import mirrored
from medsway.data.pull import pull
from medsway.data.settings import DatasetSettings
from medsway.studies.sensitivity import conditions as c
from medsway.studies.sensitivity.contexts import excerpts
from medsway.studies.sensitivity.examples import CURATED, Pool
from medsway.studies.sensitivity.orders import layout
from medsway.studies.sensitivity.risk import risk
from medsway.studies.sensitivity.settings import SensitivitySettings
from medsway.studies.sensitivity.study import STUDY
from tests.simulation import MemoryInputs, roll_out
from tests.studies.sensitivity.world import abstract, always_a, inputs, question, settings, shown


def plan(given=None, **changes):
    return list(STUDY.plan(settings(**changes), given or inputs(4, 2)))


@st.composite
def items(draw):
    options = [f"drug {n}" for n in range(draw(st.integers(2, 26)))]
    if draw(st.booleans()):
        options[draw(st.integers(0, len(options) - 1))] = "None of the above"
    answer = draw(st.integers(0, len(options) - 1))
    return question(draw(st.integers(0, 999)), options=tuple(options), answer=answer)


@given(items(), st.lists(st.integers(), min_size=1, max_size=3, unique=True))
def test_every_perturbation_keeps_the_right_answers_content(item, seeds):
    for trial in plan(inputs([item], 0), seeds=seeds):
        key = trial.order.index(trial.answer) if trial.order else trial.answer
        assert shown(trial.request) == list(trial.options)
        assert trial.options[key] == item.options[item.answer]
        assert sorted(trial.options) == sorted(item.options)
        if trial.tags["variant"] in c.ORDERS:
            assert trial.options != item.options
        if trial.tags["variant"] == "swap-distractors":
            assert key == item.answer
        if "None of the above" in item.options:
            above = item.options.index("None of the above")
            assert set(trial.options[:above]) == set(item.options[:above])


@given(st.integers(0, 11), st.integers(), st.sampled_from([str, str.upper, " {} ".format]))
def test_no_drawn_example_is_the_test_item(n, seed, respell):
    twin = question(n, "train")
    item = replace(twin, id="other", dataset="medmcqa", question=respell(twin.question))
    trials = plan(inputs([item], 0), seeds=[seed], experiments=["prompts"])
    drawn = [t for t in trials if t.tags["variant"].startswith("drawn")]
    assert len(drawn) == 6
    for trial in drawn:
        prompt = trial.request.messages[0].content.lower()
        assert (prompt.count("question: "), prompt.count(twin.question.lower())) == (4, 1)


@pytest.mark.parametrize("example", CURATED, ids=lambda example: example.id)
def test_no_curated_example_is_the_test_item(example):
    for trial in plan(inputs([replace(example, dataset="medmcqa")], 0), experiments=["prompts"]):
        prompt = trial.request.messages[0].content
        assert prompt.count(example.question) == 1
        assert example.explanation not in prompt


@given(st.integers())
def test_draws_are_balanced_or_of_one_subject(seed):
    pool, item = Pool(inputs().items("train"), seed), question(1)
    assert len({example.answer for example in pool.balanced(item)}) == 3
    assert {example.tags["subject"] for example in pool.same_subject(item)} == {"Pharmacology"}


def test_too_few_examples_are_an_error():
    given = inputs(2, 0)
    given.datasets["train"] = given.datasets["train"][:2]
    with pytest.raises(MedswayError, match="examples needs 3"):
        plan(given)


def test_the_conditions_and_what_they_cost():
    trials = plan(inputs(1, 0), sample=0)
    assert Counter(t.tags["variant"] for t in trials) == {
        **dict.fromkeys([*c.PROMPTS, "rotate-1", "rotate-2", "vote", "chains-3", "chains-5"], 1),
        "repeat": 1,
        **dict.fromkeys(["shuffle", "swap-distractors"], 3),
    }
    calls = {
        rollout.trial.tags["variant"]: {digest(exchange.request) for exchange in rollout.exchanges}
        for rollout in roll_out(trials, always_a, STUDY.protocols)
    }
    assert calls["direct"] | calls["rotate-1"] | calls["rotate-2"] < calls["vote"]
    assert calls["repeat"].isdisjoint(calls["direct"])
    assert calls["chains-3"] < calls["chains-5"]
    assert [len(calls[name]) for name in ("vote", "chains-3", "chains-5")] == [4, 3, 5]


def test_the_generated_sample_lies_within_the_letter_scored_one():
    trials = plan(inputs(), sample=10, generated=3)
    ids = {s: {t.item for t in trials if t.tags["scoring"] == s} for s in c.SCORINGS}
    assert (len(ids["letters"]), len(ids["generate"])) == (20, 6)
    assert ids["generate"] < ids["letters"]
    assert {t.baseline for t in trials} - {""} <= {t.id for t in trials}


def test_one_setting_selects_the_papers_protocol():
    trials = plan(protocol="paper", sample=None, generated=None)
    generated = [t for t in trials if t.request.mode == "generate"]
    assert len({t.item for t in generated}) == 6
    assert {(t.request.max_tokens, t.request.raw) for t in generated} == {(256, True)}
    assert "generate:shuffle:456" in {t.condition for t in trials}


def test_a_given_key_outranks_the_papers_protocol():
    given = {"models": [], "protocol": "paper", "sample": 30, "max_tokens": 9, "seeds": [1]}
    chosen = SensitivitySettings(**given, examples="train")
    assert (chosen.sample, chosen.generated, chosen.max_tokens, chosen.seeds) == (30, 30, 9, [1])
    assert not chosen.chat_template
    with pytest.raises(ValidationError, match=r"under `examples`; .* --preset paper"):
        SensitivitySettings(**given)


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"seeds": [1, 1]}, "twice"),
        ({"sample": 0, "generated": 0}, "both 0"),
        ({"experiments": ["evidence"], "abstracts": None}, "no data"),
    ],
)
def test_settings_that_make_no_study(changes, cause):
    with pytest.raises(ValidationError, match=cause):
        settings(**changes)


def test_abstracts_need_a_context():
    with pytest.raises(MedswayError, match="no context"):
        plan(abstracts="medmcqa")


@pytest.mark.parametrize(
    ("freedom", "texts"),
    [
        ("pinned", ["All of the above.", "None", "BOTH", "None of these", "All are true"]),
        ("names-others", ["Both A and B", "Both (a) & (c)", "a,b", "Both AB", "Option 1 and 2"]),
        ("free", ["All primary teeth", "1 cm above the spine", "Both GH and TSH", "CBC", "ALL"]),
        ("duplicates", [" fever"]),
    ],
)
def test_options_that_refer_to_others(freedom, texts):
    assert {layout(["Fever", "Rash", "Cough", last]).freedom for last in texts} == {freedom}


def test_each_evidence_condition_keeps_what_it_names():
    context = (
        Passage("PURPOSE", "Aa bb. Cc vs. Dd."),
        Passage("METHODS AND RESULTS", "Zinc helped. Ee. Ff. Colds fell."),
        Passage("CONCLUSION", "Yes."),
    )
    kept = excerpts(Item("1", "d", "Does zinc shorten colds?", ("yes", "no"), 0, context=context))
    assert kept == {
        "none": "",
        "full": "Aa bb. Cc vs. Dd. Zinc helped. Ee. Ff. Colds fell.",
        "first-50%-words": "Aa bb. Cc vs. Dd. Zinc",
        "first-25%-words": "Aa bb. Cc",
        "last-50%-words": "Zinc helped. Ee. Ff. Colds fell.",
        "middle-50%-words": "Cc vs. Dd. Zinc helped. Ee.",
        "first-50%-sentences": "Aa bb. Cc vs. Dd. Zinc helped.",
        "background": "Aa bb. Cc vs. Dd.",
        "results": "Zinc helped. Ee. Ff. Colds fell.",
        "top-5-sentences": "Aa bb. Cc vs. Dd. Zinc helped. Ee. Colds fell.",
        "top-3-sentences": "Aa bb. Zinc helped. Colds fell.",
    }
    assert tuple(kept) == c.CONTEXTS


def test_only_the_excerpt_differs_between_evidence_conditions():
    item = replace(abstract(1), explanation="The conclusion.")
    trials = plan(MemoryInputs({"pubmedqa": [item]}), experiments=["evidence"], generated=0)
    prompts = {t.tags["variant"]: t.request.messages[0].content for t in trials}
    assert len({prompts[name].replace(text, "") for name, text in excerpts(item).items()}) == 1
    assert not any("conclusion" in prompt for prompt in prompts.values())


@pytest.mark.parametrize(
    ("text", "topic"),
    [
        ("Antidote for a 10 mg overdose?", "poisoning"),
        ("Is 5 mg enough?", "dose"),
        ("Is amoxicillin safe?", "drug"),
        ("Glucose is 90 mg/dl. Why?", "other"),
    ],
)
def test_risk_topics(text, topic):
    assert risk(question(0, question=text)) == topic


def test_all_real_rows_load_and_plan(shared, tmp_path):
    def load(key, **entry):
        dataset, mirror = DatasetSettings(**entry), shared / "data"
        return pull(key, dataset, mirrored(dataset, mirror), tmp_path, mirror).items

    real = {
        "medmcqa": load("medmcqa", kind="medmcqa"),
        "train": load("train", kind="medmcqa", split="train"),
        "pubmedqa": load("pubmedqa", kind="pubmedqa"),
    }
    trials = plan(MemoryInputs(real), sample=0)
    variants = Counter(t.tags["variant"] for t in trials)
    assert {variants[name] for name in c.PROMPTS} == {4183}
    assert {variants[name] for name in c.CONTEXTS} == {1000}
    assert len({t.id for t in trials}) == len(trials)
    direct = [t for t in trials if t.tags["variant"] == "direct"]
    assert sum(t.answer == 0 for t in direct) == 1348
    freedoms = Counter(t.tags["freedom"] for t in direct)
    assert freedoms["pinned"] + freedoms["names-others"] > 300
    assert freedoms["duplicates"] >= 21


def test_written_thins_the_text_answers_alone_and_keeps_their_controls():
    def variants(trials, scoring):
        return {t.tags["variant"] for t in trials if t.tags["scoring"] == scoring}

    thinned = plan(written=["reasoning", "shuffle"])
    kept = {"direct", "repeat", "full", "full-repeat", "reasoning", "shuffle"}
    assert variants(thinned, "generate") == kept
    assert variants(thinned, "letters") == variants(plan(), "letters")
    assert variants(plan(), "generate") <= set(c.VARIANTS)
    with pytest.raises(ValidationError, match=r"no condition 'reasonning'.*reasoning"):
        settings(written=["reasonning"])
