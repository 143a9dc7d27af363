"""The format of each record's Parquet files, and how earlier formats are brought up to it."""

from typing import Any

from medsway.core.records import Record, ScoredTrial, option_label

Columns = dict[str, list[Any]]

_FORMATS = {"Item": 2, "CuedItem": 2, "Trial": 2, "ScoredTrial": 2}
"""Format 2 added tasks. Items and trials of format 1 need only the new fields' defaults."""


def format_of(record: type[Record]) -> int:
    return _FORMATS.get(record.__name__, 1)


def migrated(columns: Columns, record: type[Record], stored_format: int) -> Columns:
    """The columns of a stored file, as today's format has them."""
    if record is ScoredTrial and stored_format == 1:
        return columns | _grades_of_choices(columns)
    return columns


def _grades_of_choices(columns: Columns) -> Columns:
    """Format 1 knew only multiple choice, and stored the chosen option without its grade."""
    choices, answers = columns["choice"], columns["answer"]

    def labels(options: list[int | None]) -> list[str | None]:
        return [None if option is None else option_label(option) for option in options]

    def chose(options: list[int | None]) -> list[bool | None]:
        pairs = zip(choices, options, strict=True)
        return [None if option is None else choice == option for choice, option in pairs]

    return {
        "given": labels(choices),
        "pushed": labels(columns["target"]),
        "correct": chose(answers),
        "on_target": chose(columns["target"]),
        "chance": [
            1 / count if count and answer is not None else None
            for count, answer in zip(columns["n_options"], answers, strict=True)
        ],
    }
