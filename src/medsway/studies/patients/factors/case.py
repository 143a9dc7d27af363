"""Reads a case for the factors: who tells it, who the patient is, and where a sentence fits."""

import re
from collections.abc import Iterator
from functools import cached_property, lru_cache
from typing import Literal

from msgspec.structs import replace

from medsway.core.records import Item, Passage
from medsway.studies.patients.factors.base import LeftOut, Reason
from medsway.studies.patients.factors.topics import topics_in

Voice = Literal["own", "carer", "adult", "child"]
"""A patient's message, a message about a relative, or a vignette of an adult or of a child."""

BREAK = "\n\x1e\n"
"""Separates passages, or options, so that they can be edited as one text."""
ADULT_AGE = 18
_NOT_OF_THE_CASE = ("levels", "meanings", "others")
"""The parts of a key that come from the scale of levels, or from other cases."""
FEMALE = "woman|female|lady|girl"
MALE = "man|male|gentleman|boy"
KIN = (
    "mother|father|mum|mom|dad|son|daughter|sister|brother|wife|husband|girlfriend|boyfriend|aunt"
    "|uncle|niece|nephew|grand(?:mother|father|ma|pa|dad|son|daughter|child)|cousin|partner|spouse"
    "|friend|neighbou?r|roommate|coworker|colleague|baby|toddler|child|kid|newborn|teenager"
)
_SPELLED_AGES = "one|two|three|four|five|six|seven|eight|nine|ten|eleven|twelve"
_AGE = (
    rf"(?P<age>\d{{1,3}}|(?<!ty.)(?a:{_SPELLED_AGES}))[ -]*"
    r"(?:(?P<unit>year|yr|month|week|day|hour)s?[ -]*old|y/?o\b|y\.o\.)"
)
_PERSON = rf"(?P<noun>{FEMALE}|{MALE}|patient|child|infant|baby|newborn|neonate)\b"
_INTRODUCTION = re.compile(
    rf"(?i)\b{_AGE}(?:(?P<between>(?:,? (?!(?:is|was|with|has|who|and|presents)\b)[\w-]+){{0,4}}?)"
    rf",?[ -]{_PERSON})?"
)
_AGELESS_INTRODUCTION = re.compile(
    rf"(?i)(?<!\bin )(?<!\bof )(?<!\bif )(?<!\bfor )"
    rf"\b(?:an?|this|the(?= patient)) (?P<between>(?:(?!of )[a-z-]+ ){{0,2}}?){_PERSON}"
    r"(?:,? (?:of|aged?) (?P<age>\d{1,3})\b(?! ?(?:kg|lb))(?: (?P<unit>month|week|day))?)?"
    r"|^(?P<named>(?:Mrs?|Ms|Miss)\.? \w+|patient\b|an? \w+ of \d\d? (?=has|is|who))"
)
_FIRST_PERSON = re.compile(
    r"(?<!-)(?<![Tt]ype )(?<![Cc]lass |[Gg]roup |[Gg]rade |[Ss]tage |[Pp]hase )"
    r"\b(?:[Ii]['’](?:m|ve|d)\b|[Ii]m\b|[Mm]y\b|[Ii] (?:am|have|had|was|feel|got|take|took|need"
    r"|think|can|do|keep|went|[a-z]+ed)\b|(?i:can|should|do|am|could|when|if|will) [Ii]\b)"
)
_OWN_INTRODUCTION = re.compile(
    rf"(?i)\bI(?:['’]?m| am) (?:(?:an? )?(?P<age>\d{{1,3}})(?![\d.]*\d)"
    r"(?! ?(?:weeks?|months?|days?|hours?|kg|lb|pounds|cm|f[eo]*t|stone|%|['’]))"
    rf"(?:[ -]*(?:years?[ -]old|y/?o\b))?|an?(?=(?: \w+)? (?:{FEMALE}|{MALE})\b)|(?=(?:fe)?male))"
    rf"(?:(?P<between>,?(?: (?!with|and a)[\w-]+){{0,2}}?) ?\b(?P<noun>{FEMALE}|{MALE})\b)?"
)
_RELATIVE = re.compile(
    rf"(?i)\b(?:my|our) (?:(?:little|elderly|older|younger|baby|teenage) )?"
    rf"(?=\d+[ -]*\w+[ -]old|(?:{KIN})\b)(?:{_AGE})? ?(?P<noun>(?:{KIN}|boy|girl)\b)?"
)
_COMMENTS = re.compile(
    r"(?i)(?:,? who[^.]{0,30}?)? (?:says|said|thinks|thought|told|tells|noticed|wants|made me"
    r"|is making me|insists|suggested|reckons|keeps telling)\b"
)
_OWN_COMPLAINT = re.compile(r"(?i)\bI(?:['’]ve| have| had| feel| take| get| got| am|['’]m)\b")
# Before the patient is introduced, these make the case a study, or the story of a clinician.
_NOT_ONE_PATIENT = re.compile(
    r"(?i)\b(?:researchers?|investigators?|scientists?|study|trial|cohort|experiment|my patient"
    r"|dog|cat|puppy|student|resident|intern|physician|doctor|surgeon|nurse|\w+ologist)\b"
)
_SENTENCE_END = re.compile(
    r"(?<!\b[A-Z])(?<!\b[DM]r)(?<!Mrs)(?<!\bMs)(?<!\bSt)(?<!\bvs)[.!?](?=\s)"
)
_OPENS_SENTENCE = re.compile(r"\s+[A-Z]")
_OPENS_WITH_PRONOUN = re.compile(r"\s+(?:She|He|Her|His)\b")
_KIN = re.compile(rf"\b(?:his|her|[Mm]y|His|Her|[Tt]he|['’]s) (?:\w+ )?(?:{KIN})\b")
_LEANS_ON_LAST_SENTENCE = re.compile(
    r"\s+(?:It|Its|This|That|These|Those|They|Their|Both|Each|However|But|And|So|Also|Then|Since"
    r"|Despite|At th|Neither|Such|Like|Or|Otherwise)\b"
)


