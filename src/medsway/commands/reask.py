"""Agree to pay for the calls that `dvc repro` has stopped before.

It stops where a colleague may have paid for the same replies, and they cannot be had here: they are
on a sensitive set, were never pushed, or lie on a remote that cannot be reached. The agreement is
for those replies and this clone alone.
"""

import argparse


def arguments(parser: argparse.ArgumentParser) -> None:
    pass


def run(args: argparse.Namespace) -> int:
    from medsway.config.project import Project
    from medsway.pipeline.calls.held_calls import release

    if cost := release(Project.find()):
        print(f"The next `dvc repro` may make {cost}.")
    else:
        print("The last `dvc repro` held back no call, so there is nothing to agree to.")
    return 0
