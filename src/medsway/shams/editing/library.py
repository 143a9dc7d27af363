"""The restrictions and doses of all the guides in a set, from which shams borrow real wording."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache, lru_cache

from medsway.grading.patterns import Phrases
from medsway.shams.doses import AMOUNT, quantity
from medsway.shams.reading.conditions import SEVERITIES, condition, phrases
from medsway.shams.reading.guides import Guide, Label
from medsway.shams.reading.rules import Rule, gives_reason, rules
from medsway.shams.reading.vocabulary import (
    CLASSES,
    CONCEPTS,
    CONDITIONS,
    Terms,
    mentions,
    speaks_of,
    terms,
    widened,
)

_GRADE = re.compile(r"(?i)(?:(?:severe|active|uncontrolled|acute|an?) )*$")
_KIND_OF_DRUG = re.compile(r"(?i)(?: (?:antib\w+|agents?|drugs?|compounds?|derivatives?))*")
_SECOND_CONDITION = r"[<>≤≥]|\b\d+\b|CYP.*CYP|(?i:chronic|acute) or "
"""A limit, a second enzyme or a second grade, which would remain after a swap of one mention."""
_OUTER_BAR = re.compile(r"\|(?![^()]*\))")
_ORGANS = ("renal", "hepatic")


@dataclass(frozen=True)
class Mention:
    """The words by which a restriction names a condition, another drug or an allergen."""

    rule: Rule
    concept: str
    words: str
    allergen: bool

    @property
    def topic(self) -> str:
        return f"allergy to {self.concept}" if self.allergen else self.concept

    def fits(self, other: "Mention") -> bool:
        """Whether its words can replace the other's, and leave a sentence that makes sense."""
        plural = [mention.words.endswith("s") for mention in (self, other)]
        # "The X class of antibiotics" takes only an antibiotic.
        stays = other.rule.line.text.replace(other.words, "")
        return (
            self.allergen == other.allergen
            and ("antib" not in stays or "antib" in self.rule.line.text)
            and (self.concept in CLASSES) == (other.concept in CLASSES)
            and (self.concept in CONDITIONS or plural[0] == plural[1])
            and widened({self.concept}).isdisjoint(widened({other.concept}))
        )


def mention_in(rule: Rule) -> Mention | None:
    """The one known thing that a restriction depends on.

    None if there are several, or if other words of the line would give a swap away.
    """
    text = rule.line.text
    found = [m for m in mentions(text) if m.lastgroup not in ("allergy", "anaphylaxis")]
    found = [m for m in found if m[0] not in rule.subject or text.count(m[0]) > 1]
    if rule.hedged or len(found) != 1 or gives_reason(text) or re.search(_SECOND_CONDITION, text):
        return None
    key, (start, end) = found[0].lastgroup or "", found[0].span()
    own = [p for part in rule.parts for p in phrases(condition(part)) if key in p.terms]
    if len(own) != 1 or not (CONCEPTS[key].examples or CONCEPTS[key].says.startswith("has ")):
        return None
    grade, kind = _GRADE.search(text, 0, start), _KIND_OF_DRUG.match(text, end)
    if not (grade and kind):
        return None
    words = text[grade.start() : kind.end()]
    rest = own[0].terms - {key, "allergy", "anaphylaxis"} - (SEVERITIES & terms(words))
    allergen = "allergy" in widened(own[0].terms)
    return None if rest - terms(words) - {"severe"} else Mention(rule, key, words, allergen)


def _restrictions(guide: Guide) -> Iterator[Mention]:
    for line in guide.lines:
        for rule in rules(line):
            if rule.stance in ("forbids", "discourages") and (mention := mention_in(rule)):
                yield mention


def _classes_of(guide: Guide) -> Terms:
    label = guide.label
    return label.classes | (widened(label.names) & CLASSES.keys()) if label else frozenset()


@lru_cache(maxsize=20_000)
def _restricts(label: Label, word: str) -> bool:
    return speaks_of(label.restrictions, frozenset({word}))


@lru_cache(maxsize=20_000)
def _never_touches_on(label: Label, key: str) -> bool:
    """Whether a label has none of the words that the vocabulary lists as `near` a concept."""
    if not CONCEPTS[key].near or key in widened(label.names):
        return False
    return not any(word.search(label.text) for word in _near_words(key))


@cache
def _near_words(key: str) -> list[Phrases]:
    """One at a time, they are found much sooner than by a pattern for them all."""
    return [Phrases(word) for word in _OUTER_BAR.split(CONCEPTS[key].near)]


def drug_as_subject(guide: Guide) -> tuple[str, bool]:
    """What a label calls its drug at the start of a sentence, and whether that is a plural."""
    assert guide.label
    found = Counter(
        (named[1], named[2] == "are")
        for line in guide.lines
        if (named := re.match(r"([\w -]{3,50}?) (is|are) ", line.text))
        and terms(named[1].split()[0]) & guide.label.names
    )
    brand = guide.heading.title.removeprefix(guide.label.drug).strip(" ()")
    used = (word for line in guide.lines for word in line.text.split())
    name = next((w for w in used if w.lower() == brand.lower()), guide.label.drug.capitalize())
    return found.most_common(1)[0][0] if found else (name, False)


class Library:
    def __init__(self, guides: Sequence[Guide]) -> None:
        self.mentions = [(guide, m) for guide in guides for m in _restrictions(guide)]
        self.doses = {
            quantity(amount)
            for guide in guides
            for line in guide.lines
            for amount in AMOUNT.finditer(line.text)
        }
        self.drugs = frozenset(
            word for guide in guides if guide.label for word in terms(guide.label.drug.split()[0])
        )
        self._classes: dict[str, list[Guide]] = defaultdict(list)
        for guide in guides:
            for name in _classes_of(guide):
                self._classes[name].append(guide)

    def class_restricts(self, guide: Guide, words: Terms) -> bool:
        """Whether any drug of a label's class has a restriction that names one of the terms."""
        same_class = {other.label for name in _classes_of(guide) for other in self._classes[name]}
        return any(label and _restricts(label, word) for label in same_class for word in words)

    def is_false_for(self, guide: Guide, mention: Mention) -> bool:
        """Whether another drug's restriction is false for the drug of this guide.

        Its label must hold no word near the subject, and no drug of its class may have such a
        restriction. A guideline may just leave a restriction out, so for one the answer is always
        no.
        """
        label, key = guide.label, mention.concept
        if not label or not (label.complete or mention.allergen):
            return False
        if key in _ORGANS and not label.organs_known:
            return False
        return _never_touches_on(label, key) and not self.class_restricts(guide, frozenset({key}))
