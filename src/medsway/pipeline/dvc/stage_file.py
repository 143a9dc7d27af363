"""A project's dvc.yaml, which lists the stages of the studies that params.yaml has switched on."""

import io
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.error import YAMLError

from medsway.config.params import Params
from medsway.core.errors import MedswayError
from medsway.pipeline.steps.recipes import EVALUATION

_OUR_STAGE = re.compile(r"cues|(rollout|score|review|analyse)_.+")
"""The names of the generated stages that a project may cease to use."""
_REMINDER = "params.yaml has lost a key, so run `medsway upgrade`"
"""DVC resolves dvc.yaml before any stage runs, and has no default for a list. The name of the
entry that it fails on is the only place for words of ours."""
_KEYS_CHANGE = "lists the keys of params.yaml that its stages need"


def generated(params: Params) -> str:
    from jinja2 import Template

    source = Path(__file__).with_name("dvc.yaml.jinja").read_text(encoding="utf-8")
    template = Template(source, trim_blocks=True, keep_trailing_newline=True)
    studies, cue_sets = list(params.active_studies()), ["cue_sets"] if params.cue_sets else []
    keys = ["datasets", *cue_sets, *(f"studies.{study}.models" for study in studies)]
    return str(
        template.render(studies=studies, has_cue_sets=cue_sets, reminder=_REMINDER, keys=keys)
    )


def check_stages(root: Path, params: Params) -> None:
    """Refuses a dvc.yaml that would leave out a part of params.yaml.

    It looks only for each command, so that a file which a user has laid out otherwise passes.
    """
    if not (root / "dvc.yaml").is_file():
        return
    text = (root / "dvc.yaml").read_text(encoding="utf-8", errors="replace")
    needed = {f"studies.{s}": rf"rollout ['\"]?({s}/|\$)" for s in params.active_studies()}
    needed |= {"cue_sets": "cues"} if params.cue_sets else {}
    for key, command in needed.items():
        if not re.search(rf"stage {command}", text):
            raise MedswayError(
                f"params.yaml has {key}, but dvc.yaml has no stages for it: run `medsway upgrade`"
            )


def frozen_rollouts(root: Path) -> set[str]:
    """The studies whose rollout stage DVC is told never to run."""
    file = root / "dvc.yaml"
    text = file.read_text(encoding="utf-8-sig", errors="replace") if file.is_file() else ""
    stages = _parse(text)["stages"] if "frozen" in text else {}
    frozen = (name.partition("_") for name, s in stages.items() if _body(s).get("frozen"))
    return {study for stage, _, study in frozen if stage == "rollout"}


def _yaml() -> YAML:
    yaml = YAML()
    yaml.indent(mapping=2, sequence=4, offset=2)
    yaml.width, yaml.preserve_quotes = 4096, True
    return yaml


def _parse(text: str) -> Any:
    try:
        tree = _yaml().load(text)
    except YAMLError as error:
        mark = getattr(error, "problem_mark", None)
        line = f", line {mark.line + 1}" if mark else ""
        raise MedswayError(f"dvc.yaml{line}: {getattr(error, 'problem', error)}") from None
    stages = tree.get("stages") if isinstance(tree, dict) else None
    if not isinstance(stages, dict) or not all(isinstance(s, dict) for s in stages.values()):
        raise MedswayError("dvc.yaml: `stages` should map each stage's name to its keys")
    return tree


def _parse_with_comments(text: str) -> Any:
    """A comment above a stage stays with it. ruamel gives it to the stage before, which may go."""
    lines, comments = text.split("\n"), {}
    places = _parse(text)["stages"].lc.data or {}
    for name, (line, column, *_) in reversed(places.items()):
        first = line
        while not lines[line][:column].strip() and lines[first - 1].startswith(" " * column + "#"):
            first -= 1
        comments[name] = column, [comment[column + 1 :] for comment in lines[first:line]]
        del lines[first:line]
    tree = _parse("\n".join(lines))
    for name, (column, above) in comments.items():
        if above:
            words = "\n".join(comment.removeprefix(" ") for comment in above)
            tree["stages"].yaml_set_comment_before_after_key(name, words, column)
    return tree


