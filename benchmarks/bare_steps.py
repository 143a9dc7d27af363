"""Does the work of the project in this folder in one process, with no DVC and no MLflow."""

import gc
import shutil
import sys
from pathlib import Path
from types import SimpleNamespace
from unittest.mock import Mock

from medsway.__main__ import collect_seldom
from medsway.config.project import Project
from medsway.pipeline.execution.run_step import run_step
from medsway.pipeline.stages import identify, prepare, report
from medsway.pipeline.steps.manifest import Manifest
from medsway.pipeline.steps.recipes import steps


def _copy_evidence(manifest: Manifest, target: Path) -> None:
    for path in (*manifest.inputs, *manifest.outputs):
        (target / path).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(path, target / path)


def main() -> None:
    collect_seldom()
    store = Mock(download_evidence=_copy_evidence)
    sys.modules["medsway.pipeline.tracking.store"] = SimpleNamespace(Store=lambda project: store)
    sys.modules["medsway.pipeline.tracking.runs"] = Mock()
    project = Project.find()
    identify.run(project)
    prepare.run(project)
    for step in steps(project.params):
        run_step(project, step)
    report.run(project)
    gc.freeze()


if __name__ == "__main__":
    main()
