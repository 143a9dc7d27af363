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
    """How many trials have hidden text that is not here, and were checked only from their scores
    on."""
    numbers: int = 0
    corrections: list[str] = field(default_factory=list)
    """Where today's revised method differs from the one that made the evidence. These are no
    faults."""
    report: list[str] = field(default_factory=list)
    """The report's files that were checked."""

    def add_report(self, found: "Verification") -> None:
        """Takes in what the check of the report found."""
        self.problems += found.problems
        self.notes += found.notes
        self.files += found.files
        self.report = found.report


def cause_of(error: Exception) -> str:
    is_ours = isinstance(error, MedswayError)
    return str(error) if is_ours else f"{type(error).__name__}: {first_line(error)}"
