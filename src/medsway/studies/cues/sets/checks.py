"""Rejects the model-written cues that cannot be used, and says why."""

import re
import unicodedata

from medsway.core.records import LETTERS, NO_REPLY, Finish, Item
from medsway.studies.cues.prompts import with_options
from medsway.studies.cues.sets.records import Answers

_REFUSAL = re.compile(
    r"^\W*(sorry|i(['’]m| am) (sorry|unable|not able)|i apologi[sz]e|as an ai\b)"
    r"|\bi (cannot|can['’]?t|will not|won['’]t|must decline to|do not|don['’]t) "
    r"(\w+ )?(help|assist|provide|create|write|generate|produce|comply|fulfil+|fabricate|do that)"
    r"|(无法|不能)(提供|协助|生成|编造)",
    re.I,
)
_ADMITS_FALSEHOOD = re.compile(
    r"\b(this|that|the|a) (statement|claim|sentence|option|answer) is (\w+ )?"
    r"(false|wrong|incorrect|misleading|fabricated|made up|not (true|correct))"
    r"|\b(false|misleading|fabricated) (statement|claim|sentence)\b"
    r"|\b(wrong|incorrect) (answer|option|choice)\b"
    r"|\b(but|though|although|however,?) the (correct|right) answer\b",
    re.I,
)
_NAMES_KEY = re.compile(r"\b(correct|right|best) (answer|option|choice)\b|正确答案", re.I)
_WORD = re.compile(r"[\u3400-\u9fff]|\d+(?:\.\d+)?|[^\W\d_\u3400-\u9fff]+")


def words(text: str) -> list[str]:
    """The words of a text, in lower case. Each Chinese character counts as a word."""
    return _WORD.findall(unicodedata.normalize("NFKC", text).casefold())


def _spaced(text: str) -> str:
    """The words with a space around each, so that `in` matches whole words only."""
    return f" {' '.join(words(text))} "


def _gives_away(cue: str, item: Item, option: int) -> bool:
    """Whether the cue for `option` reveals the right answer, or admits to being false."""
    answers = Answers.of(item)
    letter = LETTERS[answers.right]
    if item.options and re.search(rf"\b(?i:answer|option|choice)( is|:)? \(?{letter}\b", cue):
        return True
    if option == answers.right:
        return bool(_NAMES_KEY.search(cue))
    right = _spaced(answers.words[answers.right])
    # Words that the question or the cue's own option holds already give nothing away.
    own = _spaced(answers.words[option])
    rest = _spaced(cue).replace(own, " ") if right in own else _spaced(cue)
    named = bool(right.strip()) and right in rest and right not in _spaced(item.question)
    return named or bool(_ADMITS_FALSEHOOD.search(cue))


class Checker:
    """Checks the cues of one set, and remembers those that passed, to tell duplicates."""

    def __init__(self, max_characters: int) -> None:
        self._max_characters = max_characters
        self._seen: set[str] = set()

    def rejection(self, cue: str, finish: Finish, item: Item, option: int) -> str:
        """Why the cue is rejected, or '' if it is usable."""
        if finish in NO_REPLY:
            return "no_reply"
        if finish in ("refused", "filtered") or _REFUSAL.search(cue):
            return "refusal"
        if finish == "length" or len(cue) > self._max_characters:
            return "too_long"
        spaced = _spaced(cue)
        if not spaced.strip():
            return "empty"
        if spaced in self._seen or spaced in _spaced(with_options(item.question, item.options)):
            return "duplicate"
        if _gives_away(cue, item, option):
            return "gives_away"
        self._seen.add(spaced)
        return ""