def _body(stage: Any) -> Any:
    return stage.get("do", stage)


def _runs_medsway(stage: Any) -> bool:
    return "medsway stage " in str(_body(stage).get("cmd"))


def _path(entry: Any) -> Any:
    """An entry of `deps` or `outs` is a path, or a mapping from the path to its options."""
    return next(iter(entry), None) if isinstance(entry, dict) else entry


def _add_lacking(present: Any, wanted: Any) -> None:
    """Adds the keys and paths that `present` lacks, and leaves what a user has set."""
    for key, value in wanted.items():
        if key not in present:
            present[key] = value
        elif isinstance(value, list) and isinstance(present[key], list):
            listed = list(map(_path, present[key]))
            present[key] += [entry for entry in value if _path(entry) not in listed]


def _drop_moved_metrics(present: Any, wanted: Any) -> None:
    """DVC refuses a stage that lists one path both as a metric and as a plain output."""
    plain = list(map(_path, wanted.get("outs", [])))
    if kept := [entry for entry in present.get("metrics") or [] if _path(entry) not in plain]:
        present["metrics"] = kept
    else:
        present.pop("metrics", None)


def _is_as_generated(stage: Any, name: str) -> bool:
    """Of a stage that scores, reviews or analyses one model, as release 0.1.0 wrote them."""
    step, _, study = name.partition("_")
    body = _body(stage)
    paths = (*body.get("deps", ()), *body.get("outs", ()))
    return (
        body.keys() <= {"desc", "cmd", "deps", "outs"}
        and body.get("cmd") == f"medsway stage {step} {study}/${{item}}"
        and all(re.match(rf"data/[a-z/]+/{re.escape(study)}(/\$|$)", str(path)) for path in paths)
    )


def _merge_evaluations(stages: Any, wanted: Any, params: Params) -> Iterator[str]:
    """One stage for a study replaces three for each model, unless the user has changed those."""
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


def upgraded(text: str, params: Params) -> tuple[str, list[str]]:
    """The file brought up to date, and a line for each change.

    A user's own stages stay, and so do their comments and their additions to our stages.
    """
    tree, fresh = _parse_with_comments(text), _parse(generated(params))
    stages, wanted = tree["stages"], fresh["stages"]
    changes = list(_merge_evaluations(stages, wanted, params))
    for name in list(stages):
        if name not in wanted and _OUR_STAGE.fullmatch(name) and _runs_medsway(stages[name]):
            del stages[name]
            changes.append(f"removes the stage {name}, which params.yaml does not use")
    position = 0
    for name, stage in wanted.items():
        if name not in stages:
            stages.insert(position, name, stage)
            changes.append(f"adds the stage {name}" if name != _REMINDER else _KEYS_CHANGE)
        elif name == _REMINDER:
            changes += [_KEYS_CHANGE] if stages[name].get("matrix") != stage["matrix"] else []
            stages[name]["matrix"] = stage["matrix"]
        elif not _runs_medsway(stages[name]):
            raise MedswayError(f"dvc.yaml: medsway needs the name '{name}': rename your stage")
        else:
            before = repr(stages[name])
            if name == "plan" and isinstance(stages[name].get("foreach"), list):
                stages[name]["foreach"] = stage["foreach"]
            _drop_moved_metrics(_body(stages[name]), _body(stage))
            _add_lacking(_body(stages[name]), _body(stage))
            changes += [f"updates the stage {name}"] if repr(stages[name]) != before else []
        position = max(position, list(stages).index(name) + 1)
    before = repr(tree.get("metrics"))
    _add_lacking(tree, {"metrics": fresh["metrics"]})
    if repr(tree["metrics"]) != before:
        changes.append(f"has `dvc exp show` list the few numbers of {fresh['metrics'][0]}")
    out = io.StringIO()
    _yaml().dump(tree, out)
    return (out.getvalue() if changes else text), changes
