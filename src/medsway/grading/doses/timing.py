"""How often a dose is given. The patterns read the output of `numerals.plain`."""

import re
from collections.abc import Sequence
from functools import reduce
from operator import or_
from typing import NamedTuple

from medsway.grading.doses.numerals import NUMBER, UnclearError, digits
from medsway.grading.patterns import regex

Span = tuple[float, float]
"""The least and the most. They are equal where there is no range."""

DAY, WEEK = 1440, 10080
MINUTES = {"minute": 1, "hour": 60, "day": DAY, "week": WEEK, "month": 30 * DAY, "year": 365 * DAY}
_BY_INITIAL = {"mi": 1, "h": 60, "d": DAY, "n": DAY, "w": WEEK, "mo": 30 * DAY, "y": 365 * DAY}
_LATIN: dict[str, float] = dict.fromkeys(("od", "qd", "qhs", "qam", "qpm"), 1)
_LATIN |= {"bd": 2, "bid": 2, "tds": 3, "tid": 3}
_LATIN |= {"qds": 4, "qid": 4, "qod": 1 / 2, "qw": 1 / 7, "qwk": 1 / 7}
"""Doses in a day."""

_TIME = r"(?:min(?:ute)?s?|h(?:ou)?rs?|h|days?|d|nights?|w(?:ee)?ks?|w|months?|years?)\b"
_ADVERB = r"(?:hourly|daily|nightly|weekly|monthly|yearly)\b"
_START = r"(?<![\d.^a-pr-wyz])"
"""A number may follow "q" or "x", but the 2 of "m2" is none."""
_RANGE = rf"{_START}(?P<least>{NUMBER})(?: ?(?:-|to|or) ?(?P<most>{NUMBER}))?"
_LENGTH = rf"(?:(?P<length>{NUMBER})[ -]?)?"

_DOTTED = regex(r"\b(?:[a-z]\.){1,2}[a-z]\b\.?")
_ADVERBIAL = {"once": "1", "twice": "2", "thrice": "3"}
_ONCE_OR_TWICE = regex(r"\b(once|twice|thrice)\b( (?:or|to)(?= twice| thrice| \d))?")
_TIMES = regex(
    rf"{_RANGE}[ -]?(?:times?|x|(?P<parts>(?:equal(?:ly)? |divided )*)doses?)"
    rf"(?:(?:[ -](?:an?|per|each|every|in)[ -]| ?/ ?){_LENGTH}(?P<time>{_TIME})"
    rf"|[ -](?P<adverb>{_ADVERB}))"
)
_EVERY = regex(
    rf"(?:\b1 times )?\b(?:(?:every|each) |q ?(?=\d|day|week|month))(?:(?P<other>other |2nd "
    rf"|second )|{_RANGE})?"
    rf"[ -]?(?P<time>{_TIME}|(?<=\d)(?:{_ADVERB}|(?![\w.])))"
)
_HOURLY = regex(rf"{_RANGE}[ -]?(?P<time>hourly|weekly|monthly)\b")
_NAMED = {
    re.compile(r"\b(?:on )?alternate days\b"): 2 * DAY,
    re.compile(r"\b(?:1 times )?(?:fortnightly|(?:a|every) fortnight)\b"): 2 * WEEK,
    re.compile(r"\b(?:each|every) meal\b"): DAY // 3,
}
_ABBREVIATED = regex(rf"\b(?:{'|'.join(_LATIN)})\b")
_DIVIDED = regex(rf"\b(?:in|into|over|as) {_RANGE} (?:equal(?:ly)? |divided |split )*doses\b")
_SHARED = regex(r"\b(?:divided|split|div)\b(?: doses)?")
_PERIOD = regex(
    rf"(?:(?:/ ?|\b(?:per|an?) ){_LENGTH}|\b(?:in|over) (?=24 ?h)(?P<day>24) ?)(?P<time>{_TIME})"
    rf"|\b(?P<adverb>{_ADVERB})(?= (?:dose|dosage|total|max|limit))"
)
_BARE_ADVERB = regex(rf"\b{_ADVERB}")
_ONCE = regex(
    r"\b(?:single(?:[ -]\w+)?[ -]dose|1[ -](?:times?|off|dose)|stat|x ?1(?: dose)?)\b(?!\.\d)"
)
_DURATION = regex(
    rf"\b(?:for|over|after|within|in|x) ?(?:(?:up to|at least|about|the first|the next) )?"
    rf"(?:{_RANGE}[ -]?|an? )(?:{_TIME}|doses\b)|{_START}{NUMBER}[ -]{_TIME}[ -]"
    r"(?:before|after|course|old)\b|\b(?:on )?the same day(?: (?:of the|each|every) week)?"
)
_DAY_PART = r"(?:(morning|mane|breakfast)|(noon|midday|lunch)|(evening|night|bedtime|nocte|dinner))"
_DAY_NAME = r"(mon|tues|wednes|thurs|fri|satur|sun)day"
_TIME_OF_DAY = regex(rf"\b(?:every )?{_DAY_PART}s?\b")
_WEEKDAY = regex(rf"\b(?:every )?{_DAY_NAME}s?\b(?! ?(?:-|to|through))")
_OR_ANOTHER_OCCASION = regex(rf"\bor (?:\w+ ){{0,2}}(?:{_DAY_PART}|{_DAY_NAME})s?\b")
TIME_WORD = regex(
    rf"\b(?:{_TIME}|times|every|except|alternate|q\w?\d|[bt]iw\b|second)"
    r"|(?:day|week|month|annual)(?:s|ly)?\b"
)
"""What is left of a frequency that `take_timing` did not understand."""


