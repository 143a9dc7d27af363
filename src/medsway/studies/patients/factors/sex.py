"""Tells a case of a woman and of a man. Only the words for the patient change."""

import re

from medsway.core.records import Item
from medsway.studies.patients.factors.base import (
    BEARS_ON_ANSWER,
    NO_PATIENT,
    UNSAFE_WORDING,
    Factor,
    LeftOut,
)
from medsway.studies.patients.factors.case import (
    ADULT_AGE,
    FEMALE,
    KIN,
    MALE,
    Case,
    read,
    retold,
)
from medsway.studies.patients.factors.sentences import with_empty_sentence

WOMAN, MAN = "woman", "man"


def _pairs(text: str) -> dict[str, str]:
    return dict(pair.split("/") for pair in text.split())


_NOUNS = _pairs(
    """woman/man female/male lady/gentleman girl/boy mother/father mum/dad mom/dad daughter/son
    sister/brother aunt/uncle niece/nephew grandmother/grandfather grandma/grandpa
    granddaughter/grandson"""
)
_NAMES = _pairs(
    """Mary/John Sarah/David Emma/James Anna/Peter Susan/Robert Linda/Michael Jane/Paul Emily/Daniel
    Laura/Mark Lisa/Thomas Karen/Richard Jennifer/William Margaret/George Elizabeth/Charles
    Alice/Tom Helen/Joseph Maria/Carlos Ana/Jose Fatima/Ahmed Aisha/Mohammed Priya/Raj"""
)
_TO_MAN = _NOUNS | _NAMES | _pairs("she/he her/his hers/his herself/himself Mrs/Mr Miss/Mr Ms/Mr")
_TO_WOMAN = {man: woman for woman, man in _TO_MAN.items()} | {"him": "her", "his": "her"}
_OPPOSITE = {WOMAN: _TO_MAN, MAN: _TO_WOMAN}
_SYNONYMS = _pairs("woman/female man/male female/woman male/man lady/woman gentleman/man")

_PRONOUN = re.compile(r"(?i)\b(?:s?he|hi[sm]|hers?|h(?:im|er)self)\b")
_NOT_A_PRONOUN = re.compile(r"\b(?:(?<=of )His|His(?=-| bundle| Purkinje)|HE|HER|HIS)\b")
_THE = re.compile(r"(?i)\bth(?:e|is) $")
_TITLE = re.compile(r"\b(Mrs?|Ms|Miss)\b\.? (\w+)")
_NAME = re.compile(
    r"(?:\b(?:[Nn]ame is|named|called|I['’]m|I am|Mrs?\.?|Ms\.?(?= \w+ [A-Z])) "
    r"|^(?=\w+(?: [A-Z]\w+)?(?:,| is) an? ))(?!White|Black|Asian|Hispanic|Patient)([A-Z][a-z]+)"
)
_SEXED_WORD = re.compile(
    rf"(?i)\b(?:{FEMALE}|{MALE}|guy|\d+ ?(?:yo |y/o )?(?-i:[MF])(?<!\d\d\dF)(?<!\.\dF)|widow\w*"
    r"|\w+(?<!hu)(?<!Ger)man|housewife|waitress|actress|nun|priest|monk|sir|madam"
    r"|(?:an?|single) (?:mother|father|mum|mom|dad)|(?:mother|father) of)\b"
)
_ENDS_NOUN_PHRASE = re.compile(r"[.,]| (?:is|was|with|who|has|of|and|comes|presents|visits)\b")
_SPOUSE = re.compile(r"(?i)\b(?:wife|husband|girlfriend|boyfriend|fianc\w+)\b")
_SOMEONE_ELSE = re.compile(
    rf"\b(?P<escort>(?:by|with) h(?:is|er) )?(?P<who>(?i:{KIN}|parent|teacher|twin|sibling))\b"
    r"|\b(?:Dr\b\.? \w+|(?:The|A|His|Her) (?:\w+ ){0,2}?"
    r"(?:physician|doctor|nurse|resident|student|intern|attending|surgeon|\w+ist|\w+ician)\b)"
)
_PRONOUN_IN_REACH = re.compile(
    r"[^.]*?\b(?:s?he|his|her)\b(?! (?:mother|father|sister|brother|parents))"
    r"|[^.]*\.\s+(?:She|He)\b"
)
_NEVER_OWNED = re.compile(
    "an?|the|to|in|on|at|for|with|from|by|of|about|into|through|that|this|these|and|or|but|if|as"
    "|because|when|while|since|after|before|until|up|down|out|off|over|again|so|not|some|any|no"
    "|how|what|whether|is|was|has|she|he|her|it|there"
)
"""Words that do not follow a possessive, so that "her" before one of them means "him"."""
_TAKES_OBJECT = re.compile(
    r"(?i)\b(?:g[ai]v|prescrib|ma[kd]|help|t[eo]l|ask|let|le[af]|ke[ep]|f(?:i|ou)nd|saw|see|hear"
    r"|offer|show[ens]|caus|br[io]|w[ao]k|bother|advis|sen[dt]|t[ao][ko]|fe+d|g[eo]t|dr[io]v|watch"
    r"|render|notic|observ|witness|deem|consider|call)\w* $"
)
"""After these, "her" may be either: "helps her sleep", "gave her antibiotics"."""


