"""The `medsway` program. A pipeline runs it dozens of times, so it must start and end quickly."""

import gc
import sys

from medsway.cli import main


def collect_seldom() -> None:
    """Most objects come from imports and never become garbage, so the first collection is late."""
    gc.set_threshold(1_000_000)
    gc.callbacks.append(lambda *_: gc.set_threshold(100_000))


def run() -> int:
    collect_seldom()
    status = main()
    gc.freeze()  # This spares the collection at exit.
    return status


if __name__ == "__main__":
    sys.exit(run())