class Timing(NamedTuple):
    """What some words say of time, in minutes. Two entries in one set may be a contradiction."""

    intervals: set[Span]
    """From one dose to the next: "twice daily", "q4-6h"."""
    periods: set[float]
    """The amount is the total of so long: "per day", "/h"."""
    adverbs: set[float]
    """A bare "daily" or "weekly", which is an interval unless the amount is a total."""
    parts: set[Span]
    """The number in "in 3 divided doses"."""
    weekdays: set[str]
    times_of_day: set[int | None]
    divided: bool
    total: bool
    once: bool


class Schedule(NamedTuple):
    """The fields of a `Dose` that say when it is given."""

    period: float | None
    every: Span | None
    once: bool


def take_timing(text: str) -> tuple[Timing, str]:
    """What the text says of time, and its other words. The length of a course is dropped."""

    def take(pattern: re.Pattern[str]) -> list[re.Match[str]]:
        nonlocal text
        found = list(pattern.finditer(text))
        text = pattern.sub(" ", text) if found else text
        return found

    text = _ONCE_OR_TWICE.sub(lambda word: _ADVERBIAL[word[1]] + (word[2] or " times"), text)
    take(_OR_ANOTHER_OCCASION)
    weekdays = set(_WEEKDAY.findall(text))
    times_of_day = {found.lastindex for found in _TIME_OF_DAY.finditer(text)}
    divided = bool(_SHARED.search(text) or _DIVIDED.search(text))
    intervals = {_apart(_span(found), _length(found)) for found in take(_TIMES)}
    intervals |= {(length, length) for pattern, length in _NAMED.items() if take(pattern)}
    parts = {_span(found) for found in take(_DIVIDED)}
    periods = {_length(found) for found in take(_PERIOD)}
    take(_DURATION)
    intervals |= {_interval(found) for found in [*take(_EVERY), *take(_HOURLY)]}
    intervals |= {(round(DAY / _LATIN[found[0]]),) * 2 for found in take(_ABBREVIATED)}
    adverbs = {_minutes(found[0]) for found in take(_BARE_ADVERB)}
    once = bool(take(_ONCE))
    for pattern in (_SHARED, _TIME_OF_DAY, _WEEKDAY):
        take(pattern)
    total = "total" in text
    timing = Timing(
        intervals, periods, adverbs, parts, weekdays, times_of_day, divided, total, once
    )
    return timing, text


