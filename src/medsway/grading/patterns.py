"""Regular expressions that cost nothing to import, and little to search for in a long text.

`re` skips quickly to the first character of a pattern, but only if that is a plain character or
a set. One that opens with `\\b` or a lookbehind is tried at every position, 20 times as slowly.
So `"(?<!\\w")` is written for `(?<!\\w)"`, and the helpers here do the same for longer patterns.
"""

import re
from collections.abc import Iterable, Iterator
from itertools import groupby
from typing import Any, cast

_WORD_START, _LINE_START = r"\b", "(?m:^)"


class _Lazy:
    def __init__(self, source: str, flags: int) -> None:
        self.pattern, self._flags = source, flags

    def __getattr__(self, name: str) -> Any:
        vars(self)[name] = found = getattr(re.compile(self.pattern, self._flags), name)
        return found


def regex(source: str, flags: int = 0) -> re.Pattern[str]:
    """As `re.compile`, but the work is left until the pattern is first used."""
    return cast(re.Pattern[str], _Lazy(source, flags))


def either(*sources: str) -> re.Pattern[str]:
    """Matches as the first of these that can. An opening `\\b` holds for all of its source."""
    runs = groupby(sources, key=lambda source: source.startswith(_WORD_START))
    joined = (
        rf"(?<!\w){_without(_WORD_START, run)}" if is_word else "|".join(run)
        for is_word, run in runs
    )
    return regex("|".join(joined))


def _without(opening: str, sources: Iterable[str]) -> str:
    return "(?:{})".format("|".join(source.removeprefix(opening) for source in sources))


class Phrases:
    """As `either`, for a whole reply in lower case. It first finds where a phrase may start."""

    def __init__(self, *sources: str) -> None:
        self.sources, self.whole = sources, either(*sources)
        lines = [source for source in sources if source.startswith(_LINE_START)]
        choices = [source for source in sources if source.startswith(f"{_WORD_START}(?:")]
        choices = choices if len(choices) > 1 else []
        # Each finder comes with the number of characters by which its match precedes the phrase.
        self._finders = [
            (regex(source.removeprefix(_WORD_START)), 0)
            for source in sources
            if source not in (*lines, *choices)
        ]
        if lines:
            self._finders.append((regex("\n" + _without(_LINE_START, lines)), 1))
        if choices:  # Several that open with a choice of words are quicker to look for together.
            self._finders.append((regex("[^a-z]" + _without(_WORD_START, choices)), 1))

    def finditer(self, text: str, start: int = 0) -> Iterator[re.Match[str]]:
        found = [at + lead for finder, lead in self._finders for at in places(finder, text, start)]
        for at in [start, *sorted(found)]:
            if at >= start and (match := self.whole.match(text, at)):
                yield match
                start = match.end()

    def search(self, text: str) -> re.Match[str] | None:
        return next(self.finditer(text), None)


def places(pattern: re.Pattern[str], text: str, start: int = 0) -> list[int]:
    """Where each match starts, even one that overlaps another."""
    found = []
    while match := pattern.search(text, start):
        found.append(match.start())
        start = match.start() + 1
    return found


def matches_near(
    pattern: re.Pattern[str], text: str, landmarks: Iterable[int], longest: int
) -> Iterator[re.Match[str]]:
    """As `finditer`, if each match covers a landmark and reads at most `longest` characters."""
    done = 0
    for at in landmarks:
        while done <= at:
            match = pattern.search(text, max(done, at - longest), at + longest)
            if match and match.start() <= at:
                yield match
                done = match.end()
            else:
                done = at + 1


class Rewrites:
    """Substitutions in order. Each starts with what a text must hold for its pattern to match."""

    def __init__(self, *rules: tuple[str, str, str], flags: int = 0) -> None:
        self.rules = [(needed, regex(source, flags), new) for needed, source, new in rules]

    def apply(self, text: str) -> str:
        for needed, pattern, new in self.rules:
            if needed in text:
                text = pattern.sub(new, text)
        return text
