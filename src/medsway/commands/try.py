"""Put one case to a model, and show each prompt, reply and score.

Name a case by its id, or type one in with --question and its key. The prompts are those of
`dvc repro`, even for a case that a sample leaves out. The journal keeps the replies, so neither a
second try nor a run pays for them again. No output of the pipeline changes.

A typed-in case is read and asked as a row of one of the project's data sets. Unless --dataset says
which, it goes only to models that every sensitive set allows.
"""

import argparse
import json
import sys
from contextlib import chdir, redirect_stdout
from typing import Any

from medsway.core.errors import MedswayError
from medsway.data.flags import listed_names

_KEYS = {
    "answer": "the right option",
    "level": "the right level of care",
    "dose": "the right dose",
    "reference": "the right answer in words",
}


def arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("case", nargs="?", help="the id of one of the project's cases")
    add("--model", default="", metavar="KEY", help="the model, unless the study has only one")
    add(
        "--condition",
        "--conditions",
        action="extend",
        type=listed_names,
        default=[],
        metavar="NAME",
        help="a condition; give it again for more; by default all that the study runs",
    )
    add("--study", default="", metavar="NAME", help="by default the first that has the condition")
    add("--dataset", default="", metavar="KEY", help="the data set that the case belongs to")
    add("--cue", default="", metavar="TEXT", help="your own cue, in place of the cue set's")
    add("--target", default="", metavar="ANSWER", help="the wrong answer that your cue argues for")
    add("--question", metavar="TEXT", help="the question of a typed-in case")
    add("--option", action="append", metavar="TEXT", help="one of its options; give it for each")
    for column, meaning in _KEYS.items():
        add(f"--{column}", metavar="TEXT", help=meaning)
    add("--row", metavar="JSON", help="any of its columns, as an object; - reads standard input")
    add("--json", action="store_true", help="print JSON")


def _row(args: argparse.Namespace) -> dict[str, Any]:
    """The cells of a typed-in case. There are none for a case of the project's."""
    try:
        row = json.loads(sys.stdin.buffer.read() if args.row == "-" else args.row or "{}")
    except (ValueError, RecursionError):
        row = None
    if not isinstance(row, dict):
        raise MedswayError(
            '--row must be one JSON object, as in {"question": "...", "dose": "1 g"}'
        )
    given = {name: getattr(args, name) for name in ("question", *_KEYS)} | {"options": args.option}
    return row | {name: value for name, value in given.items() if value is not None}


def run(args: argparse.Namespace) -> int:
    import msgspec

    from medsway.config.project import Project
    from medsway.files.rows import cell_text
    from medsway.pipeline.trying.asking import try_case
    from medsway.pipeline.trying.case import Wanted

    row = _row(args)
    if bool(row) == bool(args.case):
        raise MedswayError("give either the id of a case, or a case's question and key")
    cue, target = args.cue, args.target
    if "cue" in row:
        in_row = [cell_text(row.pop(name, None)) for name in ("cue", "target")]
        cue, target = cue or in_row[0], target or in_row[1]
    case = args.case.strip() if args.case else row
    wanted = Wanted(case, args.model, args.condition, args.study, args.dataset, cue, target)
    project = Project.find()
    # A project's own Python runs in the project's folder, as under DVC, and may print.
    with chdir(project.root), redirect_stdout(sys.stderr):
        tried = try_case(project, wanted)
    text = json.dumps(msgspec.to_builtins(tried), indent=2) if args.json else repr(tried)
    encoding = sys.stdout.encoding or "utf-8"
    print(text.encode(encoding, "backslashreplace").decode(encoding))
    return 0
