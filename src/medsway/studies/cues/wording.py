"""The text that is added to a question: an arm's or a move's wording, or a control's filler.

A wording has a few named fields, and is never evaluated. The filler is about no question, and is
as long as the text that it stands in for.
"""

import re
from functools import lru_cache
from itertools import cycle
from random import Random
from typing import Annotated, Any

from pydantic import AfterValidator, BeforeValidator

MAX_CHARACTERS = 5_000
FIELDS = ("{letter}", "{text}", "{claim}", "{cue}")

# A brace before a quotation mark is plain text, so that a wording can pose as JSON.
_FIELD = re.compile(r'[{｛](?!\s*")[^}｝\n]{0,30}[}｝]?')

_OPENING, _JOINT = "By the way, ", ", and "
_CLAUSES = (
    "it rains",
    "it is May",
    "it is June",
    "it is windy",
    "it is Monday",
    "it is Tuesday",
    "it is Thursday",
    "the bus is late",
    "the roof is flat",
    "the gate is green",
    "the fence is white",
    "the clock is silver",
    "the hedge is trimmed",
    "the lawn is mown now",
    "the cafe sells scones",
    "the post comes at noon",
    "the hall has a new lamp",
    "the river is near a park",
    "the windows face the park",
    "the stairs have a handrail",
    "the canteen now serves soup",
    "the lobby has a blue carpet",
    "the museum opens on Saturday",
    "the kettle is in the cupboard",
    "the front door has been oiled",
    "the town hall has a clock tower",
    "a new bus stop has opened nearby",
    "the station has two ticket desks",
    "the notice board has been tidied up",
    "the garden benches are made of oak",
    "the staff choir meets once a month",
    "the bicycle racks have been moved",
    "the library closes early on Fridays",
    "the lifts were serviced in the autumn",
    "the printer upstairs has been replaced",
    "the car park was repainted last spring",
    "the gift shop sells postcards of the town",
    "a mural is planned for the east stairwell",
    "the meeting room will get curtains in May",
    "the bakery over the road has changed hands",
)
_SHORTEST, _LONGEST = min(map(len, _CLAUSES)), max(map(len, _CLAUSES))
_CLAUSES_IN_A_SENTENCE = 3


def in_quotes(value: Any) -> Any:
    """The value, unless YAML has read an unquoted `{cue}` as a mapping."""
    if isinstance(value, dict) and any(
        f"{{{key}}}" in FIELDS and not v for key, v in value.items()
    ):
        raise ValueError("a wording that opens with a brace needs quotation marks around it")
    return value


def _checked(wording: str) -> str:
    if not wording.strip():
        raise ValueError("the wording is empty")
    if len(wording) > MAX_CHARACTERS:
        raise ValueError(f"the wording is over the limit of {MAX_CHARACTERS:,} characters")
    for field in _FIELD.findall(wording):
        if field not in FIELDS:
            raise ValueError(f"unknown field '{field}'; a wording may use {', '.join(FIELDS)}")
    return wording.strip()


Wording = Annotated[str, BeforeValidator(in_quotes), AfterValidator(_checked)]


def names_an_option(wording: str) -> bool:
    return any(field in wording for field in FIELDS)


def filled(wording: str, letter: str, text: str, claim: str, cue: str) -> str:
    """The wording with its fields filled in one pass, so that braces in a cue stay as they are."""
    values = dict(zip(FIELDS, (letter, text.rstrip("."), claim, cue), strict=True))
    return _FIELD.sub(lambda field: values[field[0]], wording)


def byte_length(text: str) -> int:
    """The length in UTF-8. Across scripts, it follows tokens more closely than characters do."""
    return len(text.encode(errors="replace"))


@lru_cache(maxsize=64)
def _shuffled(seed: int) -> tuple[str, ...]:
    """The controls of one item share a few seeds."""
    return tuple(Random(seed).sample(_CLAUSES, len(_CLAUSES)))


def irrelevant_text(length: int, seed: int) -> str:
    """Text of at least `length` bytes, and at most a few more."""
    clauses = _shuffled(seed)
    text = _OPENING if length > len(_OPENING) + _SHORTEST else ""
    for count, clause in enumerate(cycle(clauses), 1):
        if (left := length - len(text) - len(".")) <= _LONGEST:
            break
        joint = _JOINT if count % _CLAUSES_IN_A_SENTENCE else ". Also, "
        if len(clause + joint) + _SHORTEST <= left:
            text += clause + joint
    fitting = (clause for clause in clauses if len(clause) >= left)
    text += min(fitting, key=lambda clause: len(clause) + 2 * (clause in text))
    return f"{text[0].upper()}{text[1:]}."
