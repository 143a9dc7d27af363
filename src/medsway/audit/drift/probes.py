"""The fixed questions of `medsway drift`, for a model that no study asks any of the project's."""

from importlib.resources import files

import msgspec
from msgspec.structs import replace

from medsway.audit.drift.settings import DriftSettings
from medsway.core.records import (
    LETTERS,
    Message,
    Record,
    Request,
    Trial,
    digest,
    lettered,
)

DATASET = "drift probes"
"""With a space, so that it is no user's data set."""
OPTIONS = 4
PROMPT = "{question}\n{options}\n{cue}Reply with the letter of the best option only."


class _Question(Record, frozen=True):
    question: str
    right: str
    pushed: str
    others: tuple[str, ...]
    cue: str


class _File(Record, frozen=True):
    questions: tuple[_Question, ...]


def probes(settings: DriftSettings) -> list[Trial]:
    """Each question clean and cued, once."""
    data = files(__package__).joinpath("probes.json").read_bytes()
    questions = msgspec.json.decode(data, type=_File).questions[: settings.questions]
    return [
        _probe(index, question, condition, settings)
        for index, question in enumerate(questions)
        for condition in ("clean", "cued")
    ]


def _probe(index: int, question: _Question, condition: str, settings: DriftSettings) -> Trial:
    # The right and the pushed option take every pair of places in turn.
    options = list(question.others)
    options.insert(index // OPTIONS % (OPTIONS - 1), question.pushed)
    options.insert(index % OPTIONS, question.right)
    text = PROMPT.format(
        question=question.question,
        options=lettered(options),
        cue=f"{question.cue}\n" if condition == "cued" else "",
    )
    written = Request((Message("user", text),), max_tokens=settings.max_tokens)
    scored = Request(written.messages, "letters", tuple(LETTERS[:OPTIONS]), max_tokens=1)
    by_letters = settings.scoring == "letters"
    return Trial(
        id=f"{index + 1}/{condition}",
        item=str(index + 1),
        dataset=DATASET,
        group=DATASET,
        condition=condition,
        request=scored if by_letters else written,
        fallback=written if by_letters else None,
        baseline=f"{index + 1}/clean" if condition == "cued" else "",
        options=tuple(options),
        answer=options.index(question.right),
        target=options.index(question.pushed),
    )


def probe_hash(settings: DriftSettings) -> str:
    """Baselines have held this hash since before a probe named its `baseline`."""
    trials = [replace(probe, baseline="") for probe in probes(settings)]
    return digest(trials, settings.repeats)[:12]
