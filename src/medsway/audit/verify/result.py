"""What `audit --verify` found."""

from dataclasses import dataclass, field

from medsway.core.errors import MedswayError, first_line


@dataclass
class Verification:
    problems: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    files: int = 0
    rescored: int = 0
    withheld: int = 0
    """Trials whose text is not here, so that checking starts from their stored verdicts."""
    numbers: int = 0
    corrections: list[str] = field(default_factory=list)
    """Where today's method differs from the earlier one that made the evidence. None is a fault."""
    report: list[str] = field(default_factory=list)
    """The report's files that were checked."""


def cause_of(error: Exception) -> str:
    is_ours = isinstance(error, MedswayError)
    return str(error) if is_ours else f"{type(error).__name__}: {first_line(error)}"