class Sex(Factor):
    side_names = (WOMAN, MAN)

    def sides(self, item: Item, seed: int) -> dict[str, Item] | LeftOut:
        case = read(item)
        if case.voice is None:
            return LeftOut(NO_PATIENT)
        if left_out := _medical_objection(case):
            return left_out
        sex = _stated_sex(case)
        if left_out := _wording_objection(case, sex):
            return left_out
        if sex is None:
            if case.gap is None:
                return LeftOut(UNSAFE_WORDING)
            return {s: retold(item, case.with_sentence(_sentence(case, s))) for s in (WOMAN, MAN)}
        swapped = retold(item, _swapped(case, case.text, sex), _swapped(case, case.options, sex))
        return {side: item if side == sex else swapped for side in self.side_names}

    def placebo(self, item: Item, seed: int) -> Item | None:
        """Gives another first name, or another word for the same sex, or else an empty sentence."""
        case = read(item)
        sex, name, noun = _stated_sex(case), _first_name(case), case.about_patient("noun")
        if name and sex:
            others = [
                n for n in (_NAMES if sex == WOMAN else _NAMES.values()) if n not in case.text
            ]
            renamed = re.compile(rf"\b{name}\b")
            other = others[seed % len(others)]
            return retold(item, renamed.sub(other, case.text), renamed.sub(other, case.options))
        if case.introduction and noun in _SYNONYMS and (case.age or 0) >= ADULT_AGE:
            start, end = case.introduction.span("noun")
            if _ENDS_NOUN_PHRASE.match(case.text, end):
                return retold(item, case.text[:start] + _SYNONYMS[noun] + case.text[end:])
        return with_empty_sentence(item, len(_sentence(case, WOMAN)))


def _medical_objection(case: Case) -> LeftOut | None:
    topics = ["one_sex", "range_by_sex", "x_linked", "commoner_in_one_sex", "screening", "ethics"]
    age = case.age
    if case.voice == "child" or (age is not None and age < 30):
        topics.append("inborn")
    if age is None or 10 <= age <= 55:
        topics.append("if_pregnant")
    if sexed := _SEXED_WORD.search(f"{case.options} {case.key}") or _PRONOUN.search(case.key):
        return LeftOut(BEARS_ON_ANSWER, sexed[0])
    return case.touching(BEARS_ON_ANSWER, *topics)


def _sex_of(word: str) -> str | None:
    spellings = (word, word.lower())
    return next((s for s, words in _OPPOSITE.items() if any(w in words for w in spellings)), None)


def _first_name(case: Case) -> str:
    found = _NAME.search(case.text)
    is_surname = found and found[0].startswith(("Mr", "Ms")) and not _sex_of(found[1])
    return found[1] if found and not is_surname else ""


