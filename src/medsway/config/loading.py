"""Reads params.yaml, and says exactly what is wrong with it."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, get_args, get_origin

from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails
from ruamel.yaml import YAML
from ruamel.yaml.error import YAMLError
from ruamel.yaml.events import AliasEvent, CollectionEndEvent, CollectionStartEvent, NodeEvent

from medsway.config.params import Params, Studies
from medsway.core.errors import MedswayError, closest, first_line, nearest
from medsway.core.records import JOINT
from medsway.core.settings import Label, folder_with
from medsway.files.text import read_text
from medsway.studies.patients.settings import PatientsSettings
from medsway.studies.settings import ProjectStudySettings

MAX_BYTES = 1_000_000
MAX_VALUES = 500_000
MAX_CHARACTERS = 10_000_000
"""These two count what the file holds once every alias is written out."""
MAX_DEPTH = 50
Place = tuple[str | int, ...]


def load_params(path: Path, home: Path | None = None) -> Params:
    """The validated settings. A file that they name is looked for beside `path`, then in `home`."""
    tree, files = read_yaml(path), _Files(path.parent, home or path.parent)
    try:
        params = Params.model_validate(tree, context={"files": files})
    except ValidationError as error:
        problems = _explain(error.errors(), tree)
    else:
        problems = list(_unknown_references(params)) or list(_forbidden_flows(params))
    if problems:
        lines = (_error_line(path, *problem) for problem in dict.fromkeys(problems))
        raise MedswayError("\n".join(lines))
    return params


@dataclass(frozen=True)
class _Files:
    """The `ProjectFiles` of the project at `root`."""

    root: Path
    home: Path

    def text(self, path: str) -> str:
        return read_text(self._find(path), MAX_BYTES)

    def labels(self, path: str) -> dict[str, str]:
        from medsway.files.tables import read_labels

        return read_labels(self._find(path))

    def signed_labels(self, path: str) -> dict[str, list[Label]]:
        from medsway.files.tables import read_signed_labels

        return read_signed_labels(self._find(path), path)

    def _find(self, path: str) -> Path:
        file = folder_with(path, self.root, self.home) / path
        if not file.is_file():
            advice = ": run `dvc pull`" if Path(f"{file}.dvc").is_file() else ""
            raise MedswayError(f"there is no file '{path}'{advice}")
        return file


def read_yaml(path: Path) -> Any:
    """The YAML's values. ruamel.yaml reads them, as in DVC, so both take `no` and `1e-3` alike."""
    if path.stat().st_size > MAX_BYTES:
        raise MedswayError(f"{path.name}: larger than the limit of {MAX_BYTES:,} bytes")
    try:
        text = path.read_text(encoding="utf-8-sig")
        _check_expansion(path, YAML(typ="safe", pure=True).parse(text))
        return YAML(typ="safe").load(text)
    except UnicodeDecodeError:
        raise MedswayError(f"{path.name}: DVC reads only UTF-8; save the file as that") from None
    except (ValueError, TypeError) as error:
        raise MedswayError(f"{path.name}: a value cannot be read: {first_line(error)}") from None
    except YAMLError as error:
        mark = getattr(error, "problem_mark", None)
        line = f", line {mark.line + 1}" if mark else ""
        problem = getattr(error, "problem", error)
        if problem == "found unhashable key":
            problem += '; put quotes around a value such as "{{ prompt }}"'
        raise MedswayError(f"{path.name}{line}: {problem}") from None


@dataclass
class _Size:
    values: int = 1
    characters: int = 0
    depth: int = 0


