"""What a run says of its step: its parameters, tags, data sets, metrics and description."""

import json
import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

import msgspec
from mlflow.entities import Dataset, DatasetInput, InputTag
from mlflow.utils.mlflow_tags import MLFLOW_DATASET_CONTEXT, MLFLOW_GIT_COMMIT, MLFLOW_SOURCE_NAME

from medsway.core.records import SUBJECT, Identity, Number, digest
from medsway.pipeline.steps.manifest import Manifest
from medsway.report.tables.cells import by_address

DATASETS = "datasets"
LONGEST_TAG = 5000
_LONGEST_VALUE = 500
_MOST_KEYS = 60


def allowed_name(text: str) -> str:
    return re.sub(r"[^\w\-. /]", "_", text, flags=re.ASCII).replace("..", "_")[:240]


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


def number_metrics(numbers: Sequence[Number]) -> Iterator[tuple[str, float]]:
    for address, number in by_address([n for n in numbers if not n.published]).items():
        estimate, name = number.estimate, address.split("/", 2)[2]
        if number.table == "replies" and not estimate.value:
            continue
        parts = {"": estimate.value, ".low": estimate.low, ".high": estimate.high, ".n": estimate.n}
        parts[".most"] = estimate.most
        yield from ((name + end, x) for end, x in parts.items() if x is not None)


def headline(file: Path) -> tuple[dict[str, str], dict[str, float]]:
    """The comparison's tags and metrics: each model's verdict, and its figures."""
    models = json.loads(file.read_bytes())
    flat = {f"{model}.{key}": x for model, own in models.items() for key, x in own.items()}
    verdicts = {key: x for key, x in flat.items() if isinstance(x, str)}
    return verdicts, {key: x for key, x in flat.items() if key not in verdicts}