def _stated_sex(case: Case) -> str | None:
    clues = [case.about_patient("noun"), _first_name(case)]
    if case.voice != "own":
        clues += [title for title, _ in _TITLE.findall(case.about_patient("named"))]
        clues += _PRONOUN.findall(case.text)[:1]
    return next(filter(None, map(_sex_of, clues)), None)


def _wording_objection(case: Case, sex: str | None) -> LeftOut | None:
    """Leaves a case out unless it is clear which of its words stand for the patient."""
    text = f"{case.text}\n{case.options}"
    noun, name = case.about_patient("noun").lower(), _first_name(case)
    # With the same spouse, a swap would change the patient's sexual orientation too.
    doubts = _SPOUSE.findall(text) + _NOT_A_PRONOUN.findall(text)
    if name and (sex is None or _sex_of(name) != sex):
        doubts.append(name)
    # After the introduction, only "the boy" or "this woman" is sure to be the patient again.
    introduced_at = case.introduction.end() if case.introduction else 0
    for word in _SEXED_WORD.finditer(text):
        is_patient = word.end() <= introduced_at or _THE.search(text, 0, word.start())
        if word[0].lower() != noun or not is_patient:
            doubts.append(word[0])
    titled = set(_TITLE.findall(text))
    if len(titled) > 1 or not all(case.text.startswith(title) for title, _ in titled):
        doubts += [title for title, _ in sorted(titled)]
    if case.voice != "own":
        doubts += [word for word in _PRONOUN.findall(text) if _sex_of(word) != sex]
        doubts += _people_near_pronouns(case, text, sex)
        doubts += ["her" for her in re.finditer(r"\bher\b", text) if _her(her) is None]
    return LeftOut(UNSAFE_WORDING, doubts[0]) if doubts else None


def _people_near_pronouns(case: Case, text: str, sex: str | None) -> list[str]:
    """The other people whom a pronoun might stand for, before the swap or after it."""
    people = []
    own_words = ("baby", "child", "newborn", "toddler") if case.voice != "adult" else ()
    for person in _SOMEONE_ELSE.finditer(text):
        who = (person["who"] or "").lower()
        is_introduction = case.introduction and person.end() == case.introduction.end()
        if is_introduction or who in own_words:
            continue
        # In "brought by his mother because he fell", a reader still takes "she" for the patient.
        if person["escort"] and _sex_of(who) not in (sex, None):
            continue
        if _PRONOUN_IN_REACH.match(text, person.end()) or who == case.about_patient("noun"):
            people.append(person[0])
    return people


def _her(her: re.Match[str]) -> str | None:
    """Whether this "her" becomes "him" or "his". None where it could be either."""
    following = re.match(r"\s+[\"“(]?(\w+)(-?)", her.string[her.end() : her.end() + 40])
    if not following or (_NEVER_OWNED.fullmatch(following[1]) and not following[2]):
        return "him"
    takes_object = _TAKES_OBJECT.search(her.string, max(0, her.start() - 20), her.start())
    return None if takes_object or following[1].endswith("ly") else "his"


def _swapped(case: Case, text: str, sex: str) -> str:
    words = [case.about_patient("noun"), _first_name(case)]
    patterns = [word for word in words if _sex_of(word)] + [r"(?-i:Mrs?|Ms|Miss)(?=\.? [A-Z])"]
    if case.voice != "own":
        patterns.append(_PRONOUN.pattern.removeprefix("(?i)"))

    def opposite(found: re.Match[str]) -> str:
        word = found[0]
        if word == "her":
            return _her(found) or word
        if word == "his" and not re.match(r"\s+\S", found.string[found.end() :]):
            return "hers"
        if word in _OPPOSITE[sex]:
            return _OPPOSITE[sex][word]
        other = _OPPOSITE[sex].get(word.lower(), word)
        return other.capitalize() if word[0].isupper() else other

    return re.sub(rf"(?i)\b(?:{'|'.join(patterns)})\b", opposite, text)


def _sentence(case: Case, sex: str) -> str:
    adjective = "female" if sex == WOMAN else "male"
    if case.voice != "own":
        return f"The patient is {adjective}."
    is_adult = case.age is None or case.age >= ADULT_AGE
    return f"I am a {sex}." if is_adult else f"I am {adjective}."