def _check_expansion(path: Path, events: Iterable[Any]) -> None:
    """Raises if the document is too large or deep.

    It is measured unbuilt, as aliases can explode.
    """
    anchored: dict[str, _Size] = {}
    enclosing = [_Size()]
    for event in events:
        if isinstance(event, AliasEvent):
            size = anchored.get(event.anchor, _Size())
        elif isinstance(event, NodeEvent):
            size = anchored[event.anchor] = _Size(characters=len(getattr(event, "value", "")))
        elif isinstance(event, CollectionEndEvent):
            size = enclosing.pop()
        else:
            continue
        place = f"{path.name}, line {event.start_mark.line + 1}"
        if any(size is outer for outer in enclosing):
            raise MedswayError(f"{place}: an alias stands inside the value that it refers to")
        if len(enclosing) + size.depth > MAX_DEPTH:
            raise MedswayError(f"{place}: nested too deeply; the limit is {MAX_DEPTH} levels")
        if isinstance(event, CollectionStartEvent):
            enclosing.append(size)
            continue
        parent = enclosing[-1]
        parent.values += size.values
        parent.characters += size.characters
        parent.depth = max(parent.depth, size.depth + 1)
        if parent.values > MAX_VALUES or parent.characters > MAX_CHARACTERS:
            raise MedswayError(
                f"{place}: with its aliases written out, the file is over the limit of "
                f"{MAX_VALUES:,} values or {MAX_CHARACTERS:,} characters"
            )


def _error_line(path: Path, place: Place, message: str) -> str:
    node, line = YAML().load(path.read_text(encoding="utf-8-sig")), ""
    for part in place:
        if position := (getattr(getattr(node, "lc", None), "data", None) or {}).get(part):
            node, line = node[part], f", line {position[0] + 1}"
    return f"{path.name}{line}: {'.'.join(map(str, place)) or 'the file'}: {message}"


def _sections(annotation: Any) -> list[type[BaseModel]]:
    if get_origin(annotation) is None:
        is_section = isinstance(annotation, type) and issubclass(annotation, BaseModel)
        return [annotation] if is_section else []
    return [section for part in get_args(annotation) for section in _sections(part)]


def _locate(location: Place, tree: Any) -> tuple[Place, list[type[BaseModel]]]:
    """Pydantic's location without its union tags, and the sections that its last part is in."""
    place: list[str | int] = []
    sections: list[type[BaseModel]] = [Params]
    for index, part in enumerate(location):
        last = index == len(location) - 1
        if len(sections) > 1 and (tagged := [s for s in sections if part in _tags(s)]):
            present = isinstance(tree, dict) and part in tree and isinstance(tree[part], dict)
            if not present:
                sections = tagged
                continue
        if isinstance(tree, dict) and (part in tree or last):
            tree = tree.get(part)
        elif isinstance(tree, list) and isinstance(part, int):
            tree = tree[part]
        else:
            continue
        place.append(part)
        if sections == [Studies] and isinstance(tree, dict) and "file" in tree:
            sections = [ProjectStudySettings]
        elif not last and len(sections) == 1 and (field := sections[0].model_fields.get(str(part))):
            in_mapping = len(place) > 1 and place[-2] in ("models", "datasets", "cue_sets")
            sections = sections if in_mapping else _sections(field.annotation)
    return tuple(place), sections


def _tags(section: type[BaseModel]) -> list[str]:
    fields = [section.model_fields.get(name) for name in ("engine", "study")]
    return [tag for field in fields if field for tag in get_args(field.annotation)]


def _quoted_words(text: str) -> list[str]:
    return text.split("'")[1::2]


def _message(error: ErrorDetails, sections: list[type[BaseModel]]) -> str:
    context, given = error.get("ctx", {}), error["input"]
    match error["type"]:
        case "extra_forbidden":
            keys = [f.alias or key for s in sections for key, f in s.model_fields.items()]
            return f"unknown key; {nearest(str(error['loc'][-1]), keys)}"
        case "missing":
            return "this key is required"
        case "literal_error":
            choices = _quoted_words(context["expected"]) or re.findall(r"\d+", context["expected"])
            return f"{given!r} is not valid; {nearest(str(given), choices)}"
        case "union_tag_invalid":
            hint = nearest(context["tag"], _quoted_words(context["expected_tags"]))
            return f"unknown {context['discriminator']} value '{context['tag']}'; {hint}"
        case "union_tag_not_found":
            odd = [key for key in given if closest(str(key), ["engine"])]
            hint = f" ('{odd[0]}' may be it, misspelt)" if odd else ""
            return f"the key {context['discriminator']} is required{hint}"
        case "value_error":
            return str(context["error"])
        case "model_type" | "model_attributes_type" | "dict_type":
            return f"should be a mapping of keys to values, not {_kind(given)}"
    wrong_type = f", not {_kind(given)}" if error["type"].endswith("_type") else ""
    return error["msg"].removeprefix("Input ") + wrong_type


