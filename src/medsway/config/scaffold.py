"""The files of a new project."""

import io
import re
from collections.abc import Collection, Iterable, Sequence
from copy import deepcopy
from itertools import chain, count
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.comments import CommentedMap, CommentedSeq

import medsway
from medsway.audit.gate.settings import DecisionSettings
from medsway.config.presets import PRESETS, PresetName
from medsway.config.schema import FOR_EDITORS, SCHEMA_FILE
from medsway.core.errors import MedswayError, nearest
from medsway.core.records import JOINT
from medsway.core.settings import Section
from medsway.models.gpus import find_gpus
from medsway.models.registry import ENGINES
from medsway.studies.registry import cue_set_sections, study_sections
from medsway.studies.settings import ProjectStudySettings, StudySettings

QUESTIONS = "questions"
"""The key of the user's questions, as a data set and as a cue set."""
REPLIES, TWINS = "replies", "twins"
GITIGNORE = "/.medsway/\n/.venv/\n/data/\n/dvc_plots/\n/mlruns/\n/reports/\n"
_DATA_ENDINGS = "csv tsv tab xls xlsx xlsm ods jsonl ndjson parquet eval gz pdf docx zip log"
_DATA_FILES = (*(f"*.{ending}" for ending in _DATA_ENDINGS.split()), "/*.json")
IGNORED_DATA = (
    "# Data, review sheets, archives and logs may quote patients.\n"
    + "".join(f"{files}\n{files.upper()}\n" for files in _DATA_FILES)
    + f"!/{SCHEMA_FILE}\n"
)
"""Keeps data files out of `git add`, even before params.yaml names them.

JSON in a subfolder, `.txt` and `.md` are not ignored: they are usually settings, prompts or notes.
"""
_USUAL_KEYS = ("sample", "arms", "placement", "scoring", "max_tokens", "seed")
_HOW_TO_VARY = (
    "# `dvc exp run -S KEY=VALUE` changes a key that stands here; -S +KEY=VALUE adds one."
)


def _starter(name: str) -> str:
    """The params.yaml of a preset, or of the `first` run. In a clone, that is the repository's."""
    file = Path(__file__).with_name("starters") / f"{name}.yaml"
    if not file.is_file():
        file = Path(medsway.__file__).parents[2] / "params.yaml"
    return file.read_text(encoding="utf-8")


def _likely_engine(name: str, base_url: str | None) -> str:
    if name.endswith(".py"):
        return "simulated"
    names_weights = "/" in name or Path(name).is_dir()
    return "embedded" if names_weights and not base_url else "openai"


def _entry(name: str, base_url: str | None, engine: str | None) -> dict[str, str]:
    """The model's entry in params.yaml. Without `engine`, the name suggests one."""
    known = {section.engine_name(): section for section in ENGINES}
    chosen = engine or _likely_engine(name, base_url)
    if chosen not in known:
        raise MedswayError(f"--engine: '{chosen}' is no engine; {nearest(chosen, known)}")
    if known[chosen].imported:
        raise MedswayError(
            f"--engine: a {chosen} model cannot be asked; give its file as --replies"
        )
    if name.endswith(".py"):
        name = Path(name).name  # `init` copies the file into the project.
    elif known[chosen].loads_weights and Path(name).is_dir():
        name = str(Path(name).resolve())
    entry, fields = {"engine": chosen, "name": name}, known[chosen].model_fields
    if base_url and "base_url" in fields:
        entry["base_url"] = base_url
    elif base_url and engine:
        raise MedswayError(f"--engine: {engine} takes no --base-url")
    if needed := [
        f"`{k}`" for k, field in fields.items() if field.is_required() and k not in entry
    ]:
        raise MedswayError(
            f"--engine: {chosen} also needs {', '.join(needed)}. "
            "Leave --engine out, and then write the model's entry in params.yaml"
        )
    return entry


def _key(name: str, kind: str) -> str:
    key = re.sub(r"[^a-z0-9_]+", "-", name.lower()).strip("-")[:50]
    return key if key[:1].isalpha() else f"{kind}-{key}".strip("-")


