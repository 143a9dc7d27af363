"""What the gate reads besides the results. The report shows its outcome, and so reruns on these."""

from typing import Any

from medsway.config.project import Project
from medsway.files.hashes import sha256_of
from medsway.pipeline.versions.drift_alarms import trend_file


def gate_inputs(project: Project) -> dict[str, Any]:
    gate = project.params.gate
    if not gate.rules:
        return {}
    paths = [rule.archive for rule in gate.rules if rule.archive]
    paths += map(trend_file, project.params.models_in_use())
    files = {path: sha256_of(file) for path in paths if (file := project.home / path).is_file()}
    return {"gate": gate.model_dump(mode="json"), "files": files}
