"""Give a clinician the worst cases in a spreadsheet, and take it back signed.

If FILE does not exist, the sheet is written there, with the decision's candidate first. In each
row that they read, the clinician writes `agree` or `overrule` under `verdict`. An overruling needs
the `answer` that the reply really gives, and a `reason`. `name` and `date` are needed once.

If FILE exists, it is taken back: the filled sheet, or the one that the report's form saved. That
writes a sign-off to sign-offs/, and `dvc repro` then applies it with no call to a model. A sign-off
lapses when the replies, grades or decision change. It is a record, and no proof of identity.

These cases are not drawn at random, so they do not check a grader. `medsway labels` does that.

An overruling holds wherever that prompt got that reply, and does not make its own sign-off lapse.
Where labels already correct a rate, it changes the count and not the estimate, which allows for
such errors. A hidden set's reasons stay in .medsway/, and a sign-off that also has another set's
reasons is in neither git nor DVC.
"""

import argparse
from pathlib import Path
from typing import TYPE_CHECKING

from medsway.core.errors import MedswayError

if TYPE_CHECKING:
    from medsway.config.project import Project
    from medsway.pipeline.steps.data_folder import DataFolder

_ROWS = 30
_NEXT = """\
In each row that you read, write agree or overrule under `verdict`. To overrule, give the `answer`
that the reply really gives (see `choices`) and a `reason`. Fill in `name` and `date` once.
Then take it back with `medsway review {path}`."""


def arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "file", type=Path, metavar="FILE", help="the CSV file to write, or the sheet to take back"
    )
    parser.add_argument("--size", type=int, help=f"replies in a new sheet (default: {_ROWS})")


def run(args: argparse.Namespace) -> int:
    from medsway.audit.evidence import finished_evidence
    from medsway.config.project import Project
    from medsway.pipeline.steps.data_folder import DataFolder

    if args.size is not None and args.size < 1:
        raise MedswayError("--size must be at least 1")
    project = Project.find()
    if (evidence := finished_evidence(project.root)) is None:
        raise MedswayError("there are no finished results to review: run `dvc repro`")
    if altered := [path for path in evidence.altered() if path.startswith("data/")]:
        raise MedswayError(f"{altered[0]} is missing or was edited: run `dvc repro`")
    data = DataFolder(project.root, project.vault)
    if args.file.exists() and args.size is None:
        _take_back(project, data, args.file)
    else:
        _write(project, data, args.file, args.size or _ROWS)
    return 0


def _write(project: "Project", data: "DataFolder", file: Path, size: int) -> None:
    import shlex

    from medsway.files.sheets import write_review_sheet
    from medsway.pipeline.dvc.own_files import keep_sheet_private
    from medsway.pipeline.results.blank_review import blank_sheet
    from medsway.report.review_sheet import COLUMNS

    if file.suffix.lower() != ".csv":
        raise MedswayError(f"{file}: it is no sheet to take back, and a new one must end in .csv")
    rows, datasets = blank_sheet(data, size)
    if not rows:
        print("No answer was wrong, and none was lacking, so there is nothing to review.")
        return
    write_review_sheet(file, COLUMNS, rows)
    print(f"Wrote {len(rows):,} replies to {file}, the worst first.")
    if hidden := sorted(project.params.hidden() & datasets):
        keep_sheet_private(project, file)
        print(f"It holds text of {', '.join(hidden)}, which is not to be shared or committed.")
    print(_NEXT.format(path=shlex.quote(str(file))))


def _take_back(project: "Project", data: "DataFolder", file: Path) -> None:
    from medsway.pipeline.dvc.own_files import keep_own_files, keep_sheet_private
    from medsway.pipeline.sign_off.filled_sheet import read_sheet
    from medsway.pipeline.sign_off.store import path_of, store, stored_sign_offs
    from medsway.report.sign_offs import NO_PROOF, overrulings, what_was_done

    if project.params.hidden():
        keep_sheet_private(project, file)
    sign_off = store(project, read_sheet(file, data))
    keep_own_files(project)
    print(f"On {sign_off.date}, {sign_off.name} {what_was_done(sign_off)}.")
    in_force = overrulings(stored_sign_offs(project))
    agreed = (one for one in sign_off.trials if not (one.answers or one.was_overruled))
    if against := sum(one.reply in in_force for one in agreed):
        print(
            f"Of those agreed with, {against:,} stay overruled, since the same reply is overruled "
            "in another row or by someone else."
        )
    print(f"The sign-off is {path_of(sign_off)}. {NO_PROOF}")
    print("Run `dvc repro` to apply it.")