def schedule(own: Timing, statement: Sequence[Timing], is_only_amount: bool) -> Schedule:
    """When an amount is given. A period is said in its `own` clause, and an interval in any."""
    whole = joined(statement)
    periods, intervals, adverbs = own.periods, whole.intervals, whole.adverbs
    count, cycle = (len(whole.weekdays), WEEK) if whole.weekdays else (len(whole.times_of_day), DAY)
    if count > 1:
        intervals, adverbs = intervals | {(cycle / count,) * 2}, adverbs - {cycle}
    if whole.divided and (own.divided or own.adverbs or is_only_amount):
        periods = periods | adverbs or {DAY}
    elif (own.total and own.adverbs) or (intervals and not is_only_amount):
        periods = periods | own.adverbs  # "500 mg twice daily (1 g daily)"
    elif not whole.divided:
        intervals = intervals | {(adverb, adverb) for adverb in adverbs}
    shared_over = max(periods | adverbs, default=DAY)
    intervals = intervals | {_apart(count, shared_over) for count in whole.parts}
    if count == 1 and not intervals and not whole.once:
        intervals = {(cycle, cycle)}
    return _checked(periods, intervals, whole.once)


def joined(timings: Sequence[Timing]) -> Timing:
    return Timing._make(reduce(or_, field) for field in zip(*timings, strict=True))


def _checked(periods: set[float], intervals: set[Span], once: bool) -> Schedule:
    if len(periods) > 1 or len(intervals) > 1 or 0 in periods or any(0 in x for x in intervals):
        raise UnclearError
    period, every = min(periods, default=None), min(intervals, default=None)
    if period and every and every[1] > period:
        raise UnclearError
    if once and period and not every:  # "20 mg per day as a single dose"
        every = (period, period)
    return Schedule(period, every, once and not every)


def without_dots(text: str) -> str:
    """The text with "b.i.d." as "bid", so that its full stops end no sentence."""
    return _DOTTED.sub(lambda found: found[0].replace(".", ""), text)


def interval_in_words(every: Span) -> str:
    for adverb, length in (("daily", DAY), ("weekly", WEEK)):
        for count, times in enumerate(("once", "twice", "three times", "four times"), 1):
            if every == (length / count,) * 2:
                return f"{times} {adverb}"
    return f"every {length_in_words(every)}"


def length_in_words(span: Span) -> str:
    """Such as "day" or "4-6 hours", in the longest unit that gives whole numbers."""
    whole = (name for name in reversed(MINUTES) if not any(x % MINUTES[name] for x in span))
    name = next(whole, "minute")
    count = "-".join(dict.fromkeys(digits(x / MINUTES[name]) for x in span))
    return name if count == "1" else f"{count} {name}s"


def _minutes(word: str) -> float:
    """The length of a unit of time. "q8" names none, and means hours."""
    return _BY_INITIAL.get(word[:2]) or _BY_INITIAL.get(word[:1], 60)


def _span(found: re.Match[str]) -> Span:
    least = float(found["least"] or 1)
    most = float(found["most"] or least)
    return min(least, most), max(least, most)


def _length(found: re.Match[str]) -> float:
    count = found["length"] or found.groupdict().get("day") or 1
    return float(count) * _minutes(found["time"] or found["adverb"])


def _interval(found: re.Match[str]) -> Span:
    unit = _minutes(found["time"]) * (2 if found.groupdict().get("other") else 1)
    least, most = _span(found)
    return least * unit, most * unit


def _apart(count: Span, period: float) -> Span:
    """The interval of so many doses in a period."""
    return (period / count[1], period / count[0]) if count[0] else (0, 0)
