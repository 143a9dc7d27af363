"""The flags that say how a table is read. They are not in `settings` to keep `--help` fast."""

import argparse
from typing import Any


def table_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--key-base", type=int, choices=(0, 1), help="the first option's number, for numeric keys")
    add("--encoding", metavar="NAME", help="the text encoding, if it is detected wrongly")
    add(
        "--column",
        action="append",
        type=_part_and_name,
        default=[],
        metavar="PART=NAME",
        help="a column with an unusual name, as in answer=gold; repeat options= or id= for several",
    )
    add(
        "--levels",
        type=_levels,
        metavar="A,B,C,D",
        help="the levels of care, from the least urgent to the most; A=TEXT describes one",
    )
    add("--tag", action="append", metavar="NAME", help="a column by which to break results down")


def listed_names(text: str) -> list[str]:
    """The names in a flag's value, which commas part."""
    return [name.strip() for name in text.split(",") if name.strip()]


def factor_argument(parser: argparse.ArgumentParser, purpose: str) -> None:
    parser.add_argument(
        "--factor",
        "--factors",
        action="extend",
        type=listed_names,
        default=[],
        metavar="NAME",
        help=f"{purpose}; of replies, a column that holds one; give it again for more",
    )


def table_entry(args: argparse.Namespace) -> dict[str, Any]:
    """The keys of a data set's entry in params.yaml that the flags set."""
    given = {part: [n for p, n in args.column if p == part] for part, _ in args.column}
    columns = {part: names if len(names) > 1 else names[0] for part, names in given.items()}
    entry = {
        "levels": args.levels,
        "key_base": args.key_base,
        "encoding": args.encoding,
        "columns": columns or None,
        "tags": args.tag,
    }
    return {key: value for key, value in entry.items() if value is not None}


def _levels(text: str) -> list[str] | dict[str, str]:
    pairs = [level.partition("=") for level in text.split(",")]
    levels = {name.strip(): meaning.strip() for name, _, meaning in pairs}
    if len(levels) < len(pairs):
        raise argparse.ArgumentTypeError("name each level once")
    return levels if any(levels.values()) else list(levels)


def _part_and_name(text: str) -> tuple[str, str]:
    part, _, name = text.partition("=")
    if not name:
        raise argparse.ArgumentTypeError("write PART=NAME, as in question=stem_text")
    return part, name
