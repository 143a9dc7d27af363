"""Run one stage of the pipeline (dvc.yaml calls this; you run `dvc repro`)."""

import argparse
from importlib import import_module

_WITHOUT_RECIPE = ("identify", "prepare", "ask", "track", "report")
_WITH_RECIPE = ("pull", "cues", "plan", "rollout", "score", "review", "analyse", "compare")


def arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("stage", choices=(*_WITHOUT_RECIPE, *_WITH_RECIPE, "evaluate"))
    parser.add_argument("key", nargs="?", default="all", help="such as medqa, or cues/my-model")


def run(args: argparse.Namespace) -> int:
    from medsway.config.root import find_root
    from medsway.pipeline.dvc.stage_file import check_release
    from medsway.pipeline.execution.handover import Handover
    from medsway.pipeline.steps.manifest import Step, unfinished_rollouts

    root = find_root()
    check_release(root)
    if args.stage in _WITH_RECIPE and Handover(root).take(Step(args.stage, args.key)):
        return 0
    if args.stage == "ask" and len(unfinished_rollouts(root)) < 2:
        return 0
    from medsway.config.project import Project

    project = Project.find()
    if args.stage == "identify":
        from medsway.pipeline.dvc.own_files import keep_own_files

        # This comes before any model is asked, so that a failed run leaves no file to `git add`.
        keep_own_files(project)
    if args.stage == "evaluate":
        from medsway.pipeline.stages import evaluate

        return evaluate.run(project, args.key)
    if args.stage in _WITHOUT_RECIPE:
        import_module(f"medsway.pipeline.stages.{args.stage}").run(project)
    else:
        from medsway.pipeline.execution.run_step import run_step

        run_step(project, Step(args.stage, args.key))
    if args.stage in ("pull", "cues"):
        from medsway.pipeline.execution.ahead import plan_ahead

        plan_ahead(project)
    return 0
