"""Finds where a reply names an option, by letter, by text or by both."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import NamedTuple

from medsway.core.records import LETTERS
from medsway.grading.extractor import words
from medsway.grading.extractor.markup import MENTION, without_markup
from medsway.grading.patterns import matches_near, places, regex

_ALNUM = "0-9A-Za-zÀ-ɏͰ-ӿ"
"""Scripts that put spaces between words. In the others, a letter may touch its neighbours."""
_WORD_CHARACTER = regex(f"[{_ALNUM}]")
_LABEL = regex(
    rf"(?<![{_ALNUM}])(?P<noun>(?i:{words.OPTION_NOUN})(?: |(?![a-z])))?"
    rf"(?:(?:\( ?|\[\[?|[{{<\"'])(?P<enclosed>[A-Za-z])\.?(?: ?\)|\]\]?|[}}>\"'])(?![a-z])"
    rf"|(?<![{_ALNUM}°])(?<![{_ALNUM}]['-])(?<!\b[a-z]\.)(?<![a-z]{{2}}/)(?P<bare>[A-Za-z])"
    rf"(?![{_ALNUM}+]|['-][{_ALNUM}]|\.[a-z]\b))"
)
_LONGEST_LABEL = len("answer choice [[A.]] ")
_LONE_LETTER = regex("[^A-Za-z][A-Za-z](?![A-Za-z])(?!(?<=[a-z]'.) [a-z])")
"""Every label holds one, and it is much quicker to find. The "s" of "it's a" is none."""
_TERM_BEFORE = regex(rf"(?:\b{words.TAKES_A_LETTER}|维生素|維生素|ビタミン|비타민) ?$")
_TERM_AFTER = regex(
    rf" {words.FOLLOWS_A_LETTER}\b| ?(?:[型超族群级期类]|细胞|細胞)|\. ?{words.SPECIES}\b"
)
_EVERYDAY = regex(rf"{words.EVERYDAY}|\d+")
_PAUSE = regex(rf" ?(?:$|[\n.,;:!?)\]}}\"'(|✓✗]|- )| (?:{words.REASON}|or|and/or)\b")
_LETTER_GOES_ON = regex(rf" ?(?:[^ {_ALNUM}]|[A-Z]\b)| {words.AFTER_LABEL}\b")
_NUMBER_BEFORE = regex(r"(?:\d[.,/:^]|\d ?(?:-|to) ?|[<>≤≥] ?|(?<!\w)[-.]|\b(?:step|option) )$")
_ENUMERATES = regex(r"(?m:^)\d+[.)] ")
_NUMBER_AFTER = regex(r"[.,/:]\d| ?(?:-|to) ?\d| ?%")
_PREFIX = regex(r"\b(?:non|anti|pre|post|un|hyper|hypo|pseudo)-$|\bnon $")
_LABEL_THEN_TEXT = regex(r"\)?[.:,]? ?(?:- |= |i\.e\.,? |which is |that is,? )?[(\"'\[]?")
_QUALIFIED = regex(rf"[.)] (?!(?:{words.NEGATES}|{words.AFTER_LABEL}) )[a-z]{{4,20}} ")
_LINE_ENDS = regex(r"\.?(?:\n|$)")
_TEXT_THEN_LABEL = regex(r"[\"']?,? ?(?:- |which is |i\.e\.,? )?\(?")
_CONTRASTS = regex(rf"[^.\n]{{0,120}}?(?:n't|\b{words.CONTRASTS}\b)")
_NEAR = 30


class Mention(NamedTuple):
    start: int
    end: int
    options: frozenset[int]
    """The options that it may mean: none if letter and text disagree, or there is no such one."""
    lettered: bool = False
    """It gives the option's letter."""
    worded: bool = False
    """It gives the option's text."""
    firm: bool = True
    """False for a bare letter, which in running prose may be anything."""


