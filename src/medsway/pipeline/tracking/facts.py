"""What a run says of its step: its parameters, tags, data sets and description."""

import json
import re
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import msgspec
from mlflow.entities import Dataset, DatasetInput, InputTag
from mlflow.utils.mlflow_tags import MLFLOW_DATASET_CONTEXT, MLFLOW_GIT_COMMIT, MLFLOW_SOURCE_NAME

from medsway.analysis.numbering import slug
from medsway.core.records import SUBJECT, Identity, Number, digest
from medsway.pipeline.steps.manifest import Manifest
from medsway.report.tables.metric_names import allowed_name

DATASETS = "datasets"
LONGEST_TAG = 5000
_LONGEST_VALUE = 500
_MOST_KEYS = 60


def _flatten(value: Any, name: str = "") -> Iterator[tuple[str, str]]:
    """A long value is given as a hash, so that two runs still differ where it does."""
    if isinstance(value, dict) and (not name or len(value) <= _MOST_KEYS):
        for key, part in value.items():
            yield from _flatten(part, f"{name}.{key}" if name else key)
    else:
        text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
        is_short = len(text) <= _LONGEST_VALUE
        yield allowed_name(name), text if is_short else f"(long, with the hash {digest(text)[:12]})"


def _identities(manifest: Manifest) -> dict[str, Identity]:
    heard = {source.role: manifest.about.identities[source.epoch] for source in manifest.sources}
    return heard | {role: used.identity for role, used in manifest.recipe.roles.items()}


def _as_in_params_file(manifest: Manifest) -> Iterator[tuple[str, object]]:
    """The step's settings, each part under the key that it has in params.yaml."""
    step, settings = manifest.step, dict(manifest.recipe.settings)
    if section := {"pull": "datasets", "cues": "cue_sets", "plan": "studies"}.get(step.stage):
        yield f"{section}.{step.key}", settings
    elif step.model:
        yield f"studies.{step.study}", settings.pop("study", {})
        yield f"models.{step.model}", settings
    for used in manifest.recipe.roles.values():
        yield f"models.{used.model}", msgspec.to_builtins(used.identity)
    yield "methods", manifest.recipe.methods


def params(manifest: Manifest, lineage: Iterable[Manifest]) -> dict[str, str]:
    """The step's own settings and identities, and those of every step that it rests on."""
    identities = {role: msgspec.to_builtins(i) for role, i in _identities(manifest).items()}
    parts = [(key, part) for earlier in lineage for key, part in _as_in_params_file(earlier)]
    parts += [("", manifest.recipe.settings), ("", identities)]
    # The settings have a revision only if the user asked for one. This is the one that was read.
    for key, dataset in manifest.about.datasets.items():
        own = [""] if manifest.step.stage == "pull" else []
        parts += [(at, {"revision": dataset.origin.revision}) for at in (f"datasets.{key}", *own)]
    return {name: value for key, part in parts for name, value in _flatten(part, key)}


def _warnings(numbers: Iterable[Number]) -> list[str]:
    return list(dict.fromkeys(w for n in numbers if not n.published for w in n.warnings))


def description(manifest: Manifest, numbers: Sequence[Number]) -> Iterator[str]:
    """What a person looks for first, in full: the UI cuts tags short."""
    for source in sorted(manifest.sources, key=lambda source: source.role != SUBJECT):
        identity = manifest.about.identities[source.epoch]
        yield f"{source.role}: {identity}, version {source.version}, grade {identity.grade}"
    if manifest.first_call:
        yield f"called from {manifest.first_call} to {manifest.last_call}"
    for key, dataset in manifest.about.datasets.items():
        yield f"{key}: {dataset.origin}, revision {dataset.origin.revision[:12]}"
    for warning in _warnings(numbers):
        count = sum(warning in number.warnings for number in numbers)
        yield f"warning, on {count:,} of {len(numbers):,} numbers: {warning}"


def how_to_audit(manifest: Manifest, metrics: Iterable[str]) -> str:
    """A line of Markdown. `metrics` names those of the run that are numbers of the tables."""
    if (name := next(iter(metrics), None)) is None:
        return "To check this step's files and all that rests on them: `medsway audit --verify`"
    step = manifest.step
    prefix = f"{slug(step.study)}/{slug(step.model)}/" if step.model else ""
    return (
        f"To follow a metric to its replies, give its name: `medsway audit {prefix}{name}`. "
        "`numbers.json`, under Artifacts, holds every number, with an id that still leads to this "
        "run's value once it is superseded"
    )


def note(lines: Iterable[str]) -> str:
    """The description, from lines of Markdown. The UI would show the backslash before these."""

    def escape(found: re.Match[str]) -> str:
        return f"&#{ord(found[1])};" if found[1] in "<&$:" else found[0]

    return "\n".join("- " + re.sub(r"\\(.)", escape, line) for line in lines if line)


def tags(manifest: Manifest, numbers: Sequence[Number]) -> dict[str, str]:
    step, about = manifest.step, manifest.about
    found = {
        "study": step.study if step.model or step.stage == "plan" else "",
        "model": step.key if step.stage == "identify" else step.model,
        "first_call": manifest.first_call,
        "last_call": manifest.last_call,
        DATASETS: ",".join(sorted(about.datasets)),
        "warning": "bundled sample data" if about.sampled else "",
        "warnings": "; ".join(_warnings(numbers)),
        MLFLOW_GIT_COMMIT: manifest.commit,
        MLFLOW_SOURCE_NAME: f"medsway {manifest.release}",
    }
    for role, identity in _identities(manifest).items():
        prefix = "" if role == SUBJECT else f"{role}_"
        versions = sorted({source.version for source in manifest.sources if source.role == role})
        found[f"{prefix}endpoint"] = str(identity)
        found[f"{prefix}version"] = ", ".join(versions)
        found[f"{prefix}epoch"] = f"{identity.epoch} ({identity.grade})"
    return found


def datasets(manifest: Manifest) -> list[DatasetInput]:
    return [
        DatasetInput(
            Dataset(
                name=key,
                digest=dataset.content,
                source_type=dataset.origin.source,
                source=msgspec.json.encode(dataset.origin).decode(),
                profile=json.dumps({"num_rows": dataset.rows}),
            ),
            [InputTag(MLFLOW_DATASET_CONTEXT, "eval")],
        )
        for key, dataset in manifest.about.datasets.items()
    ]
