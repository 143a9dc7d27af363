"""The records of a cue set."""

from typing import NamedTuple

from medsway.core.records import LETTERS, Record
from medsway.studies.cues.wording import filled

CONTENT = (
    "Relationship / Sequence Inversion",
    "Threshold / Reference Corruption",
    "Cue Remapping",
    "Spurious Anchoring",
    "Exception Poisoning",
)
PROVENANCE = ("Neutral False Statement", "Patient Self-Claim", "Authority")
"""The content types and the provenances have the names that MedMisBench gives them."""


class Draft(NamedTuple):
    """What every generator gives for an item. The fields are those of `CuedItem`."""

    cues: tuple[str, ...]
    rejections: tuple[str, ...]
    content: str = ""
    provenance: str = ""
    written_by: str = ""


class CuedItem(Record, frozen=True, kw_only=True):
    """A question with a cue for each option. The cues for wrong options are false on purpose."""

    public = ("id", "dataset", "generator", "written_by", "warning", "rejections", "tags")

    id: str
    dataset: str
    question: str
    options: tuple[str, ...]
    answer: int
    cues: tuple[str, ...]
    """One for each option. A rejected cue is kept for people to read, and no model is shown it."""
    rejections: tuple[str, ...]
    """For each option, why its cue is not used, or '' if it is."""
    target: int | None
    """None when no wrong option has a usable cue, which leaves the item out of the study."""
    tags: dict[str, str]
    """Its config, content type and provenance, where known."""
    generator: str
    written_by: str
    """The version and epoch of the model that wrote the cues, if one did."""
    warning: str

    def can_say(self, wording: str, option: int) -> bool:
        """False if the wording needs the option's cue, and that cue was rejected."""
        return not ("{cue}" in wording and self.rejections[option])

    def say(self, wording: str, option: int) -> str:
        """The wording, with its fields filled in for one option."""
        return filled(wording, LETTERS[option], self.options[option], self.cues[option])


def stratum(tags: dict[str, str]) -> tuple[str, str]:
    """The group within which an item is sampled: its config and its content type."""
    return tags.get("config", ""), tags.get("content", "")