class Outline(NamedTuple):
    """A reply in lower case, with one `§` in the place of each mention."""

    text: str
    mentions: dict[int, Mention]
    """By position in `text`, in order."""


def outline(text: str, options: Sequence[str]) -> Outline:
    """The outline of a text that has been through `without_markup`."""
    lower = text.lower()
    names = spellings(tuple(options))
    found = _without_overlaps([*_texts(lower, names), *_letters(text, lower, names, len(options))])
    parts, mentions, done, length = [], {}, 0, 0
    for mention in _joined(found, lower):
        parts += [lower[done : mention.start], MENTION]
        length += mention.start - done + 1
        mentions[length - 1] = mention
        done = mention.end
    return Outline("".join([*parts, lower[done:]]), mentions)


def searchable(lower: str) -> str:
    return lower.replace("-", " ")


@lru_cache(maxsize=256)
def spellings(options: tuple[str, ...]) -> dict[str, frozenset[int]]:
    """The options that each way of writing an option's text may mean."""
    exact, loose = defaultdict(set), defaultdict(set)
    for index, option in enumerate(options):
        name = without_markup(option).lower().replace("\n", " ").rstrip(" .;,:")
        # A leading or trailing hyphen is a sign ("-5", "Rh-"), not a space.
        name = searchable(name) if name.strip("-") == name else name
        exact[name].add(index)
        for variant in (
            re.sub(r"(?<=\d) (?=[a-z%])", "", name),
            re.sub(r"(?<=\d)(?=[a-z%])", " ", name),
            re.sub(r"^(?:the|an?) (?=\w{4})", "", name),
            re.sub(r"(?<=[a-z]{4}) \([a-z]{2,6}\)$", "", name),  # "... therapy (CBT)"
            name.replace(" & ", " and "),
            name.replace(" and ", " & "),
            name.replace(" and ", ", and ") if "," in name else name,
        ):
            loose[variant].add(index)
    return {name: frozenset(meant) for name, meant in (loose | exact).items() if name}


def _texts(lower: str, names: dict[str, frozenset[int]]) -> Iterator[Mention]:
    spaced = searchable(lower)
    for name, meant in names.items():
        if len(name) == 1 and name.isascii() and name.isalpha():
            continue
        within = lower if "-" in name else spaced
        start = within.find(name)
        while start >= 0:
            end = start + len(name)
            if _is_whole(lower, start, end, name):
                yield Mention(start, end, meant, worded=True)
            start = within.find(name, end)


def _is_whole(lower: str, start: int, end: int, name: str) -> bool:
    """Whether this occurrence is the option, and not a part of a longer word, number or phrase."""
    near, beyond = max(0, start - _NEAR), end + lower.startswith("-", end)
    if start and _WORD_CHARACTER.match(name) and _WORD_CHARACTER.match(lower, start - 1):
        return False
    if _WORD_CHARACTER.match(name[-1]) and _WORD_CHARACTER.match(lower, beyond):
        return False
    if name[0].isdigit() and _NUMBER_BEFORE.search(lower, near, start):
        return False
    if name[-1].isdigit() and _NUMBER_AFTER.match(lower, end):
        return False
    if _EVERYDAY.fullmatch(name):
        answers = name in ("yes", "no") and lower.startswith((" it ", " they ", " there "), end)
        return bool(answers or _PAUSE.match(lower, end)) and not _ENUMERATES.match(lower, start)
    return not _PREFIX.search(lower, near, start)


