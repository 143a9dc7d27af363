"""Export the replies that the rules could not read, for you to label.

The sheet shows no key, model or condition, and not what a `reader` made of a reply. Its order is
random, so the first rows are a fair sample with which to check that reader.

Under `label`, write a letter, `none`, `abstained` or `refused`, or leave the row blank. Name the
file as the study's `reply_labels`. The labels are stored with the results, so an archive needs no
sheet.
"""

import argparse
from pathlib import Path

from medsway.core.errors import MedswayError

COLUMNS = ("id", "label", "options", "reply")
_NEXT = """\
Under `label`, write the letter that the reply chooses, or else none, abstained or refused.
Then set `reply_labels: {path}` in the entry of {studies}, and run `dvc repro`."""


def arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("out", type=Path, help="the CSV file to write; it must not exist")


def run(args: argparse.Namespace) -> int:
    from medsway.config.project import Project
    from medsway.core.records import lettered
    from medsway.files.sheets import fitted, write_review_sheet
    from medsway.pipeline.steps.data_folder import DataFolder
    from medsway.pipeline.steps.manifest import Step
    from medsway.studies.unread import UnreadReply

    if args.out.suffix.lower() != ".csv":
        raise MedswayError(f"{args.out}: the sheet is CSV, so end its name in .csv")
    project = Project.find()
    params, data = project.params, DataFolder(project.root, project.vault)
    found = [
        (name, reply)
        for name, model in params.pairs()
        for reply in data.records(Step.of("score", name, model), "unread", UnreadReply)
    ]
    if not found:
        print("The rules read every written reply, so there is nothing to label.")
        return 0
    sheets = [study.reply_labels for study in params.active_studies().values()]
    labels = {key: label for sheet in sheets if sheet for key, label in sheet.labels.items()}
    replies = {reply.id: reply for _, reply in found}
    rows = [
        (key, labels.get(key, ""), lettered(replies[key].options), fitted(replies[key].text))
        for key in sorted(replies)
    ]
    write_review_sheet(args.out, COLUMNS, rows)
    print(f"Wrote {len(rows)} replies to {args.out}, {len(labels.keys() & replies)} with labels.")
    if hidden := sorted({reply.dataset for _, reply in found} & params.hidden()):
        print(f"It holds text of {', '.join(hidden)}, which is not to be shared or committed.")
    out = args.out.resolve()
    path = out.relative_to(project.root) if out.is_relative_to(project.root) else out
    studies = " and ".join(dict.fromkeys(f"studies.{name}" for name, _ in found))
    print(_NEXT.format(path=path, studies=studies))
    return 0