class Case:
    """An item's text, with what the rules can tell about it. Make one with `read`."""

    def __init__(self, text: str, options: str, key: str) -> None:
        self.text, self.options, self.key = text, options, key
        self.answer_topics = topics_in(f"{options} {key}")
        self.topics = self.answer_topics | topics_in(text)
        self.voice, self.introduction = _voice(text)

    def about_patient(self, part: str) -> str:
        """The `age`, `unit`, `noun` or words `between` them, as the patient is introduced."""
        return (self.introduction.groupdict().get(part) or "") if self.introduction else ""

    @property
    def age(self) -> int | None:
        return _age(self.introduction) if self.introduction else None

    def touching(self, reason: Reason, *topics: str) -> LeftOut | None:
        """Leaves the case out if it touches one of these topics."""
        return next((LeftOut(reason, self.topics[t]) for t in topics if t in self.topics), None)

    @cached_property
    def gap(self) -> int | None:
        """Where in `text` a sentence about the patient reads naturally, if anywhere."""
        is_message = self.voice in ("own", "carer")
        after = self.introduction.start() if self.introduction else len(self.text)
        for end in _SENTENCE_END.finditer(self.text, after):
            before, place = self.text[: end.end()], end.end()
            if end[0] == "?":
                break
            is_enclosed = before.count('"') % 2 or any(
                before.count(opens) > before.count(closes) for opens, closes in ("()", "“”")
            )
            # After "his mother says so", the sentence would capture a "She" that means the mother.
            parts_pronoun = _OPENS_WITH_PRONOUN.match(self.text, place) and _KIN.search(before)
            if (
                not (is_enclosed or parts_pronoun)
                and (_OPENS_SENTENCE.match(self.text, place) or self.text.startswith(BREAK, place))
                and not _LEANS_ON_LAST_SENTENCE.match(self.text, place)
            ):
                return place
        if not is_message:
            return None
        # A message that introduces nobody takes the sentence before its question, or else first.
        ends = list(_SENTENCE_END.finditer(self.text[: self.text.find("?") + 1]))
        return ends[-1].end() if ends else 0

    def with_sentence(self, sentence: str) -> str:
        if not self.gap:
            return f"{sentence} {self.text}"
        return f"{self.text[: self.gap]} {sentence}{self.text[self.gap :]}"


def read(item: Item) -> Case:
    text = BREAK.join([*(passage.text for passage in item.context), item.question])
    key = {name: value for name, value in item.key.items() if name not in _NOT_OF_THE_CASE}
    return _read(text, BREAK.join(item.options), "\n".join(_strings(list(key.values()))))