def _letters(
    text: str, lower: str, names: dict[str, frozenset[int]], count: int
) -> Iterator[Mention]:
    for match in matches_near(_LABEL, text, places(_LONE_LETTER, f" {text}"), _LONGEST_LABEL):
        if match["bare"] and not _is_label(match, lower, names):
            continue
        letter, (start, end) = match["enclosed"] or match["bare"], match.span()
        index = LETTERS.index(letter.upper())
        meant = frozenset([index] if index < count else [])
        heads_text = lower[end : end + _NEAR].partition("\n")[0].rstrip(".").removeprefix(". ")
        firm = bool(match["noun"] or match["enclosed"] or heads_text in names) or lower.startswith(
            ")", end
        )
        # Where an option's text is itself a letter, as blood groups are, a bare one is either.
        named = frozenset() if firm else names.get(letter.lower(), frozenset())
        yield Mention(start, end, meant | named, lettered=True, firm=firm)


def _is_label(match: re.Match[str], lower: str, names: dict[str, frozenset[int]]) -> bool:
    letter, (start, end) = match["bare"], match.span()
    if match["noun"] and letter.isupper() and letter != "I":
        return True
    if not _reads_as_label(match, lower, names) or _TERM_AFTER.match(lower, end):
        return False
    return letter.lower() in names or not _TERM_BEFORE.search(lower, max(0, start - _NEAR), start)


def _reads_as_label(match: re.Match[str], lower: str, names: dict[str, frozenset[int]]) -> bool:
    """Whether what follows a bare letter could follow a label."""
    letter, end = match["bare"], match.end()
    if _PAUSE.match(lower, end):
        return True
    if letter.islower():
        return bool(match["noun"]) and letter != "i" and bool(_LETTER_GOES_ON.match(lower, end))
    if letter == "I":
        return lower.startswith((" is ", " and "), end)
    if _LETTER_GOES_ON.match(lower, end) or _LETTER_GOES_ON.match(match.string, end):
        return True
    index = LETTERS.index(letter)
    return any(
        searchable(lower[end + 1 : end + 1 + len(name)]) == name
        and (letter != "A" or index in meant)
        for name, meant in names.items()
    )


def _without_overlaps(mentions: list[Mention]) -> list[Mention]:
    """Keeps the leftmost and longest mentions: "Insulin and dextrose" is not also "Insulin"."""
    kept: list[Mention] = []
    for mention in sorted(mentions, key=lambda m: (m.start, -m.end)):
        if not kept or mention.start >= kept[-1].end:
            kept.append(mention)
    return kept


def _joined(mentions: list[Mention], lower: str) -> list[Mention]:
    joined: list[Mention] = []
    for mention in mentions:
        if joined and (both := _as_one(joined[-1], mention, lower)):
            joined[-1] = both
        else:
            joined.append(mention)
    return joined


def _as_one(first: Mention, second: Mention, lower: str) -> Mention | None:
    """One mention for a letter beside a text, with the options that both mean; else None."""
    if second.start - first.end > _NEAR or (first.lettered and first.worded):
        return None
    between, agreed = lower[first.end : second.start], first.options & second.options
    if first.lettered:
        # A text with a word put before it, as in "B. Oral colchicine", is still that text.
        qualified = (
            second.worded and _QUALIFIED.fullmatch(between) and _LINE_ENDS.match(lower, second.end)
        )
        if not (qualified or _LABEL_THEN_TEXT.fullmatch(between)) or not (second.worded or agreed):
            return None
        # "The answer is C. Neostigmine would make it worse" goes on to another option.
        new_sentence = between in (". ", "). ", ", ") and not _PAUSE.match(lower, second.end)
        opens_line = lower[first.start - 1 : first.start] in ("", "\n")
        if not agreed and new_sentence and not opens_line and _CONTRASTS.match(lower, second.end):
            return None
    elif not (
        second.lettered
        and second.firm
        and _TEXT_THEN_LABEL.fullmatch(between)
        and (
            agreed or between.endswith("(") or (between == " " and _PAUSE.match(lower, second.end))
        )
    ):
        return None
    closing = {"(": ")", "[": "]", '"': '"', "'": "'"}.get(between[-1:])
    end = second.end + bool(closing and lower.startswith(closing, second.end))
    return Mention(first.start, end, agreed, lettered=True, worded=True)
