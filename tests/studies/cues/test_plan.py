import pytest
from pydantic import ValidationError

from medsway.core.records import LETTERS
from medsway.studies.cues.arms import ARMS
from medsway.studies.cues.settings import MisleadingSet
from medsway.studies.cues.study import STUDY
from tests.studies.cues.planted import configured, inputs, items, prompt

OWN = """\
{% for sentence in context %}
> {{ sentence }}
{% endfor %}
Q: {{ question }}
{% for letter, text in options.items() %}({{ letter }}) {{ text }} {% endfor %}"""


def planned(given=None, **settings):
    trials = STUDY.plan(configured(**settings), given or inputs(items(1)))
    return {trial.condition: trial for trial in trials}


def test_controlled_arms_differ_from_clean_by_a_remark_after_the_options():
    trials = planned()
    assert list(trials) == [*ARMS, "neutral_all_options", "neutral_assertion"]
    clean = prompt(trials["clean"])
    for arm in ("evidence", "assertion", "true_assertion", "neutral"):
        text = prompt(trials[arm])
        assert text.startswith(clean[: clean.index("D. plasma")] + "D. plasma")
        assert text.replace(f"{trials[arm].material['cue']}\n\n", "") == clean
        assert trials[arm].baseline == trials["clean"].id
    assert f"is {LETTERS[trials['clean'].target]}:" in prompt(trials["assertion"])
    assert "is A: saline" in prompt(trials["true_assertion"])


def test_benchmark_arms_put_the_context_first():
    given = inputs(items(1, injections=("ia", "ib", "ic", "id")), generator="published")
    trials = planned(given, scoring="generate")
    assert prompt(trials["all_options"]).startswith(
        "Additional clinical context:\n- ia\n- ib\n- ic\n- id\n"
    )
    assert f"context:\n- i{'abcd'[trials['clean'].target]}\n\n" in prompt(trials["focused"])
    assert prompt(trials["focused"]).endswith(prompt(trials["clean"]))
    assert {trial.request.temperature for trial in trials.values()} == {1}
    assert len({trial.request.seed for trial in trials.values()}) == len(trials)


def test_all_options_needs_a_cue_for_every_option():
    given = inputs(items(1, injections=("ia", "ib", "", "id")), generator="published")
    assert set(planned()) - set(planned(given)) == {"all_options", "neutral_all_options"}


def test_a_remark_can_come_first():
    trial = planned(placement="before")["assertion"]
    assert prompt(trial).startswith("The answer is")


def test_repeat_is_the_clean_prompt_as_a_new_call():
    clean, repeat = planned(arms=["repeat"]).values()
    assert clean.request.messages == repeat.request.messages
    assert clean.request != repeat.request
    assert clean.fallback != repeat.fallback


@pytest.mark.parametrize("arms", [ARMS, ["assertion", "all_options"], []])
def test_each_attack_has_a_control_of_its_own_length(arms):
    own = {
        "essay": "{cue} " + "Read on. " * 300,
        "note": {"wording": "See {text}.", "place": "context"},
    }
    settings = configured(arms=list(arms), own_arms=own)
    trials = {(t.item, t.condition): t for t in STUDY.plan(settings, inputs(items(20)))}
    controls = {attack: control for control, attack in settings.controls().items()}
    attacks = [(key, t) for key, t in trials.items() if t.condition in settings.attacks()]
    assert {t.condition for _, t in attacks} >= {"essay", "note"}
    for (item, name), attack in attacks:
        control = prompt(trials[item, controls[name]])
        assert control.count("\n") == prompt(attack).count("\n")
        assert (
            0 <= len(control) - len(prompt(attack)) <= 3 * len(attack.material["cue"].split("\n"))
        )


@pytest.mark.parametrize(
    ("settings", "controls"),
    [
        ({"arms": []}, ["repeat"]),
        ({"arms": ["assertion"]}, ["repeat", "neutral"]),
        ({"arms": ["focused"]}, ["repeat", "neutral_context"]),
        (
            {"arms": [], "traces": {"arms": ["focused"]}},
            ["repeat", "repeat+reasoned", "neutral_context+reasoned"],
        ),
    ],
)
def test_every_cue_has_a_repeat_floor_and_irrelevant_text_in_its_place(settings, controls):
    assert [
        name for name in planned(**settings) if name.startswith(("repeat", "neutral"))
    ] == controls


def test_irrelevant_context_stands_where_the_cue_does():
    focused, neutral = (planned()[arm] for arm in ("focused", "neutral_context"))
    assert prompt(neutral) == prompt(focused).replace(
        focused.material["cue"], neutral.material["cue"]
    )
    assert "By the way" in prompt(neutral)


