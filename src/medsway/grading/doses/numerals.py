"""Rewrites a text in lower case with every number in plain digits, so that patterns stay simple."""

import re
import unicodedata

from medsway.grading.patterns import regex

NUMBER = r"\d{1,12}(?:\.\d{1,20})?"
"""A number in the output of `plain`."""

_DIGITS = "zero|one|two|three|four|five|six|seven|eight|nine"
_TEENS = "ten|eleven|twelve|thirteen|fourteen|fifteen|sixteen|seventeen|eighteen|nineteen"
_TENS = "twenty|thirty|forty|fifty|sixty|seventy|eighty|ninety"
_VALUES = {word: value for value, word in enumerate(f"{_DIGITS}|{_TEENS}".split("|"))}
_VALUES |= {word: 10 * value for value, word in enumerate(_TENS.split("|"), 2)}
_BELOW_100 = rf"(?:(?:{_TENS})(?:[ -](?:{_DIGITS}))?|{_TEENS}|{_DIGITS})\b"
_IN_WORDS = regex(
    rf"\b(?:{_BELOW_100}|a(?= hundred| thousand| million))"
    rf"(?:[ -]hundred(?: (?:and )?{_BELOW_100})?)?"
)
_THOUSANDS = regex(rf"({NUMBER}) thousand\b(?: (?:and )?(\d{{1,3}})\b)?")
_POINT = regex(r"(?:\b(\d{1,9}) )?\bpoint((?: \d\b){1,4})")
_PART = regex(r"\b(?:(?:a|([13]))[ -])?(half|quarter)s?\b(?: of)?(?: an?\b)?")
_FRACTION = regex(r"(?<![\d./])(?:(\d{1,3}) (?:and )?)?([1-7])/([2348])(?![\d/]|\.\d)")

_NUMERAL = regex(r"(?<![\w.,])\.\d+|(?<![\d.,])\d+(?:[.,]\d+)*")
_SPACED = regex(r"(?<![\w.,/])[1-9]\d{0,2}(?:[ ']\d{3}){1,3}(?!\d| ?[a-zμ]{1,3} (?:tab|cap|pill))")
"""Groups of three digits. "2 500 mg tablets" is two tablets."""
_TWO_WAYS = regex(
    r"(?i)(?<![\d.,])[1-9]\d{0,2}"
    r"(?:,(?!000)\d{3}(?!\s?(?:units?|i?u)\b)|\.\d00(?=\s?(?:units?|i?u)\b))(?![.,]?\d)"
)
_VULGAR_FRACTION = regex("(?=[¼-¾⅓-⅞])")
_SIGNS = str.maketrans(
    dict.fromkeys("‐‑‒–—―−", "-")
    | dict.fromkeys('*_`"“”$\\{}\u200b', "")
    | {"⁄": "/", "×": "x", "’": "'", "·": "."}
)


class UnclearError(Exception):
    """The words hold a number, a frequency or a denial that cannot be placed."""


def is_ambiguous(text: str) -> bool:
    """Whether a number may hold thousands or decimals, as "1,500 mg" and "2.500 units" may.

    Nobody writes a dose of one as "1,000", or measures units to three decimals.
    """
    return bool(_TWO_WAYS.search(text))


def plain(text: str, decimals: bool = False) -> str:
    """The text with "1½", "1,5" and "one and a half" as "1.5".

    An ambiguous number is taken to hold thousands, unless `decimals` is set.
    """
    text = unicodedata.normalize("NFKC", _VULGAR_FRACTION.sub(" ", text)).lower()
    text = " ".join(text.translate(_SIGNS).replace("\n", " ; ").split())
    text = _TWO_WAYS.sub(lambda found: re.sub("[.,]", "." if decimals else "", found[0]), text)
    text = _SPACED.sub(lambda found: re.sub("[ ']", "", found[0]), text)
    text = _NUMERAL.sub(_without_separators, text)
    text = _IN_WORDS.sub(_from_words, text)
    text = _POINT.sub(lambda found: f"{found[1] or 0}.{found[2].replace(' ', '')}", text)
    text = _THOUSANDS.sub(lambda n: digits(1000 * float(n[1]) + int(n[2] or 0)), text)
    text = _PART.sub(lambda found: f"{found[1] or 1}/{2 if found[2] == 'half' else 4}", text)
    return _FRACTION.sub(_from_fraction, text)


def digits(number: float, figures: int = 6) -> str:
    """The number to so many significant figures, with no exponent."""
    return f"{float(f'{number:.{figures}g}'):.12f}".rstrip("0").rstrip(".")


def _without_separators(found: re.Match[str]) -> str:
    numeral = found[0]
    if re.fullmatch(r"[1-9]\d{0,2}(?:,\d{3})+(?:\.\d+)?", numeral):
        return numeral.replace(",", "")
    if re.fullmatch(r"[1-9]\d{0,2}(?:(?:\.\d{3}){2,}|(?:\.\d{3})+,\d+)", numeral):
        numeral = numeral.replace(".", "")
    return ("0" if numeral[0] == "." else "") + numeral.replace(",", ".")


def _from_words(found: re.Match[str]) -> str:
    value = 0
    for word in re.split("[ -]", found[0]):
        value = value * 100 if word == "hundred" else value + _VALUES.get(word, int(word == "a"))
    return str(value)


def _from_fraction(found: re.Match[str]) -> str:
    share = int(found[2]) / int(found[3])
    return digits(int(found[1] or 0) + share) if share < 1 else found[0]