def _model_keys(names: Iterable[str], taken: Collection[str] = ()) -> dict[str, str]:
    """The names, each under a distinct valid key."""
    keyed: dict[str, str] = {}
    for name in dict.fromkeys(names):
        stem = _key(re.sub(r"[\W_]+", "-", Path(name).name.removesuffix(".py")), "model")
        keys = chain([stem], (f"{stem}-{number}" for number in count(2)))
        keyed[next(key for key in keys if key not in (*keyed, *taken, JOINT))] = name
    return keyed


def _use_only(params: Any, names: Sequence[str], base_url: str | None, engine: str | None) -> None:
    """Make these the models of every study. The first also takes each helper's role."""
    entries = {key: _entry(name, base_url, engine) for key, name in _model_keys(names).items()}
    params["models"] = entries
    for study in params["studies"].values():
        study["models"][:] = entries
        for roles in (study.get("roles", {}), study.get("review", {}).get("roles", {})):
            roles.update(dict.fromkeys(roles, next(iter(entries))))
    # In `sensitivity`, `quick` reads letter probabilities alone, which many endpoints do not give.
    may_lack_letters = any(entry["engine"] != "embedded" for entry in entries.values())
    if params["preset"] == "quick" and may_lack_letters:
        sample = PRESETS["quick"]["studies"]["sensitivity"]["sample"]
        params["studies"]["sensitivity"]["generated"] = sample


def grader_entry(name: str, base_url: str | None, engine: str | None) -> dict[str, str]:
    """The grader is reached as the models are, unless it is a Python file."""
    return _entry(name, base_url, None if name.endswith(".py") else engine)


def _own_data(
    dataset: dict[str, Any], models: dict[str, Any], grader: dict[str, str] | None
) -> dict[str, Any]:
    """The entry of the user's file. Its grader is added to `models`, unless it is one of them."""
    if grader:
        key = next((key for key, entry in models.items() if entry == grader), None)
        (key,) = [key] if key else _model_keys([grader["name"]], models)
        models[key], dataset = grader, dataset | {"grader": key}
    # The user has named these models for this very file.
    asked = [key for key, entry in models.items() if entry["engine"] != "recorded"]
    return dataset | ({"allow": asked} if asked and dataset.get("sensitive") else {})


def _keep_only(params: Any, studies: Collection[str]) -> None:
    """Takes the other studies out, with the data that only they read."""
    for name in set(studies) - set(params["studies"]):
        hint = nearest(name, params["studies"])
        raise MedswayError(f"--study: without --data, '{name}' is not in the preset; {hint}")
    named = set(studies)
    for part in ("studies", "cue_sets", "datasets"):
        for key in set(params[part]) - named:
            del params[part][key]
        values = (value for entry in params[part].values() for value in entry.values())
        named |= {str(one) for v in values for one in (v if isinstance(v, list) else [v])}


def _spelt_out(
    entry: dict[str, Any], section: type[Section], keys: Collection[str]
) -> CommentedMap:
    """The entry with these keys at their defaults, so that `dvc exp run -S` can change them."""
    spelt = CommentedMap(entry)
    for key in keys:
        if key not in entry and (field := section.model_fields.get(key)):
            spelt[key] = field.get_default(call_default_factory=True)
            if isinstance(spelt[key], list):
                spelt[key] = CommentedSeq(spelt[key])
                spelt[key].fa.set_flow_style()
            spelt.yaml_add_eol_comment(field.description, key, column=0)
    return spelt


def _study(name: str, models: list[str], keys: Collection[str]) -> tuple[str, dict[str, Any]]:
    """The key and the entry of a built-in study, or of a Python file, on the user's questions."""
    entry: dict[str, Any] = {"models": list(models)}
    sections = study_sections()
    section: type[StudySettings]
    if name.endswith(".py"):
        key, section, entry["file"] = _key(Path(name).stem, "study"), ProjectStudySettings, name
    elif name in sections:
        key, section = name, sections[name]
    else:
        raise MedswayError(f"--study: '{name}' is no study or .py file; {nearest(name, sections)}")
    if (starter := section.starter(QUESTIONS)) is None:
        raise MedswayError(f"--study: {name} does not run on a file of questions")
    inherited = {key for keys in section.inherits.values() for key in keys}
    return key, _spelt_out(entry | starter, section, [k for k in keys if k not in inherited])


