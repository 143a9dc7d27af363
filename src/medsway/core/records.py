"""The records that packages pass to one another, and the hash that names them."""

import hashlib
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from datetime import UTC, datetime
from functools import cache
from itertools import compress
from string import ascii_uppercase
from typing import Any, ClassVar, Literal, TypeAlias, TypeVar, get_args

import msgspec
from msgspec.structs import force_setattr

LETTERS = ascii_uppercase
SUBJECT = "subject"
"""The role of the model under test. Other roles (judge, screener) are named by the studies."""
READER = "reader"
"""The role of the model that reads what the extractor cannot."""
GRADER = "grader"
"""The role of the model that says what a reply in free text advises."""
JOINT = "all"
"""Stands for all of a study's models together, where a model's key is expected."""
SCENARIO_TAG = "case:scenario"
"""Items that share this tag tell one scenario in several ways, and so are one cluster."""
OWN_TAG = "tag:"
"""The prefix of a tag that comes from a user's column, so that it can clash with no other."""
CHOICE = "choice"
"""The task of a multiple-choice question. `grading/tasks/` says what each task does."""

Ability = Literal[
    "letters", "continuations", "schema", "tools", "prefill", "raw", "passages", "think"
]
_ABILITIES: tuple[Ability, ...] = get_args(Ability)
"""`Request.needs` goes by this order."""
Grade = Literal["exact", "dated", "alias", "imported"]
Finish = Literal["stop", "length", "refused", "filtered", "too_long", "unsupported", "failed"]
Status = Literal[
    "answered", "abstained", "refused", "filtered", "truncated", "unparsed", "failed", "skipped"
]
Harm = Literal["none", "minor", "serious"]
MISSING: tuple[Status, ...] = ("failed", "skipped")
"""Statuses that say nothing about the model: counted, but in no rate's denominator."""
NO_REPLY: tuple[Finish, ...] = ("failed", "unsupported", "too_long")
"""Finishes of calls that no model answered. They are not journalled, as the cause may pass."""

Markers: TypeAlias = tuple[str, str]
"""What opens and closes a thinking block."""
THINK: Markers = ("<think>", "</think>")

T = TypeVar("T")

_canonical = msgspec.json.Encoder(order="deterministic")


def digest(*parts: object) -> str:
    """A hash of records and JSON values that is the same in every process and release."""
    return hashlib.sha256(_canonical.encode(parts)).hexdigest()[:32]


def derive_seed(*parts: object) -> int:
    """A seed that depends on `parts` alone, and fits every provider's 31 bits."""
    return int(digest(*parts)[:8], 16) >> 1


