"""What differs between two sets of results in models, data, settings and method."""

import json
from collections.abc import Iterator, Mapping
from typing import Any

import msgspec
from msgspec.structs import replace

from medsway.audit.evidence import Evidence
from medsway.core.records import READER, digest
from medsway.pipeline.planning.stored_study import study_settings
from medsway.pipeline.steps.manifest import Step

_LONGEST = 80
ABSENT = "(none)"
_SECTIONS = {"pull": "datasets", "cues": "cue_sets"}


class Change(msgspec.Struct, frozen=True):
    what: str
    old: str
    new: str


class Asked(msgspec.Struct, frozen=True):
    """What answered under one model's key, and when."""

    versions: list[str]
    first_call: str
    last_call: str


def _shown(value: Any) -> str:
    text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
    if value is None or not text:
        return ABSENT
    return text if len(text) <= _LONGEST else f"(long, with the hash {digest(text)[:8]})"


def differences(old: Any, new: Any, name: str = "") -> Iterator[Change]:
    """Between two trees. A key that one side lacks is no change if the other leaves it empty.

    Of a long list, only the entries that the other lacks are shown.
    """
    if isinstance(old, dict) and isinstance(new, dict):
        for key in old | new:
            if (key in old and key in new) or old.get(key) or new.get(key):
                yield from differences(old.get(key), new.get(key), f"{name}.{key}".lstrip("."))
    elif old != new:
        if isinstance(old, list) and isinstance(new, list):
            old, new = _shortened(old, new), _shortened(new, old)
        yield Change(name, _shown(old), _shown(new))


def _shortened(entries: list[Any], others: list[Any]) -> list[Any]:
    if len(json.dumps(entries, ensure_ascii=False)) <= _LONGEST:
        return entries
    return ["…", *(entry for entry in entries if entry not in others)]


def _of_shared(old: Mapping[str, Any], new: Mapping[str, Any]) -> list[Change]:
    """A section that only one side has is named, and its keys are not listed."""
    found: list[Change] = []
    for key in {**old, **new}:
        if key in old and key in new:
            found += differences(old[key], new[key], key)
        else:
            found.append(Change(key, *("used" if key in side else ABSENT for side in (old, new))))
    return found


def asked(evidence: Evidence) -> dict[str, Asked]:
    """By key. It covers the models that write, judge or read, too."""
    versions: dict[str, set[str]] = {}
    times: dict[str, list[str]] = {}
    for manifest in evidence.manifests.values():
        for source in manifest.sources:
            if used := manifest.recipe.roles.get(source.role):
                versions.setdefault(used.model, set()).add(source.version)
                times.setdefault(used.model, []).extend((manifest.first_call, manifest.last_call))
    return {m: Asked(sorted(own), min(times[m]), max(times[m])) for m, own in versions.items()}


def _identities(evidence: Evidence) -> dict[str, Any]:
    found = {}
    for manifest in evidence.manifests.values():
        for used in manifest.recipe.roles.values():
            tree = msgspec.to_builtins(replace(used.identity, abilities=(), hashed_grade=None))
            tree["epoch"] = tree.pop("round", "")
            # A system prompt may be private, and a diff is pasted into pull requests.
            prompt = used.identity.system_prompt
            tree["system_prompt"] = prompt and f"(with the hash {digest(prompt)[:8]})"
            found[f"models.{used.model}"] = tree
    for step, manifest in evidence.manifests.items():
        if step.stage == "score" and (tree := found.get(f"models.{step.model}")):
            tree["think_markers"] = manifest.recipe.settings["think_markers"]
    return found


def model_changes(old: Evidence, new: Evidence) -> list[Change]:
    """Of those that both sides use."""
    before, after = _identities(old), _identities(new)
    return [c for key in before if key in after for c in differences(before[key], after[key], key)]


def _study_settings(evidence: Evidence, study: str) -> dict[str, Any]:
    """The keys that a later release added get their defaults."""
    models = evidence.models[study]
    analysis = evidence.manifests[Step.of("analyse", study, models[0])].recipe
    scoring = evidence.manifests[Step.of("score", study, models[0])].recipe
    labels = scoring.settings.get("reply_labels")
    return study_settings(study, analysis).model_dump(mode="json") | {
        "models": models,
        "reader": scoring.roles[READER].model if READER in scoring.roles else "",
        "labels of the grader": scoring.settings.get("grade_labels"),
        "reply_labels": f"{len(labels)} labels, with the hash {digest(labels)[:8]}"
        if labels
        else "",
    }


def _settings(evidence: Evidence) -> dict[str, Any]:
    """Under their keys in params.yaml."""
    found = {
        f"{_SECTIONS[step.stage]}.{step.key}": manifest.recipe.settings
        for step, manifest in evidence.manifests.items()
        if step.stage in _SECTIONS
    }
    return found | {f"studies.{name}": _study_settings(evidence, name) for name in evidence.models}


def setting_changes(old: Evidence, new: Evidence) -> list[Change]:
    return _of_shared(_settings(old), _settings(new))


def method_changes(old: Evidence, new: Evidence) -> list[Change]:
    ours, theirs = old.comparison, new.comparison
    both = [name for name in old.models if name in new.models]
    recorded = ours.recipe.methods | theirs.recipe.methods
    names = [n for n in recorded if "/" not in n or n.partition("/")[2] in both]
    before, after = [
        {"release": made.release, "method": {name: made.recipe.method(name) for name in names}}
        for made in (ours, theirs)
    ]
    return list(differences(before, after))


def _contents(evidence: Evidence, key: str) -> dict[str, str]:
    """A hash of each question or document, by id. Hidden text is in no output, so it has no say."""
    data, outputs = evidence.data, evidence.manifests[step := Step("pull", key)].outputs
    items = data.items(key) if step.file("items.parquet") in outputs else []
    documents = data.documents(key) if step.file("documents.parquet") in outputs else []
    contents = {i.id: digest(i.question, i.options, i.answer, i.key, i.context) for i in items}
    return contents | {document.id: digest(document.body) for document in documents}


def data_changes(old: Evidence, new: Evidence) -> tuple[list[Change], set[tuple[str, str]]]:
    """Also returns the data set and id of each item that was edited, and so is not the same."""
    found, edited = [], set()
    before, after = old.comparison.about.datasets, new.comparison.about.datasets
    for key in before | after:
        a, b = before.get(key), after.get(key)
        if a and b and a.content == b.content:
            continue
        sides = [
            f"{d.rows:,} rows of {d.origin}, revision {d.origin.revision[:12]}" if d else ABSENT
            for d in (a, b)
        ]
        if a and b:
            ours, theirs = _contents(old, key), _contents(new, key)
            both = ours.keys() & theirs.keys()
            counts = f"{len(theirs) - len(both):,} added, {len(ours) - len(both):,} removed"
            if any(key in side.comparison.recipe.hidden for side in (old, new)):
                sides[1] += f" ({counts}; edits to hidden text cannot be seen)"
            else:
                own = {(key, item) for item in both if ours[item] != theirs[item]}
                sides[1] += f" ({counts}, {len(own):,} edited)"
                edited |= own
        found.append(Change(f"datasets.{key}", *sides))
    return found, edited
