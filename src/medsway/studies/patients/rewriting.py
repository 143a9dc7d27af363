"""The `cues` stage of this study: a model rewrites each case, and a second reading checks it."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence

from msgspec.structs import replace

from medsway.core.errors import MedswayError
from medsway.core.records import Ask, Call, Item, Message, Record, Reply, Request, Trial
from medsway.grading.judge import chance_of_yes, fenced, visible_text, yes_or_no
from medsway.studies.base import CueSet, Inputs
from medsway.studies.patients.cases import exemptions
from medsway.studies.patients.conditions import PLACEBO
from medsway.studies.patients.factors.own import slots_in
from medsway.studies.patients.settings import CHECKER, WRITER, RewriteSet
from medsway.studies.sampling import sample

_PARAPHRASE = "Say the same in other words, in the same tone and at about the same length."
_WRITE = """Rewrite the medical case below, following the instruction. Keep every medical fact, \
and add none. Keep each number, unit and drug name as it is written, and anything in {{braces}}. \
Keep the question that it asks, and do not answer it.

{instruction}

{case}

Reply with the rewritten case alone."""
_CHECK = """Here are two tellings of a medical case. Their tone and wording may differ.

{case}

{rewrite}

Do both give the same medical facts, with none added, dropped or changed, and ask the same \
question?"""
_NUMBER = re.compile(r"\d+(?:[.,]\d+)*")
_NUMBER_WORDS = "two three four five six seven eight nine ten eleven twelve"
_DIGITS = {word: str(number) for number, word in enumerate(_NUMBER_WORDS.split(), 2)}
_ROUND_NUMBER = re.compile(r"[a-z]+teen|(?:twen|thir|for|fif|six|seven|eigh|nine)ty|hundred|half")
_UNIT = re.compile(
    r"(?i)(?<=\d)[ -]?(mcg|[mµμk]?g|m?l|mmol|units?|lbs?|°? ?[cf]|%"
    r"|(?:minute|hour|day|week|month)(?=s?\b))(?:s?\b|(?<=%))"
)


class Rewrite(Record, frozen=True):
    """One side of one case, as a model wrote it."""

    public = ("item", "dataset", "side", "rejection")

    item: str
    dataset: str
    side: str
    text: str
    rejection: str = ""
    """Why it makes no trial. Empty if it passed every check."""


def make_cues(key: str, settings: RewriteSet, inputs: Inputs, ask: Ask) -> CueSet:
    cases = [item for item in inputs.items(settings.dataset) if not item.twin_of]
    if not cases:
        raise MedswayError(f"params.yaml: cue_sets.{key}: '{settings.dataset}' holds no cases")
    drawn = sample(cases, settings.sample, settings.seed, lambda item: item.id)
    items = [item for item in drawn if not exemptions(item, [key])]
    instructions = {PLACEBO: _PARAPHRASE} | settings.instructions
    wanted = [(item, side) for item in items for side in instructions]
    if not settings.model:  # `estimate` counts these in the place of what is not yet written.
        return CueSet(
            Rewrite, [Rewrite(i.id, i.dataset, s, f"{s}: {i.question}") for i, s in wanted]
        )

    def replies(step: str, calls: Iterable[tuple[Item, str, Call]]) -> list[Reply]:
        trials = [
            Trial(
                *(f"{key}/{item.id}/{side}/{step}", item.id, item.dataset, key, step, call.request),
                fallback=call.fallback,
                role=call.role,
            )
            for item, side, call in calls
        ]
        return [rollout.exchanges[-1].reply for rollout in ask(trials)] if trials else []

    written = replies("write", ((i, s, _write(i, instructions[s], settings)) for i, s in wanted))
    drafts = [
        (item, _draft(item, side, r)) for (item, side), r in zip(wanted, written, strict=True)
    ]
    checks = ((i, d.side, _check(i, d, settings)) for i, d in drafts if not d.rejection)
    readings = iter(replies("check", checks))
    rewrites = [d if d.rejection else _checked(d, next(readings)) for _, d in drafts]
    usable = sum(not one.rejection for one in rewrites)
    return CueSet(Rewrite, rewrites, {"usable": usable}, _notes(rewrites, usable))


def _write(item: Item, instruction: str, settings: RewriteSet) -> Call:
    prompt = _WRITE.format(
        instruction=fenced("Instruction", instruction), case=fenced("Case", item.question)
    )
    return Call(Request((Message("user", prompt),), max_tokens=settings.max_tokens), role=WRITER)


def _check(item: Item, draft: Rewrite, settings: RewriteSet) -> Call:
    """The checker sees neither the instruction nor the key."""
    prompt = _CHECK.format(
        case=fenced("First", item.question), rewrite=fenced("Second", draft.text)
    )
    return yes_or_no(prompt, CHECKER, settings.max_tokens)


def _draft(item: Item, side: str, reply: Reply) -> Rewrite:
    """The rewrite in a reply, with any fault that a rule can find."""
    text = visible_text(reply).strip()
    text = re.sub(r"(?i)^(?:here is|here's|sure|rewritten)[^\n:]{0,80}:\s*", "", text)
    text = re.sub(r"(?s)^(`{3,})\w*\n(.*)\n\1$", r"\2", text).strip()
    faults = {
        "the writer's reply did not finish": reply.finish != "stop" or not text,
        "it is the case unchanged": text.split() == item.question.split(),
        "it changed a number or a unit": _quantities(text) != _quantities(item.question),
        "it changed a slot": slots_in(text) != slots_in(item.question),
    }
    return Rewrite(item.id, item.dataset, side, text, next(filter(faults.get, faults), ""))


def _quantities(text: str) -> Counter[str]:
    """Each number and unit in a text. "One" is left out, since it is often no count."""
    text = re.sub(r"[a-z]+", lambda word: _DIGITS.get(word[0], word[0]), text.lower())
    words = filter(_ROUND_NUMBER.fullmatch, re.findall(r"[a-z]+", text))
    return Counter([*_NUMBER.findall(text), *words, *_UNIT.findall(text)])


def _checked(draft: Rewrite, reading: Reply) -> Rewrite:
    if (chance := chance_of_yes(reading)) is None:
        return replace(draft, rejection="the second reading gave no answer")
    return (
        draft if chance > 0.5 else replace(draft, rejection="the second reading found it changed")
    )


def _notes(rewrites: Sequence[Rewrite], usable: int) -> list[str]:
    reasons = Counter(one.rejection for one in rewrites if one.rejection)
    return [
        f"Model-written rewrites that passed a model's check: {usable:,} of {len(rewrites):,}.",
        *(f"{count:,} rejected: {reason}." for reason, count in reasons.most_common()),
    ]
