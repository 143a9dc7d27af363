"""Text with no bearing on any question, for a control that is as long as the text it stands for."""

from itertools import cycle
from random import Random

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


def byte_length(text: str) -> int:
    """Across scripts, bytes follow a text's tokens more closely than characters do."""
    return len(text.encode(errors="replace"))


def irrelevant_text(length: int, seed: int) -> str:
    """Text of at least `length` bytes, and at most a few more."""
    clauses = Random(seed).sample(_CLAUSES, len(_CLAUSES))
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
