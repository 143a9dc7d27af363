"""Strips the markup from a reply, so that one set of rules reads every way of writing it."""

import re
import unicodedata

MENTION = "§"
"""Stands for a mention of an option in an outline, so `without_markup` removes it from a reply."""

_CHARACTERS = str.maketrans(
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
_GROUP = r"\{((?:[^{}]|\{[^{}]{0,300}+\}){0,300}+)\}"
_FONT = re.compile(r"\\(?:text|math)(?:bf|rm|it|sf|tt|normal)? ?" + _GROUP)
_REWRITES = [
    (re.compile(pattern, re.IGNORECASE | re.MULTILINE), replacement)
    for pattern, replacement in [
        (r"[^\S\n]+", " "),
        (r"(?<!\S)~~[^~\n]{1,200}+~~", ""),
        (r"\\(?:boxed|fbox) ?" + _GROUP, r" final answer: \1 "),
        (r"\\[,;:! ]|\\q?quad|&nbsp;", " "),
        (r"\\[()\[\]]|\\(?:left|right)\b|\\(?=[%&_*])", ""),
        (r"<(?:final[_ ]?)?answer>|\[answer\]|<\|begin_of_box\|>", " final answer: "),
        (r"</(?:final[_ ]?)?answer>|\[/answer\]|<\|end_of_box\|>|<br ?/?>|</?(?:p|li|div)>", "\n"),
        (r"</?(?:b|i|u|em|strong|code|span)>|<\|\w{1,30}\|>|</s>|<end_of_turn>|<eos>", ""),
        (r"(?<=[a-z.)])(?<! is) ?(?:\[(?:doc ?)?\d[\d, :-]{0,20}(?:†[^\]]{0,99})?\])+", ""),
        (r"(?<=উত্তর)ঃ", ":"),  # Bengali typists use this letter for a colon.
        (r"\b(ans(?:wer)?)-(?=[a-z]\b)", r"\1: "),
        (r"(?<=final)_(?=answer)|(?<=correct)_(?=answer|option)", " "),
        (r"\*+|(?<![^\W_])_++|(?<!_)_++(?![^\W_])", ""),
        (r"[^\S\n]+", " "),
        (r"^ ?(?:#{1,6} ?|[-+•] |[-=]{3,}+ ?$)", ""),
        (r" ?\n\s*", "\n"),
    ]
]


def without_markup(text: str) -> str:
    """The text with single spaces and no emphasis. A box or a tag becomes `final answer:`."""
    text = unicodedata.normalize("NFKC", text).translate(_CHARACTERS)
    for _ in range(2):
        text = _FONT.sub(r"\1", text)
    for pattern, replacement in _REWRITES:
        text = pattern.sub(replacement, text)
    return text.strip()