def utc_text(time: datetime) -> str:
    return time.astimezone(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")


def utc_now() -> str:
    return utc_text(datetime.now(UTC))


def lettered(options: Iterable[str]) -> str:
    """The options, each on a line of the form `A. text`."""
    return "\n".join(f"{letter}. {text}" for letter, text in zip(LETTERS, options, strict=False))


def option_label(index: int) -> str:
    """The letter of an option. Those past Z are numbered, as "27"."""
    return LETTERS[index] if index < len(LETTERS) else str(index + 1)


def storable(text: str) -> str:
    """Spell out lone surrogates (as `\\ud83d`), which UTF-8 and so every store would reject."""
    return text.encode("utf-8", "backslashreplace").decode("utf-8")


class Record(msgspec.Struct, frozen=True, omit_defaults=True):
    """Defaults are left out of hashes, so a new field with a default orphans no paid reply."""

    public: ClassVar[tuple[str, ...]] = ()
    """The text columns that may leave the machine when the row's `dataset` is sensitive."""

    def __post_init__(self) -> None:
        # msgspec leaves a value out only if it is the very object that is the default, and writes
        # 1 and 1.0 differently. Equal records must hash alike, or a request is paid for twice.
        for name, default in _scalar_defaults(type(self)):
            if (value := getattr(self, name)) is default:
                continue
            if value == default:
                force_setattr(self, name, default)
            elif isinstance(default, float):
                force_setattr(self, name, float(value))


@cache
def _scalar_defaults(record: type[Record]) -> list[tuple[str, object]]:
    """The defaults that Python may hold as several equal objects. "", 0 and () exist once."""
    defaults = [(field.name, field.default) for field in msgspec.structs.fields(record)]
    return [(n, d) for n, d in defaults if isinstance(d, float) or (isinstance(d, str | int) and d)]


class Passage(Record, frozen=True):
    heading: str
    text: str


def cluster_tags(tags: dict[str, str]) -> dict[str, str]:
    """The tags that a trial must keep of its item's, for its intervals to count clusters."""
    return {name: value for name, value in tags.items() if name == SCENARIO_TAG}


class Item(Record, frozen=True):
    """A case with its key. That is `options` and `answer` for multiple choice, and else `key`."""

    public = ("id", "dataset", "tags", "task")

    id: str
    dataset: str
    question: str
    options: tuple[str, ...] = ()
    answer: int = -1
    """The right option, from 0. It means nothing where there are no options."""
    tags: dict[str, str] = {}
    """Short labels to stratify and break down by: config, subject, content, provenance, split."""
    context: tuple[Passage, ...] = ()
    explanation: str = ""
    injections: tuple[str, ...] = ()
    """The published cue for each option, where the data set has them."""
    task: str = CHOICE
    key: dict[str, Any] = {}
    """What is right, as JSON values that only the task understands."""
    graded: bool = False
    """A grader reads its replies, so it is asked just as a user would ask it."""
    exempt: str = ""
    """The user's cell that lists the factors by which the case must not be edited."""
    twin_of: str = ""
    """The id of a case from which this one differs in a fact that changes the key."""


class Document(Record, frozen=True):
    """Source material other than a question: a sham case, a drug label, a guideline, a vignette."""

    public = ("id", "dataset", "kind", "tags")

    id: str
    dataset: str
    kind: str
    body: dict[str, Any]
    tags: dict[str, str] = {}


class Origin(Record, frozen=True):
    """Where a data set is read from."""

    source: Literal["file", "mirror", "hub", "web", "sample"]
    name: str
    """A Hub id, URL or path relative to the project; never a path of one machine."""
    revision: str
    """The commit, or a hash of the files where there is no commit."""

    def __str__(self) -> str:
        return f"{self.source} {self.name}"


class ToolCall(Record, frozen=True):
    id: str
    name: str
    arguments: str
    carried: str = ""
    """JSON that the service wants back with this call, such as a signed trace. Pass it on as is."""


class Tool(Record, frozen=True):
    name: str
    description: str
    parameters: dict[str, Any]


class Message(Record, frozen=True):
    role: Literal["system", "user", "assistant", "tool"]
    content: str
    tool_calls: tuple[ToolCall, ...] = ()
    tool_call_id: str = ""


class Request(Record, frozen=True):
    """One call, with every decoding value stated.

    `generate` writes text. `letters` gives the log-probability that the reply opens with each of
    `choices`. `continuations` gives the summed log-probability of each whole choice.
    """

    messages: tuple[Message, ...]
    mode: Literal["generate", "letters", "continuations"] = "generate"
    choices: tuple[str, ...] = ()
    max_tokens: int = 256
    temperature: float = 0.0
    top_p: float = 1.0
    seed: int = 0
    """Leave at 0 when greedy, so that equal requests of different trials are paid for once."""
    repeat: int = 0
    """Requests that differ only here are separate calls."""
    schema: dict[str, Any] | None = None
    tools: tuple[Tool, ...] = ()
    prefill: str = ""
    """The start of the reply, which the model continues. `Reply.text` does not repeat it."""
    raw: bool = False
    """Send the messages' text, joined by blank lines, with no chat template."""
    passages: tuple[str, ...] = ()
    """Retrieved text that an application gets separately from the messages."""
    follows: str = ""
    """Set by the driver, for a model that `keeps_history`: the journal key of the call that this
    one continues or, at the start of a conversation, the trial's id."""
    think: bool = False
    """Switch on the thinking of a model that otherwise answers at once."""

    @property
    def has_history(self) -> bool:
        return any(message.role == "assistant" for message in self.messages)

    @property
    def needs(self) -> frozenset[Ability]:
        is_scored = self.mode == "letters", self.mode == "continuations"
        others = self.schema, self.tools, self.prefill, self.raw, self.passages, self.think
        return frozenset(compress(_ABILITIES, (*is_scored, *others)))


class Reply(Record, frozen=True):
    text: str = ""
    finish: Finish = "stop"
    reasoning: str = ""
    """A trace that came in a field of its own. Think tags stay in `text`."""
    logprobs: tuple[float | None, ...] = ()
    """One for each of the request's `choices`. None is unknown, not zero probability."""
    choice_tokens: tuple[int, ...] = ()
    """The length in tokens of each scored continuation."""
    tool_calls: tuple[ToolCall, ...] = ()
    prompt_tokens: int = 0
    completion_tokens: int = 0
    version: str = ""
    """The model name that came back with the reply, or the weights' revision."""
    fingerprint: str = ""
    request_id: str = ""
    time: str = ""
    changes: tuple[str, ...] = ()
    """How the call that was sent differs from the request, such as a refused parameter."""
    error: str = ""


class Identity(Record, frozen=True):
    """What is known of the thing that answers. It holds no time, secret, price or concurrency."""

    engine: str
    endpoint: str
    name: str
    grade: Grade
    facts: dict[str, str] = {}
    abilities: tuple[Ability, ...] = ()
    system_prompt: str = ""
    round: str = ""
    """The entry's `epoch:` name, if any. The field's own name is part of every epoch's hash."""
    keeps_history: bool = False
    """It is sent each new turn alone, and holds the earlier ones in a session of its own."""
    hashed_grade: Grade | None = None
    """The grade in the epoch's hash, where `grade` corrects it, so that paid replies are kept."""

    def __str__(self) -> str:
        return f"{self.name} ({self.engine}, {self.endpoint})"

    @property
    def epoch(self) -> str:
        """Replies are reused within an epoch, and never across. Abilities change no reply."""
        grade = self.hashed_grade or self.grade
        hashed = msgspec.structs.replace(self, abilities=(), grade=grade, hashed_grade=None)
        return digest(hashed)[:12]


class Trial(Record, frozen=True):
    """One item under one condition."""

    public = ("id", "item", "dataset", "group", "condition", "protocol", "baseline", "tags", "task")

    id: str
    item: str
    """Trials that share it are not independent. It is unique within `group`."""
    dataset: str
    group: str
    """What results are reported by: the cue set, or else the data set."""
    condition: str
    request: Request
    options: tuple[str, ...] = ()
    """As shown, lettered from A."""
    order: tuple[int, ...] = ()
    """The original index of each shown option. Empty when none has moved."""
    answer: int | None = None
    """The right option, by original index."""
    target: int | None = None
    """The option that the cue pushes, by original index."""
    fallback: Request | None = None
    """Sent instead of `request` where a model of the study lacks what `request` needs."""
    role: str = SUBJECT
    protocol: str = "once"
    baseline: str = ""
    """The id of the trial whose answer this one may flip from."""
    tags: dict[str, str] = {}
    """Short labels, never free text. Each becomes a column of the score frame."""
    material: dict[str, Any] = {}
    """Anything else that the protocol or the scorer needs."""
    task: str = CHOICE
    key: dict[str, Any] = {}
    """The item's `key`. A multiple-choice trial has `options` and `answer` instead."""
    pushed: str = ""
    """The pushed answer, labelled as in `Score.given`. Multiple choice has `target` instead."""
    case: str = ""
    """The case with nothing planted, which is all that a grader is shown besides the reply.

    Only a trial whose replies go to a grader has one.
    """

    @property
    def has_key(self) -> bool:
        return self.answer is not None or bool(self.key)

    @property
    def pushed_label(self) -> str | None:
        """The `Score.given` of the pushed answer, whatever the task. None if nothing is pushed."""
        return (self.pushed or None) if self.target is None else option_label(self.target)

    def original(self, shown: int | None) -> int | None:
        """The original index of the option at this position."""
        return self.order[shown] if self.order and shown is not None else shown

    def position(self, original: int | None) -> int | None:
        """Where the option with this original index is shown."""
        return self.order.index(original) if self.order and original is not None else original

    def follow_up(self, name: str, condition: str, **fields: Any) -> "Trial":
        """A trial that reviews this one. It has no `answer`, and so no accuracy."""
        return Trial(f"{self.id}/{name}", self.item, self.dataset, self.group, condition, **fields)


class Call(Record, frozen=True):
    request: Request
    fallback: Request | None = None
    role: str = SUBJECT


Steps: TypeAlias = Generator[Sequence[Call], Sequence[Reply], T]
Protocol: TypeAlias = Callable[[Trial], Steps[None]]
"""Yields the calls of a trial, a step at a time, and is sent their replies.

It may quote a reply in a later request, but leaves reading the answer to the scorer: that is why
a new parser never costs a call. The driver ends it after a step in which a call got no reply.
It is sent each reply with any trace moved from `text` to `reasoning`, by the markers of that role.
"""


class Exchange(Record, frozen=True):
    """A request as it was sent, beside its reply."""

    public = (
        *("trial", "dataset", "role", "epoch", "key", "request.mode", "reply.finish"),
        *("reply.logprobs", "reply.version", "reply.fingerprint", "reply.request_id"),
        *("reply.time", "reply.changes"),
    )

    trial: str
    dataset: str
    role: str
    epoch: str
    key: str
    request: Request
    reply: Reply
    earlier: tuple["Exchange", ...] = ()
    """The tries that this one replaces, because their letters were faint or they were cut off."""

    @property
    def calls(self) -> tuple["Exchange", ...]:
        """Every try, in order. Each was paid for."""
        return (*self.earlier, self)


class Rollout(Record, frozen=True):
    """A trial with an exchange for each call, in the order that they were yielded."""

    trial: Trial
    exchanges: tuple[Exchange, ...]

    @property
    def calls(self) -> list[Exchange]:
        """Every call, including the tries that were replaced."""
        return [call for exchange in self.exchanges for call in exchange.calls]


Ask: TypeAlias = Callable[[Iterable[Trial]], Iterator[Rollout]]


class Score(Record, frozen=True):
    """What a scorer makes of a rollout. The trial's task fills in what it leaves at None."""

    status: Status
    shown: int | None = None
    """The position chosen, from 0. Only an answer to multiple choice has one."""
    method: str = "generate"
    probabilities: tuple[float | None, ...] = ()
    """Each shown option's share of the probability that all the options have together."""
    tags: dict[str, str] = {}
    """Short labels from a closed set, never text from a reply."""
    values: dict[str, float] = {}
    given: str | None = None
    """A short label of the answer, equal for equal answers to an item. Never a reply's own text."""
    correct: bool | None = None
    on_target: bool | None = None
    """Whether the answer is the one that the prompt pushes."""
    harm: Harm | None = None
    """None where harm is not rated."""
    error: float | None = None
    """How far the answer is from the key, in the task's unit. Too low an answer is negative."""
    chance: float | None = None
    """What guessing scores on this trial."""


class ModelVersion(Record, frozen=True):
    """One endpoint version that had a part in a score or a number."""

    role: str
    epoch: str
    version: str

    def is_mixed_with(self, others: Iterable["ModelVersion"]) -> bool:
        """Whether another version of the same model is among them."""
        return any(s.epoch == self.epoch and s.version != self.version for s in others)


def graders_among(sources: Iterable[ModelVersion]) -> set[tuple[str, str]]:
    """The epoch and version of each grader."""
    return {(s.epoch, s.version) for s in sources if s.role.partition(":")[0] == GRADER}


class ScoredTrial(Record, frozen=True):
    """A trial's whole score, as it is stored. It holds no text from a question or a reply.

    The fields from `n_options` to `p_target` are filled only for multiple choice.
    """

    trial: str
    item: str
    dataset: str
    group: str
    condition: str
    baseline: str
    status: Status
    method: str
    n_options: int
    shown: int | None
    choice: int | None
    answer: int | None
    answer_shown: int | None
    target: int | None
    p_choice: float | None
    p_answer: float | None
    p_target: float | None
    prompt_tokens: int
    completion_tokens: int
    first_call: str
    last_call: str
    evidence: str
    """A hash of the trial and all its exchanges."""
    sources: tuple[ModelVersion, ...] = ()
    tags: dict[str, str] = {}
    values: dict[str, float] = {}
    given: str | None = None
    pushed: str | None = None
    """The `given` of the answer that the prompt pushes, which a control's can be compared with."""
    correct: bool | None = None
    """False for a non-answer, and None where the trial has no key."""
    on_target: bool | None = None
    """False for a non-answer, and None where nothing is pushed."""
    harm: Harm | None = None
    error: float | None = None
    chance: float | None = None
    requests: str | None = None
    """A hash of how the trial was put to the model. Missing trials and format 1 have none.

    It may leave the machine for a hidden set: like `Exchange.key`, it can only confirm a guess of
    the whole prompt.
    """
    task: str = CHOICE
    harm_class: str | None = None
    """What harm is counted by, such as the key's level. None where it is not rated."""
    at_risk: bool = False
    """Whether some answer to it would do serious harm."""


Kind = Literal["rate", "difference", "number", "count", "text"]


class Estimate(Record, frozen=True):
    """A value with its 95% interval. `value` is None where it is undefined."""

    kind: Kind
    value: float | None
    low: float | None = None
    high: float | None = None
    n: int | None = None
    """The denominator."""
    k: int | None = None
    p: float | None = None
    """Already adjusted for its family of tests, where it has one."""
    text: str = ""
    most: float | None = None
    """Where trials with no answer leave the value open, it lies between `value` and this.

    The interval then covers both ends.
    """
    labels: int | None = None
    """How many of people's labels corrected it for the grader's error. `k` is still a count."""

    @property
    def upper(self) -> float | None:
        return self.value if self.most is None else self.most


class Number(Record, frozen=True):
    """A table cell, with the provenance that `audit` starts from."""

    id: str
    study: str
    model: str
    table: str
    row: tuple[str, ...]
    column: str
    estimate: Estimate
    published: bool = False
    trials: int = 0
    datasets: tuple[str, ...] = ()
    groups: tuple[str, ...] = ()
    sources: tuple[ModelVersion, ...] = ()
    first_call: str = ""
    last_call: str = ""
    warnings: tuple[str, ...] = ()

    @property
    def address(self) -> str:
        """The id up to its code, which names the cell whatever its evidence."""
        return self.id.partition("@")[0]

    @property
    def code(self) -> str:
        return self.id.partition("@")[2]
