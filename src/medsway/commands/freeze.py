"""Write the tables and all their evidence to one archive, which a reviewer can verify offline."""

import argparse
import sys
from pathlib import Path

from medsway.core.errors import MedswayError


def arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("out", type=Path, metavar="OUT", help="the ZIP file to write")


def run(args: argparse.Namespace) -> int:
    from medsway.audit.archive import excess, freeze
    from medsway.audit.evidence import Evidence
    from medsway.audit.verify.runner import verify
    from medsway.config.project import Project
    from medsway.files.hashes import sha256_of

    if args.out.exists():
        raise MedswayError(f"{args.out} exists, and evidence is never overwritten: name a new file")
    project = Project.find()
    evidence = Evidence(project.root)
    for manifest in evidence.manifests.values():
        hidden = project.params.hidden().intersection(manifest.about.datasets)
        if exposed := hidden.difference(manifest.recipe.hidden):
            raise MedswayError(
                f"'{min(exposed)}' was hidden after {manifest.step} ran: run `dvc repro` first"
            )
    checked = verify(evidence, project)
    if problems := checked.problems:
        raise MedswayError(f"the evidence does not verify, so it was not frozen: {problems[0]}")
    freeze(evidence.root, {*evidence.files, *checked.report}, evidence.comparison, args.out)
    print(f"{args.out}: {len(evidence.numbers)} numbers, sha256 {sha256_of(args.out)}")
    if cause := excess(args.out, (evidence.root / path for path in evidence.files)):
        checked.notes.append(f"`medsway audit` will refuse this archive: {cause}")
    for note in checked.notes:
        print(f"note: {note}", file=sys.stderr)
    return 0
