"""The settings that decide how a step gets and reads replies, for its recipe."""

from collections.abc import Mapping
from typing import Any

from medsway.config.params import Params
from medsway.core.records import SUBJECT, THINK, Markers
from medsway.pipeline.steps.manifest import Step


def own_markers(roles: Mapping[str, str], params: Params) -> dict[str, Markers]:
    """By role, the markers of the models that set their own. `roles` gives each model's key."""
    markers = {role: params.models[model].markers for role, model in roles.items()}
    return {role: pair for role, pair in markers.items() if pair != THINK}


def reading_settings(step: Step, params: Params) -> dict[str, Any]:
    """Only those that are set, so that the recipes of other projects stay as they are."""
    labels = {}
    if step.stage == "cues":
        roles = params.cue_sets[step.key].model_roles()
    elif step.stage in ("rollout", "score", "review"):
        study = params.all_studies()[step.study]
        # A scorer is handed the subject's markers apart, as `think_markers`.
        roles = {
            "rollout": {**study.roles, SUBJECT: step.model},
            "score": study.roles | study.readers(),
            "review": study.review.roles,
        }[step.stage]
        if step.stage == "score" and study.reply_labels:
            labels = study.reply_labels.labels
    else:
        return {}
    calls_models = study.reader if step.stage == "score" else roles
    markers = {role: list(pair) for role, pair in own_markers(roles, params).items()}
    found: dict[str, Any] = {"role_markers": markers, "reply_labels": labels}
    if calls_models or step.stage == "review":
        found["max_reply_tokens"] = params.budget.max_reply_tokens
    return {name: value for name, value in found.items() if value}
