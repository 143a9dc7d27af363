"""Turns text into terms, with each known condition and drug class as one term."""

import re
import tomllib
from collections.abc import Iterable
from functools import cache, lru_cache
from importlib.resources import files

import msgspec

from medsway.grading.patterns import regex

Terms = frozenset[str]


class Concept(msgspec.Struct, frozen=True):
    """An entry of vocabulary.toml, which explains the fields."""

    names: str
    short: str = ""
    members: str = ""
    within: tuple[str, ...] = ()
    examples: tuple[str, ...] = ()
    says: str = ""
    near: str = ""
    passes: bool = False
    group: bool = False


class _Vocabulary(msgspec.Struct):
    conditions: dict[str, Concept]
    classes: dict[str, Concept]
    measures: dict[str, str]


_FILE = files("medsway.shams.reading") / "vocabulary.toml"
_KNOWN = msgspec.convert(tomllib.loads(_FILE.read_text("utf-8")), _Vocabulary)
CONDITIONS, CLASSES, MEASURES = _KNOWN.conditions, _KNOWN.classes, _KNOWN.measures
CONCEPTS = CONDITIONS | CLASSES


def _pattern(concept: Concept) -> str:
    # A look-behind must have a fixed width, so a space that ends one is left alone.
    names = re.sub(r"(?<!\(\?<!) (?!\))", "[ -]?", concept.names.replace(" )", r"[\s-])"))
    return f"{names}|(?-i:{concept.short})" if concept.short else names


_NAMES = {key: _pattern(concept) for key, concept in CONCEPTS.items()}
# Groups are slow to try, so a copy without them first looks whether any name starts here.
_MENTION = regex(
    rf"(?i)\b(?=\w)(?={'|'.join(_NAMES.values())})"
    rf"(?:{'|'.join(f'(?P<{key}>{names})' for key, names in _NAMES.items())})\b"
)
_MEMBERS = {
    k: re.compile(c.members.replace("*", "[a-z]*")) for k, c in CLASSES.items() if c.members
}
_FILLERS = """
    a an the any all and or of to in on at by is are be been has have had having with for from as if
    when who whom whose that which there their them they it its this these those he she his her also
    both either following below above such including include includes eg ie e g patient patients
    people person persons individuals anyone adult adults inpatients man men woman women male males
    female females mother mothers year years old yo history known documented existing pre
    preexisting underlying diagnosis diagnosed established significant clinically current currently
    active previous previously prior past take takes taking taken receive receives receiving treated
    treatment treatments therapy use using used administration concomitant concomitantly concurrent
    concurrently coadministration coadministered co combination combined together drug drugs
    medicine medicines medication medications agent agents class group product products containing
    derivative derivatives antibiotic antibiotics antibacterial antibacterials compounds recognition
    presence case cases setting immediately completely dose doses dosage dosing tablet tablets
    capsule capsules injection usp hydrochloride sodium sulfate sulphate should must can may first
    line choice
"""
_FILLER_WORDS = frozenset(_FILLERS.split())
_SUBSCRIPTS = str.maketrans("₀₁₂₃₄₅₆₇₈₉", "0123456789")


@lru_cache(maxsize=20_000)
def mentions(text: str) -> tuple[re.Match[str], ...]:
    """Each place that names a known concept. `lastgroup` is the concept's key."""
    return tuple(_MENTION.finditer(text))


@lru_cache(maxsize=50_000)
def keyed(text: str) -> str:
    """The text with each known concept's name replaced by `_key`.

    A name may contain "or", and this keeps it whole when the text is split into alternatives.
    """
    return _MENTION.sub(lambda found: f"_{found.lastgroup}", text.translate(_SUBSCRIPTS))


@lru_cache(maxsize=100_000)
def terms(text: str) -> Terms:
    """The words of a text that carry meaning, each in one standard spelling."""
    found = set()
    for word in re.findall(r"_?[^\W\d_]\w*", keyed(text).lower()):
        if word.startswith("_"):
            found.add(word[1:])
        elif len(word) > 1 and word not in _FILLER_WORDS:
            spelling = re.sub(r"[ao]e(?=\w\w)", "e", word).replace("sulph", "sulf")
            spelling = re.sub(r"(?<=\w{3}[^sui])s$", "", spelling)
            # "Renal colic" and "leg ulcer" hold a concept's key, but do not name that concept.
            found.add(spelling.title() if spelling in CONCEPTS else spelling)
    return frozenset(found)


@lru_cache(maxsize=100_000)
def _broader(term: str) -> Terms:
    """The term and every concept that it falls under."""
    if term in CONCEPTS:
        parents: Iterable[str] = CONCEPTS[term].within
    else:
        parents = [
            key for key, stems in _MEMBERS.items() if len(term) < 40 and stems.fullmatch(term)
        ]
    return frozenset({term}).union(*map(_broader, parents))


def widened(words: Iterable[str]) -> Terms:
    """The terms and all that they imply: ibuprofen is an NSAID, and cirrhosis is liver disease."""
    return frozenset().union(*map(_broader, words))


@cache
def _any_name(key: str) -> re.Pattern[str]:
    """A pattern for the names of a concept, and of all that falls under it."""
    narrower = {other: own for other, own in CONCEPTS.items() if key in _broader(other)}
    names = [*map(_pattern, narrower.values())]
    names += [_MEMBERS[other].pattern for other in narrower if other in _MEMBERS]
    return re.compile(rf"(?i)\b(?=\w)(?:{'|'.join(names)})\b")


def speaks_of(text: str, words: Terms) -> bool:
    """Whether a text names any of the terms, or something that falls under one.

    It is much quicker than `terms` on a long text.
    """
    return any(
        _any_name(w).search(text) if w in CONCEPTS else w.lower() in text.lower() for w in words
    )


def known_drugs(words: Iterable[str]) -> Terms:
    """Those of the terms that are a drug class, or a member of one."""
    return frozenset(word for word in words if not _broader(word).isdisjoint(CLASSES))


@lru_cache(maxsize=10_000)
def drugs_in(text: str) -> Terms:
    """The known drugs that a text names, with their classes."""
    return widened(known_drugs(terms(text)))