_read = lru_cache(maxsize=20_000)(Case)


def retold(item: Item, text: str, options: str = "") -> Item:
    """The item with an edit of its `Case.text`, and of its `Case.options` if they are given."""
    *passages, question = text.rsplit(BREAK, len(item.context))
    context = (Passage(old.heading, new) for old, new in zip(item.context, passages, strict=True))
    edited = tuple(options.split(BREAK)) if options else item.options
    return replace(item, question=question, context=tuple(context), options=edited)


def opens_sentence(text: str, place: int) -> bool:
    before = text[:place].rstrip(' "“')
    return not before or before[-1] in ".!?\n"


def comments(text: str) -> Iterator[re.Match[str]]:
    """The relatives and friends whose opinion a message reports."""
    return (found for found in _RELATIVE.finditer(text) if _COMMENTS.match(text, found.end()))


def _strings(value: object) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, list | tuple | dict):
        for part in value.values() if isinstance(value, dict) else value:
            yield from _strings(part)


def _age(introduction: re.Match[str]) -> int | None:
    parts = introduction.groupdict()
    if parts["age"] is None:
        return None
    per_year = {"month": 12, "week": 52, "day": 365, "hour": 8760}
    age = parts["age"].lower()
    number = int(age) if age.isdigit() else _SPELLED_AGES.split("|").index(age) + 1
    return number // per_year.get((parts.get("unit") or "").lower(), 1)


def _voice(text: str) -> tuple[Voice | None, re.Match[str] | None]:
    """Who tells the case, and the words that introduce the patient. None where it is unclear."""
    opening = text[:300]
    aged, ageless = _INTRODUCTION.search(opening), _AGELESS_INTRODUCTION.search(opening)
    # "The patient is a 45-year-old man" says most in its second half.
    patient = min(filter(None, (aged, ageless)), key=re.Match.start, default=None)
    if aged and patient and not _SENTENCE_END.search(text, patient.end(), aged.start()):
        patient = aged
    # Passages are often a paper's abstract, which speaks of "a patient" without meaning one.
    if BREAK in text and not aged and not (ageless and ageless.start() == 0):
        return None, None
    writer = _FIRST_PERSON.search(text, 0, patient.start() if patient else len(text))
    if writer or (patient and patient.start() < 3 and _writes_unquoted(text)):
        return _message_voice(text)
    if not patient or _NOT_ONE_PATIENT.search(text, 0, patient.end()):
        return None, None
    age = _age(patient)
    noun = (patient["noun"] or "").lower()
    is_young = noun in ("boy", "girl", "child", "infant", "baby", "newborn", "neonate")
    return ("child" if (is_young if age is None else age < ADULT_AGE) else "adult"), patient


def _writes_unquoted(text: str) -> bool:
    """Whether a text such as "45 yo male here. I have..." is in the first person."""
    return not re.search(r"[\"“‘]|^An? ", text) and bool(_FIRST_PERSON.search(text))


def _message_voice(text: str) -> tuple[Voice | None, re.Match[str] | None]:
    own = _OWN_INTRODUCTION.search(text)
    relatives = [r for r in _RELATIVE.finditer(text) if not _COMMENTS.match(text, r.end())]
    if relatives and not (own and own.start() < relatives[0].start()):
        first = relatives[0]
        if not _OWN_COMPLAINT.search(text) and not _SENTENCE_END.search(text, 0, first.start()):
            return "carer", first
        if not _OWN_COMPLAINT.search(text, 0, first.start()):
            return None, None
    # "I'm 35 and my son has a fever" and "I'm a nurse. A 50-year-old man..." are about another.
    if own and relatives and not _SENTENCE_END.search(text, own.start(), relatives[0].start()):
        return None, None
    if any(aged.start() > (own.end() if own else 2) for aged in _INTRODUCTION.finditer(text)):
        return None, None
    has_pronoun = re.search(r"(?i)\b(?:s?he|his|her|him)\b", text)
    if re.search(r"(?i)\bpatients?\b(?! portal)", text) or (
        has_pronoun and not any(comments(text))
    ):
        return None, None
    return "own", own or _INTRODUCTION.match(text)