def _decision(models: Sequence[str]) -> dict[str, Any]:
    """Of two models, the second is taken to be the new one."""
    if len(models) != 2:
        return {}
    entry = {"candidate": models[1], "baseline": models[0]}
    return {"decision": _spelt_out(entry, DecisionSettings, ["margin"])}


def _yaml() -> YAML:
    yaml = YAML()
    yaml.width = 100
    yaml.representer.add_representer(
        type(None),
        lambda representer, _: representer.represent_scalar("tag:yaml.org,2002:null", "null"),
    )
    return yaml


def _suit_the_gpu(models: dict[str, Any]) -> None:
    """Local models get bfloat16 where a GPU computes in it, several times as fast as in float32."""
    unset = [one for one in models.values() if one["engine"] == "embedded" and "dtype" not in one]
    if unset and any(gpu.has_bfloat16 for gpu in find_gpus()):
        for entry in unset:
            entry["dtype"] = "bfloat16"


def _text(params: Any, *header: str) -> str:
    _suit_the_gpu(params["models"])
    out = io.StringIO()
    _yaml().dump(params, out)
    return "\n".join([*header, out.getvalue()])


def params_text(
    models: Sequence[str] = (),
    base_url: str | None = None,
    dataset: dict[str, Any] | None = None,
    studies: Sequence[str] = (),
    preset: PresetName | None = None,
    engine: str | None = None,
    grader: dict[str, str] | None = None,
    factors: Sequence[str] = (),
    twins: dict[str, Any] | None = None,
) -> str:
    """A new params.yaml: the preset's, or `studies` on the user's `dataset`.

    With nothing named, it is the shipped run's.
    `models` replace the preset's own. `factors` and the data set `twins` are the patients study's.
    """
    is_first = not (models or studies or preset)
    starter = _yaml().load(_starter("first" if is_first else preset or "quick"))
    if models:
        _use_only(starter, models, base_url, engine)
    if not dataset:
        if studies:
            _keep_only(starter, studies)
        if models or studies:
            starter.pop("decision", None)
        starter.update(_decision(list(starter["models"]) if models else []))
        return _text(starter)
    keys = list(starter["studies"]["cues"]["models"])
    decision = _decision(keys if models else [])
    # A key that is spelt out would outrank the preset.
    usual = () if preset else _USUAL_KEYS
    entries = dict(_study(name, keys, usual) for name in studies or ["cues"])
    params: dict[str, Any] = {"preset": preset} if preset else {}
    params["models"] = {key: dict(starter["models"][key]) for key in keys}
    params["datasets"] = {QUESTIONS: _own_data(dataset, params["models"], grader)}
    if factors:
        entries["patients"]["factors"] = list(factors)
    if twins:
        params["datasets"][TWINS] = _own_data(deepcopy(twins), params["models"], grader)
        entries["patients"]["twins"] = [TWINS]
    if any("sets" in entry for entry in entries.values()):
        cue_set = {"dataset": QUESTIONS, "generator": "template"}
        params["cue_sets"] = {QUESTIONS: _spelt_out(cue_set, cue_set_sections()["cues"], usual)}
    return _text(params | {"studies": entries} | decision, FOR_EDITORS, _HOW_TO_VARY)


def recorded_params_text(
    dataset: dict[str, Any],
    names: Sequence[str],
    baseline: str,
    grader: dict[str, str] | None = None,
    factors: Sequence[str] = (),
    share_cases: bool = True,
) -> str:
    """The settings that analyse a file of replies by the models with these names.

    With `factors`, the study is `patients`, which has no baseline.
    """
    models = {key: {"engine": "recorded", "name": name} for key, name in _model_keys(names).items()}
    studies: dict[str, Any]
    studies = {"recorded": {"models": list(models), "replies": REPLIES, "baseline": baseline}}
    if factors:
        study = {"models": list(models), "datasets": [REPLIES], "factors": list(factors)}
        studies = {"patients": study}
    dataset = _own_data(dataset, models, grader)
    params = {"models": models, "datasets": {REPLIES: dataset}, "studies": studies}
    return _text(params | _decision(list(models) if share_cases else []), FOR_EDITORS)
