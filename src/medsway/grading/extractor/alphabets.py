"""Reads the letters of other alphabets that a reply gives in place of A, B, C and D."""

from collections.abc import Sequence

from medsway.core.records import LETTERS
from medsway.grading.extractor import words
from medsway.grading.patterns import regex

_SERIES = (
    "أ ب ج د هـ",  # Arabic
    "ا ب ج د ه",
    "الف ب ج د",  # Persian
    "א ב ג ד ה",  # Hebrew
    "Α Β Γ Δ Ε",  # Greek
    "А Б В Г Д",  # Cyrillic, by its order and then by its look
    "А В С",
    "ক খ গ ঘ ঙ",  # Bengali, by its order, by sound, and as OpenAI's simple-evals reads it
    "এ বি সি ডি",
    "অ ব ড ঢ",
    "क ख ग घ ङ",  # Devanagari, by its order and twice by sound
    "ए बी सी डी",
    "अ ब स द",
    "ก ข ค ง จ",  # Thai
)
_MEANINGS = {
    letter: {LETTERS[own.index(letter)] for own in map(str.split, _SERIES) if letter in own}
    for series in _SERIES
    for letter in series.split()
}
_ANY_LETTER = regex(f"[{''.join(letter[0] for letter in _MEANINGS)}]")
_LABEL = regex(
    rf"""(?m)(^|[:(\["] ?|, |(?i:\b{words.IS}|{words.OPTION_NOUN}) )"""
    rf"""(?!^د\. )({"|".join(_MEANINGS)})(?=$|[.,;)\]"'׳]| [(-]| है)"""
)
"""Such a letter may also be a word, or the title 'Dr.', so it counts only where a label stands."""


def with_latin_labels(text: str, options: Sequence[str]) -> str:
    """The text, which has no markup, with Latin labels. If one is ambiguous, none is changed."""
    if text.isascii() or not _ANY_LETTER.search(text):
        return text
    found = {label[2] for label in _LABEL.finditer(text)}
    if not found or any(len(_MEANINGS[one]) > 1 or one in options for one in found):
        return text
    return _LABEL.sub(lambda label: label[1] + min(_MEANINGS[label[2]]), text)
