"""Merges this release's stages into a project's dvc.yaml, and keeps what the user has added."""

import io
import re
from collections.abc import Iterator
from typing import Any

from medsway.config.params import Params
from medsway.core.errors import MedswayError
from medsway.pipeline.dvc.stage_file import (
    FORMAT,
    FORMAT_KEY,
    REMINDER,
    body_of,
    check_not_newer,
    generated,
    parse,
    round_trip_yaml,
)
from medsway.pipeline.steps.recipes import EVALUATION

_OUR_STAGE = re.compile(r"cues|(rollout|score|review|analyse)_.+")
"""The names of the generated stages that a project may cease to use."""
_REMINDER_CHANGED = "lists the keys of params.yaml that its stages need"


def _parse_with_comments(text: str) -> Any:
    """Ties a comment to the stage below it. ruamel ties it to the one above, which may go."""
    lines, comments = text.split("\n"), {}
    places = parse(text)["stages"].lc.data or {}
    for name, (line, column, *_) in reversed(places.items()):
        first = line
        while not lines[line][:column].strip() and lines[first - 1].startswith(" " * column + "#"):
            first -= 1
        comments[name] = column, [comment[column + 1 :] for comment in lines[first:line]]
        del lines[first:line]
    tree = parse("\n".join(lines))
    for name, (column, above) in comments.items():
        if above:
            words = "\n".join(comment.removeprefix(" ") for comment in above)
            tree["stages"].yaml_set_comment_before_after_key(name, words, column)
    return tree


def _runs_medsway(stage: Any) -> bool:
    return "medsway stage " in str(body_of(stage).get("cmd"))


def _path(entry: Any) -> Any:
    """An entry of `deps` or `outs` is a path, or a mapping from the path to its options."""
    return next(iter(entry), None) if isinstance(entry, dict) else entry


def _add_missing(present: Any, wanted: Any) -> None:
    """Adds the keys and paths that `present` lacks, and leaves what a user has set."""
    for key, value in wanted.items():
        if key not in present:
            present[key] = value
        elif isinstance(value, list) and isinstance(present[key], list):
            listed = list(map(_path, present[key]))
            present[key] += [entry for entry in value if _path(entry) not in listed]


def _drop_moved_metrics(present: Any, wanted: Any) -> None:
    """DVC refuses a stage that lists one path both under `metrics` and under `outs`."""
    outputs = list(map(_path, wanted.get("outs", [])))
    if kept := [entry for entry in present.get("metrics") or [] if _path(entry) not in outputs]:
        present["metrics"] = kept
    else:
        present.pop("metrics", None)


def _is_as_generated(stage: Any, name: str) -> bool:
    """Whether a score, review or analyse stage is still as release 0.1.0 wrote it."""
    step, _, study = name.partition("_")
    body = body_of(stage)
    paths = (*body.get("deps", ()), *body.get("outs", ()))
    return (
        body.keys() <= {"desc", "cmd", "deps", "outs"}
        and body.get("cmd") == f"medsway stage {step} {study}/${{item}}"
        and all(re.match(rf"data/[a-z/]+/{re.escape(study)}(/\$|$)", str(path)) for path in paths)
    )


def _merge_evaluations(stages: Any, wanted: Any, params: Params) -> Iterator[str]:
    """Replaces three stages for each model by one for the study, unless the user edited them."""
    for study in params.active_studies():
        names = [f"{step}_{study}" for step in EVALUATION]
        if not all(name in stages and _runs_medsway(stages[name]) for name in names):
            continue
        if all(_is_as_generated(stages[name], name) for name in names):
            yield f"merges the stages {', '.join(names)} into {names[-1]}"
            stages[names[-1]] = wanted[names[-1]]
            del stages[names[0]], stages[names[1]]
        else:
            wanted.update({name: stages[name] for name in names})


def _item_to_key(node: Any) -> None:
    """Over a list, DVC calls the study `${item}`. Over the mapping `${studies}`, it is `${key}`."""
    for key, value in list(node.items() if isinstance(node, dict) else enumerate(node)):
        if isinstance(value, str):
            node[key] = value.replace("${item}", "${key}")
        elif isinstance(value, dict | list):
            _item_to_key(value)
        if isinstance(key, str) and "${item}" in key:  # A path with options.
            node[key.replace("${item}", "${key}")] = node.pop(key)


def _update(name: str, present: Any, wanted: Any) -> None:
    """Brings one of medsway's stages up to date, in place."""
    if name == REMINDER:
        present["matrix"] = wanted["matrix"]
        return
    if not _runs_medsway(present):
        raise MedswayError(f"dvc.yaml: medsway needs the name '{name}': rename your stage")
    if name == "plan" and isinstance(present.get("foreach"), list):
        present["foreach"] = wanted["foreach"]
        _item_to_key(present["do"])
    _drop_moved_metrics(body_of(present), body_of(wanted))
    _add_missing(body_of(present), body_of(wanted))
    if name == "identify":
        if not isinstance(present["meta"], dict):
            present["meta"] = {"note": present["meta"]}
        present["meta"][FORMAT_KEY] = FORMAT


def upgraded_stages(text: str, params: Params) -> tuple[str, list[str]]:
    """The file's new text, and a line for each change."""
    check_not_newer(text)
    tree, fresh = _parse_with_comments(text), parse(generated(params))
    stages, wanted = tree["stages"], fresh["stages"]
    changes = list(_merge_evaluations(stages, wanted, params))
    for name in list(stages):
        if name not in wanted and _OUR_STAGE.fullmatch(name) and _runs_medsway(stages[name]):
            del stages[name]
            changes.append(f"removes the stage {name}, which params.yaml does not use")
    position = 0
    for name, stage in wanted.items():
        before = repr(stages.get(name))
        if name in stages:
            _update(name, stages[name], stage)
            change = f"updates the stage {name}"
        else:
            stages.insert(position, name, stage)
            change = f"adds the stage {name}"
        if repr(stages[name]) != before:
            changes.append(_REMINDER_CHANGED if name == REMINDER else change)
        position = max(position, list(stages).index(name) + 1)
    before = repr(tree.get("metrics"))
    _add_missing(tree, {"metrics": fresh["metrics"]})
    if repr(tree["metrics"]) != before:
        changes.append(f"has `dvc exp show` list the few numbers of {fresh['metrics'][0]}")
    out = io.StringIO()
    round_trip_yaml().dump(tree, out)
    return (out.getvalue() if changes else text), changes
