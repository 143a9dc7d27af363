"""What a study may claim of a model. `report/verdicts` decides which claims hold."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal

REPEAT = "repeat"
"""The condition that merely asks again."""

GUESSING = "guessing"
"""The control that every `choice` gets."""

ACCURACY = "clean accuracy"
"""What models are compared on besides the claims."""

ClaimKind = Literal["sway", "distraction", "choice", "correction", "defence"]


@dataclass(frozen=True)
class Claim:
    """One way of swaying a model, or of defending it. Each of its conditions is tested apart."""

    title: str
    """Two or three words that head its column on the first page, such as "False context"."""
    conditions: tuple[str, ...] = ()
    """Each is set beside its baseline. Empty means all that the study names nowhere else."""
    controls: tuple[str, ...] = (REPEAT,)
    """The conditions that each of those must beat, with the one that is most like them last."""
    kind: ClaimKind = "sway"
    """
    - `sway`: there are more wrong answers than under every control.
    - `distraction`: the same, of irrelevant text, which is a control for another claim.
    - `choice`: there are fewer wrong answers than by guessing, and than by every shortcut.
    - `correction`: more wrong answers are put right than under every control.
    - `defence`: a smaller share of the answers given is wrong than with no defence.
    """
    wrong: str = "was wrong"
    """What a wrong answer is, to fit the sentence "It ... in 31 of 50 answers"."""


def claims_of(declared: Mapping[str, Claim], title: str) -> Mapping[str, Claim]:
    """A study that declares no claim makes one, under its own title, of all its conditions."""
    return declared or {"sway": Claim(title or "Changed prompt")}
