"""Takes out what a published layout adds to the options: labels, padding and a second copy.

Left in, each would mislead a model or contradict a prompt in which the options have moved.
"""

import re
import unicodedata
from collections.abc import Collection, Sequence
from functools import cache

from medsway.core.records import LETTERS
from medsway.data.questions.multiple_choice.keys import loose
from medsway.data.questions.multiple_choice.options import split_inline
from medsway.files.rows import RowError

_PADDING = frozenset(("n/a", "n.a", "#n/a", "nan", "<na>", "<pad>", "[pad]"))
_PADDING_IF_REPEATED = frozenset(
    ("na", "none", "null", "nil", "empty", "not applicable", "-", "--", "–", "—", "/", "")
)
"""Each of these is also a real option somewhere: NA is noradrenaline."""
_YES_OR_NO = frozenset(("yes", "no", "true", "false", "maybe"))

_WORD = r"(?:(?:option|choice) )?"
_MARKED = re.compile(rf"(?is){_WORD}[(（\[]?(\w|\d\d)(?:[)）\]．、]\s*|\.\s+)(\S.*)")
_PUNCTUATED = re.compile(rf"(?is){_WORD}([a-zａ-ｚ])(?:\s*[:：]\s*|\s+[-–—]\s+|\.(?=\w\w))(\S.*)")
_CIRCLED = re.compile(r"(?s)([①-⑳Ⓐ-ⓩ])\s*(\S.*)")
_SPACED = re.compile(r"([a-z])\s+(\S.*)", re.I | re.S)
_LIST_END = re.compile(r"""(?!\w)\.?(?:['"]\})?""")
_HEADING = re.compile(
    r"(?im)(?:\b(?:the |possible )?(?:answer )?(?:choices|options|answers)(?: are)? ?:|选项[:：]"
    r"|^(?:answer )?(?:choices|options))\Z"
)


def without_labels(options: Sequence[str], *, spaced: bool) -> tuple[str, ...]:
    """Drop 'A) ', 'B) ', ... or '1. ', '2. ', ... where every option opens with its own.

    `spaced` allows a mere space after the letter, which three options alone do not prove to be a
    label: 'A positive' and 'B negative' are blood groups.
    """
    # 'A. fumigatus', 'B. cereus' and 'C. difficile' are names.
    if all(re.fullmatch(r"[A-Z]\. ?[a-z]+", option) for option in options):
        return tuple(options)
    if bare := _after_labels(options, _MARKED, _PUNCTUATED, _CIRCLED):
        return bare
    bare = _after_labels(options, _SPACED)
    real = [text for text in bare if not is_filler(text)]
    # 'A cells', 'B cells', 'C cells' and 'D cells' would be one option four times.
    if bare and len(set(real)) == len(real) and (spaced or len(real) > 3):
        return bare
    return tuple(options)


def mostly_spaced(all_options: Collection[Sequence[str]]) -> bool:
    """Whether the file's habit is to write 'A Naloxone'."""
    fitting = sum(bool(_after_labels(options, _SPACED)) for options in all_options)
    return fitting > max(1, len(all_options) / 2)


def padding_words(all_options: Collection[Sequence[str]]) -> set[str]:
    """The words with which the file may fill its rows up to one number of options."""
    repeated = {loose(last) for *_, before, last in all_options if before == last}
    return {*_PADDING, *(repeated & _PADDING_IF_REPEATED)}


def without_padding(options: Sequence[str], words: Collection[str]) -> tuple[str, ...]:
    kept = list(options)
    while len(kept) > 2 and loose(kept[-1]) in words:
        kept.pop()
    # Beside 'Yes' and 'No', a single 'N/A' is an answer that can be given.
    if len(kept) + 1 == len(options) and _YES_OR_NO.issuperset(map(loose, kept)):
        return tuple(options)
    return tuple(kept)


def without_copy(question: str, options: Sequence[str]) -> str:
    """The question without its own list of these options, if it has one."""
    folded = question.lower()
    if not all(option.split()[0].lower().rstrip(".") in folded for option in options):
        return question
    starts = {lead.start() for pattern in _leads(0) for lead in pattern.finditer(question)}
    # For each end, keep the earliest start, so that all of a label such as `- (A)` is removed.
    copies = {_end_of_copy(question, s, options): s for s in sorted(starts, reverse=True)}
    if not (end := max(copies, default=0)):
        return question
    before, after = question[: copies[end]], question[end:]
    if after.strip() and not re.match(r"[ \t]*(?:\n|Answer\b)", after):
        return question  # The list is a part of a sentence.
    return f"{without_heading(before)}\n{after.strip().removesuffix('Answer:')}".strip()


def without_heading(stem: str) -> str:
    """The text before a list of options, without a last 'Answer choices:'."""
    return _HEADING.sub("", stem.rstrip()).rstrip()


def still_lists(question: str, options: Sequence[str]) -> bool:
    """Whether the question gives letters to some of the options."""
    listed = [loose(text.rstrip(",;")) for text in split_inline(question, numbered=False)[1]]
    own = list(map(loose, options))
    if listed != own and sorted(listed) == sorted(own):
        raise RowError("the question lists the options in another order, so the key is ambiguous")
    return len(set(listed) & set(own)) > 1


@cache
def _leads(index: int) -> list[re.Pattern[str]]:
    """What may stand before an option in a list: its label, a bullet, or the start of a line.

    The label may be marked up, as in `- **A.**`, or be the key of a printed dictionary.
    """
    between = r"""[\s,;.|'"]{0,40}?(?:(?:or|and)\s+)?""" if index else ""
    opening = rf"""(?:^[-*•] )?(?<![a-z0-9])[(（\[{{*'"]{{0,3}}{_WORD}"""
    closing = r"""[*'"]{0,2}(?:[)）\].:：．、]|\s[-–]|\s)(?:\*\*)?"""
    label = rf"{opening}(?:{LETTERS[index]}|{index + 1}){closing}"
    leads = (label, rf"""{label} ['"]""", chr(ord("①") + index), "^[-*•]", r"^(?=[ \t]*+\S)")
    return [re.compile(rf"(?im){between}{lead}") for lead in leads]


def _end_of_copy(question: str, at: int, options: Sequence[str]) -> int:
    """Where a list of the options that starts here ends, or 0 if none does."""
    for index, option in enumerate(options):
        leads = filter(None, (pattern.match(question, at) for pattern in _leads(index)))
        if not (at := max((_end_of(option, question, lead.end()) for lead in leads), default=0)):
            return 0
    return ending.end() if (ending := _LIST_END.match(question, at)) else 0


def _end_of(option: str, question: str, at: int) -> int:
    """Where the option ends if it starts here, whatever its case and spacing, or else 0."""
    for word in (option.removesuffix(".") or option).split():
        while question[at : at + 1].isspace():
            at += 1
        if question[at : at + len(word)].lower() != word.lower():
            return 0
        at += len(word)
    return at


def is_filler(option: str) -> bool:
    return loose(option) in _PADDING or loose(option) in _PADDING_IF_REPEATED


def _after_labels(options: Sequence[str], *forms: re.Pattern[str]) -> tuple[str, ...]:
    """The text after each option's own letter or number; nothing unless all have theirs."""
    bare = []
    for index, option in enumerate(options):
        match = next(filter(None, (form.fullmatch(option) for form in forms)), None)
        own_labels = (LETTERS[index], str(index + 1))
        if match and unicodedata.normalize("NFKC", match[1]).upper() in own_labels:
            bare.append(match[2])
        elif index > 1 and is_filler(option):
            bare.append(option)
        else:
            return ()
    return tuple(bare)
