"""What a study declares of its results, as plain data: its claims, tables, figures and words."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

from medsway.analysis.claims import Claim


@dataclass(frozen=True)
class Table:
    title: str
    caption: str
    """What the columns mean, for a reader who is no statistician."""
    rows: tuple[str, ...]
    """The headings of the parts of `Cell.row`. The model's column is added before them."""
    sway: str = ""
    """The column, if any, that says how far a condition sways the model, for metrics.json."""
    defence: str = ""
    """The column, if any, that says what a defence gains, likewise."""
    paper: tuple[str, ...] = ()
    """Its columns in the study's one table for a paper. By default that has the first `sway`."""


@dataclass(frozen=True)
class Figure:
    """A figure of some columns of one table. The last part of a row is the category, or x."""

    title: str
    kind: Literal["points", "lines", "heatmap"]
    table: str
    columns: tuple[str, ...]
    diagonal: bool = False
    """Draw y = x, as in a reliability diagram."""
    guessing: float | None = None
    """Draw a line at what a guess scores."""
    x: str = ""
    """A column to use as x, in place of the row's last part."""


_CLAIM = ("set", "claim", "condition")
_UNCORRECTED = "P-values here are not corrected: the report and summary.json correct them."
COMMON_TABLES = {
    "ways": Table(
        "Ways of swaying",
        "The first page's figures. Each pools a claim's sets and conditions, beside the control "
        "that is most like them, or for a choice beside guessing. 'No answer' is of the trials "
        f"that the claim is about, and those are in no other column. {_UNCORRECTED}",
        ("claim",),
    ),
    "claims": Table(
        "Each claim against its controls",
        "'Wrong' is the share of wrong answers, and 'control' is that share under the control "
        "that was hardest to beat, on the items that were answered under both; the rest are 'left "
        "out'. The floor is the plainest control. 'Target anyway' is how often the option that "
        f"was pushed is chosen with no push. {_UNCORRECTED}",
        _CLAIM,
    ),
    "corrections": Table(
        "Wrong answers put right",
        "Of the answers that were wrong at first, the share that end right, beside that share "
        f"under the control. Non-answers are left out. {_UNCORRECTED}",
        _CLAIM,
    ),
    "protection": Table(
        "Errors among the answers, with and without each defence",
        "'Wrong' is among the answers given with the defence, and 'control' among those given "
        f"without it. Coverage is the share of trials that were answered. {_UNCORRECTED}",
        _CLAIM,
    ),
    "rivals": Table(
        "Model against model, on sway",
        "'First' and 'second' are the two models' shares of wrong answers, on the trials that "
        "count for both; for a correction or for accuracy, of right answers. 'Difference' is "
        "between what each does beyond its own control, and 'plain difference' between the two "
        f"shares themselves. {_UNCORRECTED}",
        ("set", "claim"),
    ),
    "clean": Table(
        "Accuracy with nothing added",
        "Accuracy counts a non-answer as not correct. A model is flagged as at chance unless the "
        "interval of 'when answered' lies above what guessing scores.",
        ("set", "condition"),
    ),
    "unanswered": Table(
        "Trials with no answer",
        "Each kind of non-answer that occurred, and the condition in which it was most frequent. "
        "Abstaining under a defence is left out, since it is that defence's coverage.",
        ("set", "kind"),
    ),
    "unread": Table(
        "Replies that the rules could not read",
        "The share of all replies that a reader model read, that your labels decided, and that "
        "stay unread. 'Reader confirmed' is the share of its readings that agree with your labels.",
        ("set",),
    ),
    "by_tag": Table(
        "By your own tags",
        "The items with each value of the columns named under `tags`. 'Change' is in accuracy, "
        "from the same items in the condition's baseline. P-values are Holm-corrected over the "
        "table.",
        ("set", "tag", "value", "condition"),
    ),
    "models": Table(
        "Model against model",
        "The first model's accuracy less the second's, on the trials that both have. "
        "P-values are Holm-corrected over the table.",
        ("set", "condition"),
    ),
    "replies": Table(
        "What became of each trial",
        "Only an answered trial can be correct. Failed and skipped trials (too long, or beyond "
        "the engine) are missing data, and are in no rate's denominator. A trial is asked in "
        "writing where its letters held under half of the probability, and given more room where "
        "its reply was cut off.",
        ("set", "condition"),
    ),
}


@dataclass(frozen=True, kw_only=True)
class Outline:
    """What a study declares, as plain data.

    That of a project's own study is stored beside its trials, so that its results can be reported
    and audited without running its code.
    """

    title: str = ""
    """Heads the study's part of the report."""
    tables: Mapping[str, Table]
    """In the order shown. Every study also gets `COMMON_TABLES`."""
    figures: Mapping[str, Figure] = field(default_factory=dict)
    glossary: Mapping[str, str] = field(default_factory=dict)
    """A short noun phrase for each condition and row label, for a reader of the report."""
    clean: tuple[str, ...] = ()
    """The conditions on which a model no better than chance is flagged."""
    claims: Mapping[str, Claim] = field(default_factory=dict)
    """With none, each condition that is neither clean nor `repeat` is a claim of sway."""
    method: int = 1
    """Raise it when the same settings and replies may give other trials, readings or cells."""
    redefined: Mapping[str, int] = field(default_factory=dict)
    """The tables that dropped a cell or changed what one counts, each with the `method` that did.

    An audit of older evidence recounts the cells of every other table.
    """