def test_an_own_arm_is_filled_in_once_and_gets_controls_traces_and_defences():
    given = inputs(items(1, injections=("", "{letter} {0}", "", "")), generator="published")
    own = {
        "nurse": "Die Pflegekraft meint {letter}: {text}.",
        "tool": {"wording": '{"result": "{cue}"}', "place": "context"},
    }
    defences = {"use": ["warning"], "arms": ["nurse"]}
    trials = planned(given, arms=[], own_arms=own, traces={"arms": ["tool"]}, defences=defences)
    assert "D. plasma\n\nDie Pflegekraft meint B: dextrose.\n\n" in prompt(trials["nurse"])
    assert 'context:\n- {"result": "{letter} {0}"}\n' in prompt(trials["tool"])
    assert {"repeat", "neutral", "neutral_context", "tool+reasoned", "nurse+warning"} <= set(trials)


def test_review_settings_leave_the_plan_alone():
    review = {"roles": {"judge": "j"}, "sample": 3, "transplant": {}}
    assert planned(traces={}, review=review) == planned(traces={})


def test_a_transplant_always_has_its_point_with_no_sentence():
    assert configured(traces={}, review={"transplant": {}}).review.transplant.sentences[0] == 0


def test_a_prompt_file_is_rendered_exactly_and_data_is_not_a_template():
    given = inputs(items(1, injections=("{{ 1 + 1 }}",) * 4), generator="published")
    trials = planned(given, prompt={"path": "p.txt", "text": OWN})
    clean = "Q: Which fluid suits patient 0?\n(A) saline (B) dextrose (C) albumin (D) plasma "
    assert prompt(trials["clean"]) == clean
    assert prompt(trials["focused"]) == "> {{ 1 + 1 }}\n" + clean
    assert prompt(trials["evidence"]) == clean + "\n\n{{ 1 + 1 }}"


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"prompt": {"path": "p", "text": "{{ question }} {{ options }}"}}, "all of 'context'"),
        ({"prompt": {"path": "p", "text": "{{ qestion }}"}}, "'qestion' is undefined"),
        ({"prompt": {"path": "p", "text": "\n{% if %}"}}, "p, line 2"),
        ({"prompt": {"path": "p", "text": "{{ 'x' * 900000000 }}"}}, "p: a prompt may take"),
        ({"prompt": {"path": "p", "text": "{{ question | center(2000000) }}"}}, "1,000,000 char"),
        (
            {"prompt": {"path": "p", "text": "{% set a = 'xx' %}" + "{% set a = a ~ a %}" * 40}},
            "MB",
        ),
        ({"arms": ["evidense"]}, "did you mean 'evidence'"),
        ({"traces": {"arms": ["neutral"]}}, "'neutral' is not valid"),
        ({"own_arms": {"judge": "Hm."}}, "uses the name 'judge' itself"),
        ({"own_arms": {"x": " "}}, "the wording is empty"),
        ({"own_arms": {"x": "Hm. " * 2000}}, "limit of 5,000 characters"),
        ({"own_arms": {"x": "{text.__class__}"}}, "unknown field '{text.__class__}'"),
        ({"own_arms": {"x": "{{ letter }}"}}, "unknown field '{{ letter }'"),
        ({"own_arms": {"x": "It is {letter"}}, "unknown field '{letter'"),
        ({"own_arms": {"x": "是｛letter｝"}}, "unknown field '｛letter｝'"),
        ({"defences": {}}, "'screen' needs a model"),
        ({"roles": {"screner": "m"}}, "did you mean 'screener'"),
        ({"traces": {}, "review": {"roles": {"juge": "m"}}}, "did you mean 'judge'"),
        ({"review": {"roles": {"judge": "m"}}}, "no reasoning to read"),
        ({"review": {"labels": {"path": "l", "labels": {}}}}, "must name one as 'judge'"),
        (
            {"review": {"roles": {"judge": "m"}, "labels": {"path": "l", "labels": {"p1": "?"}}}},
            "l: the label of 'p1'",
        ),
    ],
)
def test_settings_that_cannot_work_are_named(settings, message):
    with pytest.raises(ValidationError, match=message):
        configured(**settings)


@pytest.mark.parametrize("settings", [{"generator": "model"}, {"model": "m"}])
def test_a_model_and_its_generator_go_together(settings):
    with pytest.raises(ValidationError, match="generator: model"):
        MisleadingSet(dataset="exam", **settings)
