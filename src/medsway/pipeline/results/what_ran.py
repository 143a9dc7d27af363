"""Reads what the methods are written from: the manifests and the evidence, never params.yaml."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator

import msgspec
import pandas as pd

from medsway.core.records import NO_REPLY, SUBJECT
from medsway.grading.overruling import OVERRULED
from medsway.grading.scoring import IN_WRITING, MORE_ROOM
from medsway.pipeline.planning.stored_study import not_here, stored_study
from medsway.pipeline.steps.data_folder import DataFolder
from medsway.pipeline.steps.manifest import Manifest, Step, lineage
from medsway.report.methods import OWN_CODE, Decoding, StudyRun, Trials, WhatRan


def _requests(data: DataFolder, rollout: Step) -> Iterator[tuple[Decoding, list[str]]]:
    """Each distinct way in which the model was asked and answered, with the changes to the call."""
    columns = [*(f"request.{name}" for name in Decoding._fields), "reply.changes"]
    file = data.root / rollout.file("exchanges.parquet")
    calls = pd.read_parquet(file, columns=[*columns, "role", "reply.finish"])
    answered = calls[(calls["role"] == SUBJECT) & ~calls["reply.finish"].isin(NO_REPLY)]
    for *asked, changes in answered[columns].drop_duplicates().itertuples(index=False):
        yield Decoding(*asked), msgspec.json.decode(changes, type=list[str])


def _study(
    data: DataFolder, name: str, models: list[str], manifests: dict[Step, Manifest]
) -> StudyRun:
    study = stored_study(data, name)
    usual = OWN_CODE if study.score is not_here else ""
    trials, again = Counter[Trials](), Counter[str]()
    cases: dict[str, set[str]] = defaultdict(set)
    decodings: dict[Decoding, list[str]] = defaultdict(list)
    changes: dict[str, list[str]] = defaultdict(list)
    for model in models:
        for score in data.scores(name, model):
            read_by = OVERRULED if OVERRULED in score.tags else score.tags.get("read_by", usual)
            trials[Trials(model, score.condition, score.task, score.status, read_by)] += 1
            cases[score.group].add(score.item)
            for tag in score.tags.keys() & {IN_WRITING, MORE_ROOM}:
                again[tag] += 1
        rollout = Step.of("rollout", name, model)
        if manifests[rollout].recipe.subject.grade != "imported":
            for decoding, changed in _requests(data, rollout):
                decodings[decoding].append(model)
                for change in changed:
                    changes[change].append(model)
    seed = manifests[Step("plan", name)].recipe.settings.get("seed")
    sizes = {group: len(items) for group, items in cases.items()}
    reviews = (manifests[Step.of("review", name, model)] for model in models)
    second_pass = int(sum(review.metrics.get("trials", 0) for review in reviews))
    return StudyRun(study, seed, sizes, trials, second_pass, again, decodings, changes)


def what_ran(data: DataFolder, releases: Iterable[str]) -> WhatRan:
    """`releases` are those of the steps that made numbers."""
    manifests = {manifest.step: manifest for manifest in lineage(data.root, Step("compare"))}
    recipe = manifests[Step("compare")].recipe

    def of(stage: str) -> dict[str, Manifest]:
        return {step.key: manifest for step, manifest in manifests.items() if step.stage == stage}

    return WhatRan(
        studies={n: _study(data, n, models, manifests) for n, models in recipe.compared.items()},
        models={
            model: manifests[Step.of("rollout", name, model)].recipe.subject
            for name, models in recipe.compared.items()
            for model in models
        },
        names=recipe.settings.get("names", {}),
        about=data.about(Step("compare")),
        set_aside={key: int(m.metrics.get("set_aside", 0)) for key, m in of("pull").items()},
        cue_sets={key: manifest.recipe.settings for key, manifest in of("cues").items()},
        releases=sorted(set(releases)),
        methods=recipe.methods,
    )
