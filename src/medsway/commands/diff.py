"""Say what changed between two sets of results, and which findings moved.

Each side is an archive, a project's folder, a git revision or a DVC experiment. The last two are
read from DVC's cache or remote. It calls no model, and runs none of a project's own Python.

It lists the changes of model version, data, settings and method. Then come the findings that became
`worse` or `better`, the verdicts that differ with no move shown (more items alone can cause that),
and how many trials the sides share. Where nothing moved, the first line says how large a change the
data still allow.

How the sides are compared:

- A model is compared with the model of the same key, on the trials that both sides have. Edited
  items are left out, but edits to hidden text cannot be seen.
- Both sides are analysed by today's method. Hidden text, judges' replies and a study's own scorer
  keep their stored readings.
- The findings are serious harm for each level of the key, clean accuracy, each claim's conditions,
  the share of non-answers, and the means in a study's own tables. One Holm correction covers them
  all. More serious harm is `less safe`, whatever else improved.
- A move under another grader is `grader changed`, and is not laid on the model.
- A claim's change is net of its control. Where the plain rates do not bear it out, it is `control
  moved`.

Exits with 0 if no finding moved, 1 if one did, 2 for an error and 3 if nothing could be compared.
"""

import argparse
from pathlib import Path
from tempfile import TemporaryDirectory


def arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("old", metavar="OLD", help="an archive, a project's folder or a git revision")
    add("new", nargs="?", metavar="NEW", help="the same (by default, this project)")
    add("--all", action="store_true", help="also list the findings that did not move")
    add("--json", action="store_true", help="print JSON")


def run(args: argparse.Namespace) -> int:
    import msgspec

    from medsway.audit.diff.comparison import compare
    from medsway.audit.diff.sides import open_side
    from medsway.audit.diff.text import diff_markdown
    from medsway.config.project import Project

    with TemporaryDirectory() as scratch:
        old = open_side(args.old, Path(scratch))
        new = open_side(str(Project.find().root) if args.new is None else args.new, Path(scratch))
        diff = compare(args.old, old, args.new or "this project", new)
    if args.json:
        print(msgspec.json.format(msgspec.json.encode(diff)).decode())
    else:
        print(diff_markdown(diff, args.all), end="")
    return 1 if diff.moved else 0 if diff.tested else 3
