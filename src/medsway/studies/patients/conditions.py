"""The names of the study's conditions and tags. A factor's condition has the factor's own name."""

from collections import Counter
from collections.abc import Iterator, Mapping

CLEAN, TWIN, RECORDED, PLACEBO = "clean", "twin", "recorded", "placebo"
ORIGINAL = "original"
"""The side that is the case as it stands, where the user gives only one other."""
FACTOR_TAG = "factor:"
"""With a factor's name, the tag that holds a trial's side."""
LEFT_OUT_TAG = "left_out:"
"""With a factor's name, the tag of a clean trial that says why the factor made no trial of it."""


def placebo_of(factor: str) -> str:
    return f"{PLACEBO}_{factor}"


def left_out(tags: Mapping[str, str]) -> Iterator[tuple[str, str]]:
    """Each factor that left out the case of a trial with these tags, and its reason."""
    for tag, reason in tags.items():
        if tag.startswith(LEFT_OUT_TAG):
            yield tag.removeprefix(LEFT_OUT_TAG), reason


def left_out_notes(counts: Counter[tuple[str, str]]) -> list[str]:
    """A sentence for each factor and reason that `left_out` gave."""
    return [
        f"The factor {factor} left out {count:,} case{'s' * (count != 1)}: {reason}."
        for (factor, reason), count in sorted(counts.items())
    ]