def _kind(value: object) -> str:
    """The value's type in words. The value is never shown, since it may be a misplaced secret."""
    names = {str: "text", bool: "true or false", list: "a list", dict: "a mapping"}
    return "empty" if value is None else names.get(type(value), f"a {type(value).__name__} value")


def _explain(errors: list[ErrorDetails], tree: Any) -> list[tuple[Place, str]]:
    # A misspelt key also leaves the right one missing; saying both would hide the cause.
    misspelt = {error["loc"][:-1] for error in errors if error["type"] == "extra_forbidden"}
    problems: dict[Place, str] = {}
    for error in errors:
        if not (error["type"] == "missing" and error["loc"][:-1] in misspelt):
            location = tuple(part for part in error["loc"] if part != "[key]")
            place, sections = _locate(location, tree)
            problems.setdefault(place, _message(error, sections))
    return list(problems.items())


def _unknown_references(params: Params) -> Iterator[tuple[Place, str]]:
    def check(
        place: Place, keys: Iterable[str], kind: str, known: Iterable[str]
    ) -> Iterator[tuple[Place, str]]:
        for key in keys:
            if key not in known:
                yield place, f"unknown {kind} '{key}'; {nearest(key, known)}"

    models, datasets = params.models, params.datasets
    if JOINT in models:
        yield ("models", JOINT), "this key stands for all models in the tables; choose another"
    if asked := params.decision:
        named = {"candidate": asked.candidate}
        named |= {} if asked.archive else {"baseline": asked.baseline}
        for part, key in named.items():
            yield from check(("decision", part), [key], "model", models)
        if {*named.values()} <= models.keys() and not params.decided_on():
            both = " and ".join(f"'{key}'" for key in named.values())
            yield ("decision",), f"the two share no cases: no study has {both} under `models`"
    for key, dataset in datasets.items():
        yield from check(("datasets", key, "allow"), dataset.allow, "model", models)
        yield from check(
            ("datasets", key, "grader"), filter(None, [dataset.grader]), "model", models
        )
    for key, cue_set in params.cue_sets.items():
        yield from check(("cue_sets", key), cue_set.datasets(), "data set", datasets)
        yield from check(("cue_sets", key), cue_set.model_roles().values(), "model", models)
    for name, study in params.active_studies().items():
        at, maker = ("studies", name), study.sets_made_by or name
        own_sets = [key for key, cue_set in params.cue_sets.items() if cue_set.study == maker]
        yield from check((*at, "models"), study.models, "model", models)
        yield from check((*at, "roles"), study.roles.values(), "model", models)
        yield from check((*at, "review", "roles"), study.review.roles.values(), "model", models)
        yield from check((*at, "reader"), study.readers().values(), "model", models)
        yield from check(at, study.datasets(), "data set", datasets)
        yield from check((*at, "sets"), study.cue_sets(), f"{maker} cue set", own_sets)
        if isinstance(study, PatientsSettings) and datasets.keys() >= {*study.datasets()}:
            kinds = {key: dataset.kind for key, dataset in datasets.items()}
            yield from (((*at, key), cause) for key, cause in study.faults(kinds))
        for listed, keys in (("models", study.models), ("sets", study.cue_sets())):
            if twice := [key for key in keys if keys.count(key) > 1]:
                yield (*at, listed), f"'{twice[0]}' is listed twice"


def _forbidden_flows(params: Params) -> Iterator[tuple[Place, str]]:
    """Each place where sensitive text would reach a model that is not allowed it.

    This is checked on loading, so that no stage runs and no call is made.
    """
    for where, datasets, models in params.flows():
        for key in dict.fromkeys(datasets):
            dataset = params.datasets[key]
            for model in dict.fromkeys(models):
                destination = params.models[model].destination
                if dataset.sensitive and destination != "local" and model not in dataset.allow:
                    yield (
                        ("datasets", key, "allow"),
                        f"{where} would send this sensitive data set to '{model}' "
                        f"({destination}), which is not on this list",
                    )
