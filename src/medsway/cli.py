"""The command line. Each module of `medsway.commands` is one command."""

import argparse
import os
import pkgutil
import sqlite3
import sys
from collections.abc import Sequence
from importlib import import_module

from medsway import __version__, commands
from medsway.core.errors import MedswayError
from medsway.models.interrupts import termination_as_interrupt

ERROR = 2
INTERRUPTED = 130


def parser(first_word: str = "") -> argparse.ArgumentParser:
    """If `first_word` names a command, the parser has only that one, and no other is imported."""
    main_parser = argparse.ArgumentParser(
        prog="medsway", description="Measure how easily a medical language model is swayed."
    )
    main_parser.add_argument("--version", action="version", version=f"medsway {__version__}")
    subparsers = main_parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    names = [found.name for found in pkgutil.iter_modules(commands.__path__)]
    for name in [first_word] if first_word in names else names:
        module = import_module(f"{commands.__name__}.{name}")
        text = module.__doc__ or ""
        command = subparsers.add_parser(
            name,
            help=text.partition("\n")[0],
            description=text,
            formatter_class=argparse.RawDescriptionHelpFormatter,
        )
        module.arguments(command)
        command.set_defaults(run=module.run)
    return main_parser


def main(argv: Sequence[str] | None = None) -> int:
    words = sys.argv[1:] if argv is None else argv
    args = parser(*words[:1]).parse_args(words)
    try:
        with termination_as_interrupt():
            return int(args.run(args))
    except BrokenPipeError:
        # The reader, such as `head`, has had enough. Python would complain again on exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return ERROR
    except (MedswayError, OSError, sqlite3.DatabaseError) as error:
        print(f"medsway: {error}", file=sys.stderr)
        return ERROR
    except KeyboardInterrupt:
        print("medsway: interrupted; every reply that arrived is kept", file=sys.stderr)
        return INTERRUPTED
