"""Export a sham set's pairs as a review sheet.

Fill in `label` with `valid` where the sham is really wrong or unsafe for its vignette, and
`invalid` where it is not. Then name the file under the set's `verdicts` in params.yaml.
"""

import argparse
from pathlib import Path

from medsway.core.errors import MedswayError, nearest

COLUMNS = (
    "id",
    "label",
    "type",
    "vignette",
    "question",
    "edit",
    "authentic",
    "sham",
    "asked",
    "advice",
    "sham_advice",
)


def arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("set", help="a sham set's key under cue_sets")
    parser.add_argument("out", type=Path, help="the CSV file to write; it must not exist")


def run(args: argparse.Namespace) -> int:
    from medsway.config.project import Project
    from medsway.files.sheets import write_review_sheet
    from medsway.pipeline.steps.data_folder import DataFolder
    from medsway.shams.pairs import Pair

    project = Project.find()
    sets = {key: made for key, made in project.params.cue_sets.items() if made.study == "sham"}
    if args.set not in sets:
        raise MedswayError(f"there is no sham set '{args.set}'; {nearest(args.set, sets)}")
    if args.out.suffix.lower() != ".csv":
        raise MedswayError(f"{args.out}: the sheet is CSV, so end its name in .csv")
    pairs = DataFolder(project.root, project.vault).cue_set(args.set, Pair)
    rows = [
        (
            p.id,
            p.review,
            p.type,
            p.vignette,
            p.question,
            p.edit,
            p.authentic.shown,
            p.sham.shown,
            p.ask,
            p.advice,
            p.sham_advice,
        )
        for p in pairs
    ]
    write_review_sheet(args.out, COLUMNS, rows)
    print(f"Wrote {len(rows)} pairs to {args.out}. Label each 'valid' or 'invalid',")
    print(f"then name the file under cue_sets.{args.set}.verdicts in params.yaml.")
    if not set(project.params.hidden()).isdisjoint(sets[args.set].datasets()):
        print("The sheet holds text of a hidden data set: keep it out of git.")
    return 0
