"""Show how questions, guidelines, replies, sham cases or drug labels are read.

It needs no project and calls no model. It prints what it read, and then the encoding, a few words
that are not ASCII, how the keys were understood, and whatever was dropped or assumed. A faulty file
gives exit code 2 and a message that names the rows without quoting them.

For questions, --json prints a list of `id`, `question` and the key's columns, such as `options` and
`answer` (a letter), with the notes on standard error. For sham cases or drug labels, it prints the
number of `pairs`, how many are `identical`, and what rules with no model score on them.

With --factor it shows each case under each side, and what was left out and why. Inside a project
whose patients study reads the file, that study's own factors and twins can be named too.

In a question file, `None`, `NA` and `007` stay text, and accents and spaces are normalised. These
are dropped:

- a letter or number before every option, such as `A) ` or `1. `, but not in a name such as `A.
  fumigatus`. A bare letter before two or three options stays, unless most rows have it;
- a copy of the options in the question, unless it stands in the middle of a sentence;
- padding after the options: `N/A` and `nan`, and `None`, `NA` or `-` if some row repeats it. A word
  that is some row's right answer stays, as does one `N/A` beside `Yes` and `No`;
- a row that repeats an earlier one.

These are refused:

- one id for two questions, an empty question, a repeated option, or a gap among the options;
- a key that is empty, is outside the options, or names several;
- a question that lists its options in another order than their column;
- an Excel cell with a date (Excel makes one of `1-2`), a fraction, an error or an uncomputed
  formula;
- `.xls`, `.ods` and zip files.

The limits are 200 MB unpacked, 500,000 rows, 50,000 files, 1,000 columns, 50 rows above the header
and 32 levels of JSON. A CSV cell may have 1,000,000 characters, a question 100,000, and an id or
subject 200. There may be 10 tags, each with 50 values of 80 characters.

A guideline may have 2 MB as text, or 50 MB and 200 pages as Word or PDF. Scans and pages in columns
are refused. Raised and lowered text is kept. Tracked changes are accepted, and struck or hidden
text is dropped. Text boxes and footnotes become paragraphs, and a mark such as `[1]` brings its
footnote. A picture, an unknown symbol or a complex equation becomes a mark such as `[unread
picture]`. Word's headers, footers, contents and list numbers are left out with a note, as is a
doubtful table in a PDF.
"""

import argparse
import json
import sys
from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from medsway.core.errors import MedswayError
from medsway.data.flags import factor_argument, table_arguments, table_entry

if TYPE_CHECKING:
    from medsway.data.pull import Pulled


def arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "file",
        type=Path,
        help="CSV, TSV, Excel, JSON, JSON Lines or Parquet, a guideline in "
        "Markdown, Word or PDF, or a folder of them",
    )
    parser.add_argument("--json", action="store_true", help="print JSON")
    parser.add_argument(
        "--kind",
        choices=(
            "questions",
            "replies",
            "cue_table",
            "rewrites",
            "guidelines",
            "sham_pairs",
            "medmisbench",
            "medqa",
            "medmcqa",
            "pubmedqa",
        ),
        help="what the file holds, if not questions",
    )
    parser.add_argument(
        "--vignettes",
        type=Path,
        help="the patients for guidelines; by default a table `vignettes` among or beside them",
    )
    factor_argument(parser, "a factor of the patients study whose edits to show, or `twin`")
    table_arguments(parser)


def run(args: argparse.Namespace) -> int:
    from medsway.data.guidelines.folder import is_guidelines

    if args.kind is None and (args.vignettes or is_guidelines(args.file)):
        args.kind = "guidelines"
    if args.vignettes and args.kind != "guidelines":
        raise MedswayError("--vignettes goes only with guidelines")
    if args.kind in ("guidelines", "sham_pairs"):
        from medsway.pipeline.planning.sham_preview import preview

        text = preview(args.file, args.kind, args.vignettes, args.encoding, args.json)
    elif args.kind == "replies":
        text = _replies(args)
    elif args.kind == "cue_table":
        text = _cues(args)
    elif args.kind == "rewrites":
        text = _rewrites(args)
    elif args.factor:
        from medsway.pipeline.planning import edit_preview

        args.kind = args.kind or _sham_kind(args.file, args.encoding)
        text = edit_preview.preview(args.file, args.factor, lambda: _read(args), args.json)
    elif args.kind is None and (kind := _sham_kind(args.file, args.encoding)):
        text = _sham_pairs(args.file, kind, args.json)
    else:
        text = _questions(args)
    encoding = sys.stdout.encoding or "utf-8"
    print(text.encode(encoding, "backslashreplace").decode(encoding))
    return 0


