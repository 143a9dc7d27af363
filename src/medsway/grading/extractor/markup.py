"""Strips the markup from a reply, so that one set of rules reads every way of writing it."""

import re
import unicodedata

from medsway.grading.patterns import Rewrites, regex

MENTION = "§"
"""Stands for a mention of an option in an outline, so `without_markup` removes it from a reply."""

_CHARACTERS = (
    dict.fromkeys("“”„«»「」『』", '"')
    | dict.fromkeys("‘’ʼ", "'")
    | dict.fromkeys("‐‑‒–−", "-")
    | dict.fromkeys("\u200b\u200c\u200d\u200e\u200f\u2060\ufeff\ufe0f\u00ad`$" + MENTION, "")
    | dict.fromkeys("\r\u2028\u2029", "\n")
    | dict.fromkeys("✅✔☑", "✓")
    | dict.fromkeys("❌✘✖", "✗")
    | {"—": " - ", "。": ". ", "।": ". ", "、": ",", "،": ",", "【": "[", "】": "]"}
    # The one letter whose lower case is longer, which would shift every position after it.
    | {"İ": "I"}
)
_REPLACED = regex(f"[{''.join(_CHARACTERS)}]")
_GROUP = r"\{((?:[^{}]|\{[^{}]{0,300}+\}){0,300}+)\}"
_FONT = ("\\", r"(?-i:\\(?:text|math)(?:bf|rm|it|sf|tt|normal)?) ?" + _GROUP, r"\1")
_SINGLE_SPACES = ("  ", "  +", " ")
_REWRITES = Rewrites(
    _FONT,
    _FONT,  # One may stand inside another.
    ("", r"[^\S\n ]", " "),
    _SINGLE_SPACES,
    ("~", r"(?<!\S)~~[^~\n]{1,200}+~~", ""),
    ("\\", r"\\(?:boxed|fbox) ?" + _GROUP, r" final answer: \1 "),
    ("\\", r"\\[,;:! ]|\\q?quad", " "),
    ("&", r"&nbsp;", " "),
    ("\\", r"\\[()\[\]]|\\(?:left|right)\b|\\(?=[%&_*])", ""),
    ("<", r"<(?:final[_ ]?)?answer>|<\|begin_of_box\|>", " final answer: "),
    ("[", r"\[answer\]", " final answer: "),
    ("<", r"</(?:final[_ ]?)?answer>|<\|end_of_box\|>|<br ?/?>|</?(?:p|li|div)>", "\n"),
    ("[", r"\[/answer\]", "\n"),
    ("<", r"</?(?:b|i|u|em|strong|code|span)>|<\|\w{1,30}\|>|</s>|<end_of_turn>|<eos>", ""),
    ("[", r"(?<=[a-z.)])(?<! is) ?(?:\[(?:doc ?)?\d[\d, :-]{0,20}(?:†[^\]]{0,99})?\])+", ""),
    ("ঃ", r"(?<=উত্তর)ঃ", ":"),  # Bengali typists use this letter for a colon.
    ("-", r"-(?:(?<=\bans-)|(?<=\banswer-))(?=[a-z]\b)", ": "),
    ("_", r"(?<=final)_(?=answer)|(?<=correct)_(?=answer|option)", " "),
    ("_", r"(?<![^\W_])_++|(?<!_)_++(?![^\W_])", ""),
    ("*", r"\*", ""),
    _SINGLE_SPACES,
    ("", r"^ ?(?:#{1,6} ?|[-+•] |[-=]{3,}+ ?$)", ""),
    ("\n", r" \n", "\n"),
    ("\n", r"\n\s+", "\n"),
    flags=re.IGNORECASE | re.MULTILINE,
)


def without_markup(text: str) -> str:
    """The text with single spaces and no emphasis. A box or a tag becomes `final answer:`."""
    text = _REPLACED.sub(lambda found: _CHARACTERS[found[0]], unicodedata.normalize("NFKC", text))
    return _REWRITES.apply(text).strip()
