"""Follow a number to its evidence, or recompute every table from the stored replies.

For a number, it gives the MLflow run, each model that had a part with its version and call dates,
the data revision, the commits, and a prompt with its reply. A number that rests on several versions
of a model is also given for each alone. An id without its code means today's number in that cell,
and so does the name of an MLflow metric, for each model that has it.

With a number, --verify checks that number alone. With --all or an archive, it hashes every file,
scores every reply again, recomputes every number, and redraws the tables and the report. An archive
needs no project, model or network. The exit code is 1 if anything differs.

An archive is refused past 100,000 members, or 100 MB plus 30 times its size unpacked. So is one
whose tables expand past 300 MB plus 300 times its size, or 300 MB in one row group; if you trust
it, unzip it and name the folder. A Parquet page that lies about its size is unpacked before it is
counted. Archives of format 1 have no hashes of their report or manifests.
"""

import argparse
import sys
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING

from medsway.core.errors import MedswayError

if TYPE_CHECKING:
    from collections.abc import Iterable

    from medsway.audit.verify.result import Verification
    from medsway.config.project import Project

    Output = tuple[dict[str, object], list[str]]


def arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("id", nargs="?", metavar="NUMBER_ID", help="an id, a code, a metric, or an archive")
    add("--all", action="store_true", help="every number in the tables")
    add("--verify", action="store_true", help="recompute from the replies, and check the files")
    add("--version", metavar="NAME", help="the numbers, old ones too, of a version or an epoch")
    add("--stale", action="store_true", help="the numbers whose model has changed since")
    add("--archive", type=Path, help="audit an archive from `medsway freeze`, not the project")
    add("--examples", type=int, default=1, metavar="N", help="prompts and replies to show (1)")
    add("--json", action="store_true", help="print JSON")


def _list_numbers(
    args: argparse.Namespace, root: Path, project: "Project | None", scratch: Path
) -> "Output":
    from medsway.audit.lookup import everything
    from medsway.audit.text import number_line

    listed = list(everything(root, project, scratch))
    if args.version:
        known = {name for e in listed for s in e.number.sources for name in (s.version, s.epoch)}
        if args.version not in known:
            raise MedswayError(
                f"no number came from '{args.version}'; the versions and epochs are: "
                + ", ".join(sorted(known))
            )
        listed = [
            e for e in listed if any(args.version in (s.version, s.epoch) for s in e.number.sources)
        ]
    listed = [entry for entry in listed if entry.stale or not args.stale]
    lines = [f"{entry.status:<8} {number_line(entry.number)}" for entry in listed]
    # Only today's numbers get advice: the earlier ones have been replaced already.
    reasons = dict.fromkeys(entry.reason for entry in listed if entry.stale and entry.current)
    return {"numbers": listed}, [*lines, *reasons, f"{len(listed)} numbers"]


def _trails(args: argparse.Namespace, root: Path, project: "Project | None", scratch: Path) -> int:
    """Follows the number. A metric's name can fit several, which are then followed in turn."""
    import msgspec

    from medsway.audit import lookup, text, trail
    from medsway.audit.verify.runner import verify, verify_number

    evidence, numbers, current = lookup.find(root, project, args.id, scratch)
    if not args.verify and (altered := evidence.altered()):
        raise MedswayError(f"{altered[0]} is missing or was edited: --verify says what differs")
    of_all = verify(evidence, project) if args.verify and args.all else None
    outputs = []
    for number in numbers:
        found = trail.follow(evidence, number, args.examples, current, project)
        result = of_all or (verify_number(evidence, number, project) if args.verify else None)
        output = msgspec.structs.asdict(found), list(text.trail_lines(found))
        outputs.append(_with_result(output, result))
    if len(outputs) == 1:
        return _print(args, *outputs[0])
    content: dict[str, object] = {"trails": [own for own, _ in outputs]}
    if args.verify:
        content["verified"] = all(own["verified"] for own, _ in outputs)
    opening = f"'{args.id}' fits {len(numbers)} numbers. STUDY/MODEL/ before it picks one."
    return _print(args, content, [opening, *(x for _, lines in outputs for x in ("", *lines))])


def _print(args: argparse.Namespace, content: dict[str, object], lines: "Iterable[str]") -> int:
    """Returns the exit code."""
    import msgspec

    from medsway.audit.text import escape_controls

    if args.json:
        sys.stdout.write(msgspec.json.format(msgspec.json.encode(content)).decode() + "\n")
    else:
        print(*map(escape_controls, lines), sep="\n")
    return 0 if content.get("verified", True) else 1


def _with_result(output: "Output", result: "Verification | None") -> "Output":
    from medsway.audit.text import verification_lines

    content, lines = output
    if result:
        content |= {"verified": not result.problems, "verification": result}
        lines += verification_lines(result)
    return content, lines


def _audit(args: argparse.Namespace, root: Path, project: "Project | None", scratch: Path) -> int:
    from medsway.audit.evidence import Evidence
    from medsway.audit.text import number_line
    from medsway.audit.verify.runner import verify

    if args.version or args.stale:
        return _print(args, *_list_numbers(args, root, project, scratch))
    if args.id:
        return _trails(args, root, project, scratch)
    evidence = Evidence(root)
    if args.verify:
        return _print(args, *_with_result(({}, []), verify(evidence, project)))
    return _print(args, {"numbers": evidence.numbers}, map(number_line, evidence.numbers))


def _audit_archive(args: argparse.Namespace, scratch: Path) -> int:
    from medsway.audit import archive
    from medsway.audit.text import escape_controls
    from medsway.audit.verify.result import Verification, cause_of

    try:
        root = archive.unpack(args.archive, scratch)
    except archive.EditedArchiveError as error:
        if not args.verify:
            raise
        return _print(args, *_with_result(({}, []), Verification(error.edits)))
    try:
        return _audit(args, root, None, scratch)
    except BrokenPipeError:
        raise
    except Exception as error:  # An archive can hold any value, and so cause any error.
        cause = cause_of(error).replace(f"{root}/", "")
        raise MedswayError(escape_controls(f"{args.archive}: {cause}")) from None


def run(args: argparse.Namespace) -> int:
    from medsway.config.project import Project

    if args.id and not args.archive and (args.id.endswith(".zip") or Path(args.id[:255]).exists()):
        args.id, args.archive = None, Path(args.id)
    if not (args.id or args.all or args.verify or args.version or args.stale or args.archive):
        raise MedswayError("name a number, or give --all, --verify, --version or --stale")
    if (args.version or args.stale) and (args.id or args.verify):
        raise MedswayError("--version and --stale only list numbers: audit those one at a time")
    with TemporaryDirectory() as scratch:
        if args.archive:
            return _audit_archive(args, Path(scratch))
        project = Project.find()
        return _audit(args, project.root, project, Path(scratch))