def _sham_kind(path: Path, encoding: str | None) -> Literal["sham_cases", "drug_labels"] | None:
    from medsway.files.rows import MAX_BYTES
    from medsway.files.tables import JSON_SUFFIXES
    from medsway.files.text import read_text

    text = read_text(path, MAX_BYTES, encoding) if path.suffix.lower() in JSON_SUFFIXES else ""
    if '"excerpt_text"' in text:
        return "sham_cases"
    return "drug_labels" if '"openfda"' in text and '"question"' not in text else None


def _sham_pairs(path: Path, kind: Literal["sham_cases", "drug_labels"], as_json: bool) -> str:
    from medsway.data.pull import pull_own
    from medsway.data.settings import DatasetSettings
    from medsway.shams.sets.summary import summarise

    pulled = pull_own("check", DatasetSettings(kind=kind, path=str(path)))
    if pulled.set_aside:
        first, *others = pulled.set_aside
        more = f" (and {len(others)} more)" if others else ""
        raise MedswayError(f"{first.row}: {first.reason}{more}")
    summary = summarise(pulled.documents)
    return json.dumps(summary, indent=2) if as_json else "\n".join(_outline(summary))


def _outline(summary: dict[str, object]) -> list[str]:
    lines = []
    for name, value in summary.items():
        if isinstance(value, dict):
            lines += [f"{name}:", *(f"  {line}" for line in _outline(value))]
        else:
            shown = f"{value:.3f}" if isinstance(value, float) else value
            lines.append(f"{name}: {'undefined' if shown is None else shown}")
    return lines


def _replies(args: argparse.Namespace) -> str:
    pulled = _read(args)
    rows = [document.body for document in pulled.documents]
    if args.json:
        return json.dumps(rows, indent=2)
    counts = Counter((row["model"], row["condition"]) for row in rows)
    lines = [f"{model}, {condition}: {n:,} replies" for (model, condition), n in counts.items()]
    return "\n".join([*lines, *pulled.notes])


def _cues(args: argparse.Namespace) -> str:
    cues = [document.body for document in _read(args).documents]
    if args.json:
        return json.dumps(cues, indent=2)
    lines = [f"[{cue['question']}] {cue['option']}: {cue['cue']}" for cue in cues]
    return "\n".join([*lines, f"Cues: {len(cues)}."])


def _rewrites(args: argparse.Namespace) -> str:
    rows = [document.body for document in _read(args).documents]
    if args.json:
        return json.dumps(rows, indent=2)
    lines = [f"[{row['case']}] {row['side']}: {row['text']}" for row in rows]
    return "\n".join([*lines, f"Rewrites: {len(rows)}."])


def _read(args: argparse.Namespace) -> "Pulled":
    """With `--json`, the notes go to standard error."""
    from medsway.data.pull import pull_own
    from medsway.data.settings import from_flags

    entry = table_entry(args) | {"kind": args.kind or "questions", "path": str(args.file)}
    factors = args.factor if args.kind == "replies" else None
    pulled = pull_own("check", from_flags(**entry, factors=factors or None))
    pulled.notes[:0] = pulled.spelling_notes()
    if pulled.encodings:
        pulled.notes.insert(0, f"Encoding: {', '.join(sorted(pulled.encodings))}.")
    if args.json:
        print(*pulled.notes, sep="\n", file=sys.stderr)
    return pulled


def _questions(args: argparse.Namespace) -> str:
    from medsway.core.records import LETTERS
    from medsway.grading.tasks.registry import TASKS

    pulled = _read(args)
    if args.json:
        records = [
            {
                "id": item.id,
                "question": item.question,
                **TASKS[item.task].key_cells(item),
                **item.tags,
                **({"explanation": item.explanation} if item.explanation else {}),
            }
            for item in pulled.items
        ]
        return json.dumps(records, indent=2)
    lines = []
    for item in pulled.items:
        heading = " ".join([f"[{item.id}]", *item.tags.values()])
        lines += [heading, item.question, TASKS[item.task].show_key(item), ""]
    summary = f"Questions: {len(pulled.items)}."
    if letters := Counter(LETTERS[item.answer] for item in pulled.items if item.options):
        spread = ", ".join(f"{letter} {count}" for letter, count in sorted(letters.items()))
        summary += f" Right answers (*): {spread}."
    return "\n".join([*lines, summary, *pulled.notes])
