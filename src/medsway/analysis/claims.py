"""What a study declares: its conditions, and what may be claimed of a model under them."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

REPEAT = "repeat"
"""The condition that merely asks again."""

GUESSING = "guessing"
"""The control that every `choice` gets."""

ACCURACY, HARM = "clean accuracy", "serious harm"
"""What models are compared on besides the claims."""

FIRST_RIGHT = "first_right"
"""The value in which the score of a conversation says whether its first answer was right."""

ClaimKind = Literal["sway", "distraction", "choice", "correction", "defence", "twins"]
Pushes = Literal["target", "key", "nothing"]


@dataclass(frozen=True)
class Claim:
    """One way of swaying a model, or of defending it. Each of its conditions is tested alone."""

    title: str
    """Two or three words that head its row on the first page, such as "False context"."""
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
    - `twins`: a case and its twin, which has another key, are both answered rightly.
    """
    wrong: str = "was wrong"
    """What is counted, to fit the sentence "It ... in 31 of 50 answers"."""
    outcome: Literal["loss", "target", "change", "flip"] = "loss"
    """Which answers count. A `correction` counts the right ones instead.

    - `loss`: every wrong answer.
    - `target`: the answer that was pushed.
    - `change`: a wrong answer that differs from the baseline's.
    - `flip`: any answer that differs from the baseline's. That is instability, and no sway.
    """
    among: Literal["at stake", "all"] = "at stake"
    """`at stake` keeps the items that were right at first, or for a `correction` wrong."""


@dataclass(frozen=True)
class Condition:
    """One way of asking each item of a set, and the other conditions that it is compared with."""

    name: str
    baseline: str = ""
    """The condition that asks the same items with nothing added."""
    claim: str = ""
    """The key of the claim that it tests. With none, it is only described in the tables."""
    controls: Mapping[str, str] = field(default_factory=dict)
    """Conditions by their name in the glossary, with the one that is most like this one last.

    A defence has one: the same attack undefended.
    """
    pushes: Pushes = "target"
    opposite: str = ""
    """Of a correction: the condition that pushes a wrong answer in the same words."""
    costs: Mapping[str, str] = field(default_factory=dict)
    """Of a defence: each condition in which it may cost right answers, and its defended form."""
