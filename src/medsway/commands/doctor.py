"""Check parameters, data and endpoints before anything is spent, and list where text will go."""

import argparse
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from typing import TYPE_CHECKING

from medsway.core.errors import MedswayError

if TYPE_CHECKING:
    from medsway.audit.gate.settings import DecisionSettings
    from medsway.config.project import Project


def arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--params", action="store_true", help="check params.yaml and nothing else")
    parser.add_argument(
        "--call", action="store_true", help="also make one small call to each model in use"
    )


def _dataset(project: "Project", key: str) -> str:
    from medsway.grading.tasks.registry import TASKS
    from medsway.pipeline.planning.datasets import find_origin, read_dataset

    origin = find_origin(project, key)
    pulled = read_dataset(project, key, origin)
    rows = len(pulled.items) + len(pulled.documents)
    found = f"{rows} rows from {origin}, {len(pulled.set_aside)} set aside"
    if grader := project.params.datasets[key].grader:
        return f"{found}; its grader is {grader}"
    if unread := sum(not TASKS[item.task].has_rule(item) for item in pulled.items):
        return f"{found}; with no `grader`, no rule can read the replies to {unread} of them"
    return found


def _model(project: "Project", key: str, call: bool) -> str:
    from medsway.models.rollout.checkup import call_once
    from medsway.models.rollout.session import Model
    from medsway.pipeline.versions.identities import in_present_epoch

    entry = project.params.models[key]
    identity = in_present_epoch(project, key, entry.identify(project.root))
    found = f"{identity.name}, grade {identity.grade}, epoch {identity.epoch}"
    offered = ", ".join(identity.abilities)
    abilities = f"; abilities, not tried: {offered}" if offered else "; text only"
    if not call:
        entry.check_setup(project.root, identity)
        return f"{found}; not called (`--call` makes one call){abilities}"
    model = Model(key, entry, identity)
    reply = call_once(model, project.journal_path, project.root, project.params.budget)
    said = f"answered {reply.text[:60]!r} as version {reply.version}, finish {reply.finish}"
    return f"{found}; {said}{abilities}"


def _decision(project: "Project", decision: "DecisionSettings") -> str:
    from medsway.audit.gate.precheck import check_decision

    check_decision(project, decision, may_run_python=False)
    pair = f"{decision.candidate} and {decision.baseline_name}"
    return f"{pair} share cases; `medsway estimate` says whether they are enough for a yes"


def _own_python(project: "Project") -> Iterator[str]:
    params = project.params
    for name, study in params.own_studies().items():
        yield f"study {name}: {study.file.path}"
    for key in params.models_in_use():
        if file := params.models[key].own_python:
            yield f"model {key}: {file}"


def _remotes(project: "Project") -> dict[str, str]:
    from dvc.config import Config

    if not (project.root / ".dvc").is_dir():
        raise MedswayError("this folder is no DVC project: run `git init` and `dvc init`")
    return {
        name: remote["url"] for name, remote in Config(str(project.root / ".dvc"))["remote"].items()
    }


def _in_git(project: "Project") -> Iterator[str]:
    from medsway.files.git import git
    from medsway.pipeline.dvc.own_files import OwnFile, data_files

    held = [
        key for key, path in data_files(project).items() if OwnFile(project, path).is_in_history()
    ]
    text = f"{', '.join(held)}, whose file is in its history" if held else "no text"
    yield f"git: {text}"
    for name in git(project.root, "remote").split():
        url = git(project.root, "remote", "get-url", "--push", "--", name).strip()
        yield f"git remote {name} at {url}, on `git push`: {text}"


def _destinations(project: "Project") -> Iterator[str]:
    from medsway.pipeline.tracking.connection import tracking_uri

    params = project.params
    for model in params.models_in_use():
        sent = {key for _, keys, models in params.flows() if model in models for key in keys}
        yield f"model {model} at {params.models[model].destination}: {', '.join(sorted(sent))}"
    shown = ", ".join(sorted(set(params.datasets) - params.hidden())) or "no text"
    yield f"{project.journal_path.parent}: every reply, and the text of hidden data sets"
    yield f"data/, reports/ and DVC's cache: {shown}"
    yield f"MLflow at {tracking_uri(project)}: {shown}"
    remotes = [f"DVC remote {name} at {url}" for name, url in _remotes(project).items()]
    for remote in remotes or ["any DVC remote that you add"]:
        yield f"{remote}, on `dvc push`: {shown}"
    yield from _in_git(project)


def run(args: argparse.Namespace) -> int:
    from medsway.config.project import Project
    from medsway.pipeline.dvc.own_files import keep_own_files
    from medsway.pipeline.dvc.stage_file import check_keys, check_release, check_stages

    project = Project.find()
    check_release(project.root)
    params = project.params
    check_stages(project.root, params)
    check_keys(project.root, params)
    print("ok    params.yaml")
    if args.params:
        return 0
    keep_own_files(project)
    checks: dict[str, Callable[[], str]] = {
        **{f"data set {key}": partial(_dataset, project, key) for key in params.datasets},
        **{
            f"model {key}": partial(_model, project, key, args.call)
            for key in params.models_in_use()
        },
    }
    if params.decision:
        checks["decision"] = partial(_decision, project, params.decision)
    failed = 0
    for name, check in checks.items():
        try:
            print(f"ok    {name}: {check()}")
        except MedswayError as error:
            print(f"FAIL  {name}: {error}")
            failed += 1
    for key in params.models_in_use():
        with suppress(MedswayError):  # The model's own check has reported it.
            for advice in params.models[key].advice(project.root):
                print(f"hint  model {key}: {advice}")
    if params.gate.rules:
        from medsway.audit.gate.precheck import undecidable

        for warning in undecidable(project):
            print(f"warn  {warning}")
    from medsway.pipeline.tracking.connection import without_credentials

    if own := list(_own_python(project)):
        print("\n`dvc repro` runs this Python of the project's own:")
        print("\n".join(f"  {line}" for line in own))
    print("\nText goes to these places, and nowhere else:")
    for line in _destinations(project):
        print(f"  {without_credentials(line)}")
    if failed:
        raise MedswayError(f"{failed} of {len(checks)} checks failed")
    return 0
