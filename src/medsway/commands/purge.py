"""Erase a data set's text and replies from every local store. Paid replies go for good.

It erases from the journal, the vault, data/, DVC's cache, the local MLflow store and reports/. The
set goes whole, with any set that is hidden with it, and any former name for the same rows. Under
other names, only the replies, outputs and runs that quote the text go.

It then searches those stores, and your own text, Parquet, Excel and ZIP files in the project, for
the first 200 letters and digits of each question or passage. `NOT ERASED`, with exit code 1, means
that one of medsway's stores or another data set still holds the text. `could not reach` names a
file of yours, or git's history of one, which you must clean yourself.
"""

import argparse

from medsway.core.errors import MedswayError, nearest


def arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("dataset", metavar="DATASET", help="its key under datasets in params.yaml")
    parser.add_argument("--yes", action="store_true", help="really erase it")


def run(args: argparse.Namespace) -> int:
    from medsway.audit.purging.erasing import erase
    from medsway.audit.purging.leftovers import find_leftovers, journal_names
    from medsway.audit.purging.target import find_target
    from medsway.config.project import Project
    from medsway.files.jsonfile import read_json
    from medsway.pipeline.journal.restore import replace_if_damaged
    from medsway.pipeline.steps.manifest import Manifest, manifest_files

    project = Project.find()
    manifests = [read_json(path, Manifest) for path in manifest_files(project.root)]
    replace_if_damaged(project)
    stored = {folder.name for folder in (project.root / "data/pull").glob("*")}
    known = stored.union(project.params.datasets, journal_names(project))
    if args.dataset not in known:
        raise MedswayError(f"unknown data set '{args.dataset}'; {nearest(args.dataset, known)}")
    target = find_target(project, args.dataset, manifests)
    names = ", ".join(sorted(target.names))
    if not args.yes:
        raise MedswayError(
            f"this would erase the replies, outputs and runs of {names}, and all else that quotes "
            "their text. It cannot be undone: add --yes to go ahead"
        )
    print(f"erasing {names}")
    for line in erase(project, target, manifests):
        print(f"erased from {line}")
    left = find_leftovers(project, target)
    if target.search:
        print(f"searched {left.searched:,} files for {len(target.search):,} texts")
    else:
        print("There was no text to search for, so only what was filed by name has gone.")
    print(*(f"could not reach {note}" for note in left.notes), sep="\n")
    print("Not searched: git's history, DVC remotes, MLflow servers and files outside the project.")
    for fault in left.faults:
        print(f"NOT ERASED: {fault}")
    return 1 if left.faults else 0
