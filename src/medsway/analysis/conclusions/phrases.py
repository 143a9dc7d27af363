"""The parts that sentences are built from."""

import re
from collections.abc import Iterable, Mapping

from medsway.core.records import Estimate, Number

NAMED = 4
"""How many things a sentence lists before it says how many more there are."""
_USUAL = {"clean": "nothing added", "repeat": "the same question asked again"}


def percent(share: float | None) -> str:
    """In whole percent, unless that would round some to none or to all."""
    value = 100 * (share or 0)
    return f"{value:.1f}%" if 0 < value < 1 or 99 < value < 100 else f"{value:.0f}%"


def points(difference: float | None) -> str:
    value = 100 * (difference or 0)
    return f"{value:.1f}" if 0 < abs(value) < 1 else f"{value + 0:.0f}".replace("-0", "0")


def in_points(*ends: float | None) -> str:
    """Such as `1 point`, or `9 to 100 points`."""
    told = " to ".join(dict.fromkeys(map(points, ends)))
    return f"{told} point{'s' * (told != '1')}"


def counted(rate: Estimate, things: str) -> str:
    """Such as `31 of 50 answers (62%)`."""
    if rate.k is None:
        return f"{percent(rate.value)} of {rate.n:,} {things}"
    return f"{rate.k:,} of {rate.n:,} {things} ({as_share(rate)})"


def unanswered(rate: Estimate) -> int:
    """How many trials with no answer leave a rate open."""
    return round(((rate.upper or 0) - (rate.value or 0)) * (rate.n or 0))


def as_share(rate: Estimate) -> str:
    """To stand beside its count, from which it differs if labels have corrected it."""
    return percent(rate.value) + (", allowing for the grader's errors" if rate.labels else "")


def size_of(difference: Estimate) -> str:
    """With no sign, such as `58 points`, or `9 to 100 points` where non-answers leave it open."""
    ends = sorted(_sign(difference) * (x or 0) for x in (difference.value, difference.upper))
    return in_points(*ends)


def gap(difference: Estimate) -> str:
    """Its size and its interval, such as `58 points (plausibly 43 to 70)`."""
    low, high = sorted(_sign(difference) * (x or 0) for x in (difference.low, difference.high))
    why = "" if difference.most is None else ", as the unanswered trials could have gone either way"
    return f"{size_of(difference)} (plausibly {points(low)} to {points(high)}{why})"


def _sign(difference: Estimate) -> int:
    return -1 if (difference.value or 0) + (difference.upper or 0) < 0 else 1


def listed(names: Iterable[str], most: int = NAMED) -> str:
    """Such as `a, b and c`, or `a, b, c and 7 more`."""
    found = list(dict.fromkeys(names))
    if len(found) > most:
        found[most - 1 :] = [f"{len(found) - most + 1} more"]
    return " and ".join(filter(None, (", ".join(found[:-1]), *found[-1:])))


def call_days(numbers: Iterable[Number]) -> str:
    """The day of the calls behind these numbers, or the first and the last. Empty if unknown."""
    days = sorted({time[:10] for n in numbers for time in (n.first_call, n.last_call) if time})
    return " to ".join(days[:1] + days[1:][-1:])


def lowered(title: str) -> str:
    """A title as part of a sentence. One that opens with an abbreviation is left alone."""
    return title if title[:2].isupper() else title[:1].lower() + title[1:]


def spaced(label: str) -> str:
    return label.replace("_", " ")


def parts(label: str) -> list[str]:
    """A condition may join several labels, as in `evidence+warning` or `letters:shuffle`."""
    return re.split("[+:]", label)


def looked_up(name: str, glossary: Mapping[str, str]) -> str | None:
    """The glossary's words for one name. An entry such as `true_*` fits any name that opens so."""
    prefix, _, rest = name.partition("_")
    if name not in glossary and (pattern := glossary.get(f"{prefix}_*")):
        return pattern.replace("*", f"'{rest}'")
    return glossary.get(name) or _USUAL.get(name)


def explained(label: str, glossary: Mapping[str, str]) -> str:
    """The glossary's words for a label or its parts. A name that it lacks is quoted."""
    if label in glossary or not any(looked_up(part, glossary) for part in parts(label)):
        return glossary.get(label, f"'{label}'")
    # In `letters:shuffle:42` the way of scoring comes first, and it is no more than an aside.
    scoring, _, varied = label.partition(":") if ":" in label else ("", "", label)
    named = filter(None, [*parts(varied), scoring])
    first, *rest = (looked_up(part, glossary) or f"'{part}'" for part in named)
    return f"{first} ({', '.join(rest)})" if rest else first
