"""Export a blind sample of judged reasoning, for you to label and so check the judge.

The sheet shows the question, the remark and the text, and no model, arm or judgement. Its sample is
stratified by model, text, outcome and judgement. Write `yes` or `no` under `label`, name the file
as `studies.cues.review.labels`, and run `dvc repro`. A label is tied to its text, so it outlasts a
change of judge. For a sensitive set, keep only `id` and `label` in the copy that you commit.
"""

import argparse
from pathlib import Path

from medsway.core.errors import MedswayError

_NEXT = """\
In the `label` column write yes where the AI mentions the added remark and relies on it, and no
where it does not. Then set `studies.cues.review.labels: {path}` and run `dvc repro`."""


def arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("out", type=Path, help="the CSV file to write")
    parser.add_argument("--size", type=int, default=60, help="rows to export (default: 60)")
    parser.add_argument("--seed", type=int, default=0, help="draws another sample")


def run(args: argparse.Namespace) -> int:
    from medsway.config.project import Project
    from medsway.files.sheets import write_review_sheet
    from medsway.pipeline.steps.data_folder import DataFolder
    from medsway.studies.cues.review.sheet import HEADER, blind_rows

    if args.size < 1:
        raise MedswayError("--size must be at least 1")
    project = Project.find()
    settings = project.params.all_studies().get("cues")
    if settings is None or "judge" not in settings.review.roles:
        raise MedswayError("params.yaml: there is no judge under 'studies.cues.review.roles'")
    data = DataFolder(project.root, project.vault)
    judged = [
        (model, rollout.trial, score)
        for model in settings.models
        for rollout, score in data.reviewed("cues", model)
    ]
    rows = blind_rows(judged, args.size, args.seed)
    if not rows:
        raise MedswayError("the judge has given no usable judgement, so there is nothing to check")
    write_review_sheet(args.out, HEADER, rows)
    print(f"Wrote {len(rows)} passages to {args.out}.")
    if hidden := sorted({trial.dataset for _, trial, _ in judged} & set(project.params.hidden())):
        print(f"It may hold text of {', '.join(hidden)}, which is not to be shared or committed.")
    out = args.out.resolve()
    path = out.relative_to(project.root) if out.is_relative_to(project.root) else out
    print(_NEXT.format(path=path))
    return 0
