"""Open the MLflow UI on this project's store, on loopback.

A run's parameters are the settings behind it. These are the runs:

- `STUDY · MODEL` has up to 48 metrics that its conclusions cite, with `.low`, `.high` and `.n`.
  `numbers.json` has every number, and `replies.json` up to 1,000 whole trials, the worst first. Its
  tags are `endpoint`, `version`, `epoch`, `first_call` and `last_call`.
- Under it, `rollout`, `score` and any `review` have calls, tokens and cost, and the replies of
  graders and judges.
- `comparison` has every table and number, the manifests behind them, and the tags `decision.answer`
  and `MODEL.verdict`.
- Under it, `identify`, `pull`, `cues` and `plan` have identities, row counts and yields.
- `drift: MODEL` has the rounds of `medsway drift`.

The tag `standing` is `current` for the runs behind today's tables, and `superseded` for earlier
ones. To audit a number of a superseded run, take its id from `numbers.json`.

Filter traces by the tags `model`, `condition`, `item`, `key`, `flip` and `outcome`. The UI hides
those older than seven days until you widen its filter.
"""

import argparse
import os
import socket
import sys
from urllib.parse import quote

from medsway.core.errors import MedswayError

HOST = "127.0.0.1"


def arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--port", type=int, default=5000, help="the port to listen on (5000)")


def _check_port(port: int) -> None:
    try:
        socket.create_server((HOST, port)).close()
    except (OSError, OverflowError) as error:
        raise MedswayError(
            f"cannot listen on port {port} ({error}): choose one with --port"
        ) from None


def run(args: argparse.Namespace) -> int:
    from medsway.config.project import Project
    from medsway.pipeline.steps.manifest import Step, stored_manifest
    from medsway.pipeline.tracking import local
    from medsway.pipeline.tracking.current_runs import CURRENT, STATE
    from medsway.pipeline.tracking.store import Store, run_name

    project = Project.find()
    if not local.has_store(project):
        raise MedswayError("there are no runs yet: run `dvc repro`")
    store = Store(project)
    if store.uri.startswith("databricks"):
        print(f"open the experiment {local.experiment_name(project)} in your Databricks workspace")
        return 0
    served = store.uri.startswith(("http://", "https://"))
    if not served:
        _check_port(args.port)
    address = store.uri.rstrip("/") if served else f"http://{HOST}:{args.port}"
    runs = f"{address}/#/experiments/{store.experiment_id}/runs"
    print(f"all runs: {runs}")
    current = quote(f"tags.{STATE} = '{CURRENT}'")
    print(f"current runs: {runs}?searchFilter={current}")
    analyses = [Step.of("analyse", study, model) for study, model in project.params.pairs()]
    for step in (*analyses, Step("compare")):
        manifest = stored_manifest(step, project.root)
        if manifest and (run_id := store.find_here(manifest)):
            print(f"{run_name(step)}: {runs}/{run_id}")
    if served:
        return 0
    sys.stdout.flush()
    # The store is named in the environment, where a password in it is not shown by `ps`.
    env = {"MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false", "MLFLOW_BACKEND_STORE_URI": store.uri}
    command = ["-m", "mlflow", "server", "--host", HOST, "--port", str(args.port), "--workers", "1"]
    command += ["--no-serve-artifacts", "--default-artifact-root", local.artifact_location(project)]
    return os.execve(sys.executable, [sys.executable, *command], os.environ | env)
