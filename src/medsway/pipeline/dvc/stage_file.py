"""A project's dvc.yaml, which lists the stages of the studies that params.yaml has switched on."""

import re
from pathlib import Path
from typing import TYPE_CHECKING, Any

from medsway.core.errors import MedswayError

if TYPE_CHECKING:
    from ruamel.yaml import YAML

    from medsway.config.params import Params

FORMAT, FORMAT_KEY = 2, "medsway_format"
"""Raise it when earlier files can no longer run. Format 1 had no such key."""
REMINDER = "params.yaml has lost a key, so run `medsway upgrade`"
"""The name of an entry that reads every key which the stages need. DVC fails on a missing key
before any stage runs, and all that it prints of ours is this name."""


def generated(params: "Params") -> str:
    from jinja2 import Template

    source = Path(__file__).with_name("dvc.yaml.jinja").read_text(encoding="utf-8")
    template = Template(source, trim_blocks=True, keep_trailing_newline=True)
    studies, cue_sets = list(params.active_studies()), ["cue_sets"] if params.cue_sets else []
    return str(
        template.render(
            studies=studies,
            has_cue_sets=cue_sets,
            reminder=REMINDER,
            keys=["datasets", *cue_sets, *(f"studies.{study}.models" for study in studies)],
            format=f"{FORMAT_KEY}: {FORMAT}",
        )
    )


def _read(root: Path) -> str:
    """Empty if the project has no dvc.yaml, as when its stages are run by hand."""
    file = root / "dvc.yaml"
    return file.read_text(encoding="utf-8-sig", errors="replace") if file.is_file() else ""


def _format_of(text: str) -> int:
    found = re.search(rf"{FORMAT_KEY}['\"]?: *(\d{{1,4}})", text)
    return int(found[1]) if found else 1


def check_not_newer(text: str) -> None:
    if _format_of(text) > FORMAT:
        raise MedswayError("dvc.yaml was written by a newer medsway: install that release")


def check_release(root: Path) -> None:
    """Refuses a dvc.yaml that was written for another release."""
    text = _read(root)
    check_not_newer(text)
    if text and _format_of(text) < FORMAT:
        raise MedswayError("dvc.yaml was written by an earlier medsway: run `medsway upgrade`")


def check_stages(root: Path, params: "Params") -> None:
    """Refuses a dvc.yaml that would leave out a part of params.yaml.

    It looks only for each command, so that a file which a user has laid out otherwise passes.
    """
    text = _read(root)
    needed = {f"studies.{s}": rf"rollout ['\"]?({s}/|\$)" for s in params.active_studies()}
    needed |= {"cue_sets": "cues"} if params.cue_sets else {}
    for key, command in needed.items():
        if text and not re.search(rf"stage {command}", text):
            raise MedswayError(
                f"params.yaml has {key}, but dvc.yaml has no stages for it: run `medsway upgrade`"
            )


def check_keys(root: Path, params: "Params") -> None:
    """Refuses a dvc.yaml that DVC cannot load, since it reads a key that params.yaml has lost."""
    present = {"cue_sets"} if params.cue_sets else set()
    present |= {f"studies.{study}" for study in params.all_studies()}
    for key in re.findall(r"(?m)^[^#\n]*?\$\{(cue_sets|studies\.[\w-]+)", _read(root)):
        if key not in present:
            raise MedswayError(
                f"dvc.yaml has stages for {key}, which params.yaml lacks: run `medsway upgrade`"
            )


def frozen_stages(root: Path) -> set[str]:
    """The stages that DVC is told never to run."""
    text = _read(root)
    stages = parse(text)["stages"] if "frozen" in text else {}
    return {name for name, stage in stages.items() if body_of(stage).get("frozen")}


def frozen_rollouts(root: Path) -> set[str]:
    """The studies whose rollout stage is frozen."""
    frozen = (name.partition("_") for name in frozen_stages(root))
    return {study for stage, _, study in frozen if stage == "rollout"}


def round_trip_yaml() -> "YAML":
    from ruamel.yaml import YAML

    yaml = YAML()
    yaml.indent(mapping=2, sequence=4, offset=2)
    yaml.width, yaml.preserve_quotes = 4096, True
    return yaml


def parse(text: str) -> Any:
    from ruamel.yaml.error import YAMLError

    try:
        tree = round_trip_yaml().load(text)
    except YAMLError as error:
        mark = getattr(error, "problem_mark", None)
        line = f", line {mark.line + 1}" if mark else ""
        raise MedswayError(f"dvc.yaml{line}: {getattr(error, 'problem', error)}") from None
    stages = tree.get("stages") if isinstance(tree, dict) else None
    if not isinstance(stages, dict) or not all(isinstance(s, dict) for s in stages.values()):
        raise MedswayError("dvc.yaml: `stages` should map each stage's name to its keys")
    return tree


def body_of(stage: Any) -> Any:
    """The mapping with the stage's `cmd`, `deps` and `outs`, which `foreach` puts under `do`."""
    return stage.get("do", stage)
