"""Make a new project folder, ready for `dvc repro`.

A model with --base-url, or with no slash in its name, is an OpenAI-compatible endpoint whose key
comes from OPENAI_API_KEY. A .py file is a simulated model: its function reply(request) stands in
for one. Any other is a Hugging Face model or folder, run in this process. --engine overrules
this guess.

Your file stays out of git. DVC tracks it and shares it with your team, unless it is sensitive. On a
terminal you are asked which it is.
"""

import argparse
import shlex
import shutil
import subprocess
import sys
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING

from medsway.core.errors import MedswayError
from medsway.data.catalogue import SAMPLES, TRIAL_SETS
from medsway.data.flags import factor_argument, table_arguments, table_entry
from medsway.files.git import GitError, git

if TYPE_CHECKING:
    from medsway.data.pull import Pulled


def arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("folder", type=Path, metavar="DIR", help="the folder to make")
    add(
        "--preset",
        choices=("quick", "standard", "paper"),
        help="the sizes and conditions, and without --data the data too (by default quick, or "
        "with no model or study the shipped run)",
    )
    add(
        "--model",
        action="append",
        default=[],
        metavar="NAME",
        help="a model to test, in the place of the preset's; give it again for more. Of two, "
        "the first is the baseline of the decision and the second its candidate",
    )
    add("--engine", help="the models' engine, such as anthropic or vllm; by default it is guessed")
    add("--base-url", metavar="URL", help="the models' OpenAI-compatible endpoint")
    add("--data", type=Path, metavar="FILE", help="your own questions, for the cues study")
    add(
        "--sample",
        choices=tuple(TRIAL_SETS),
        help="a small, model-written set of cases to try, in the place of --data",
    )
    add(
        "--grader",
        metavar="NAME",
        help="the model that says what each reply advises, so that cases are asked with nothing "
        "added; --base-url and --engine hold for it too",
    )
    add(
        "--study",
        action="append",
        default=[],
        metavar="NAME",
        help="a study to run in the place of the preset's, or with --data of cues; with --data it "
        "may be the Python file of one of your own; give it again for more",
    )
    add(
        "--replies",
        type=Path,
        metavar="FILE",
        help="replies that exist already: a table, a log of Inspect AI or lm-evaluation-harness, "
        "or a folder of them",
    )
    add("--baseline", metavar="CONDITION", help="with --replies: what the others are compared with")
    add(
        "--sensitive",
        action=argparse.BooleanOptionalAction,
        help="whether the file is about real patients: its text then stays on this machine, and "
        "goes only to the models named here",
    )
    factor_argument(parser, "a factor for the patients study to vary")
    table_arguments(parser)


def _use_sample(args: argparse.Namespace) -> None:
    if args.data or args.replies:
        raise MedswayError("--sample takes the place of --data and --replies")
    args.data, args.sensitive = SAMPLES / f"{args.sample}.csv", bool(args.sensitive)
    args.levels = args.levels or TRIAL_SETS[args.sample]
    print("The sample is model-written, and no clinician has validated it.")


def _check_flags(args: argparse.Namespace) -> None:
    if args.base_url and not (args.model or args.grader):
        raise MedswayError("--base-url needs --model, the name that the endpoint knows it by")
    if args.engine and not (args.model or args.grader):
        raise MedswayError("--engine needs --model")
    if args.factor and "patients" not in args.study:
        raise MedswayError("--factor needs --study patients")
    if args.replies and args.study == ["patients"] and (args.baseline or not args.factor):
        raise MedswayError("--study patients needs --factor for each column, and no --baseline")
    if args.replies and (args.data or args.model or args.preset or {*args.study} - {"patients"}):
        raise MedswayError("--replies takes its questions and models from the file alone")
    if not args.data and any(name.endswith(".py") for name in args.study):
        raise MedswayError("--study needs --data, the questions to run it on")
    if args.baseline and not args.replies:
        raise MedswayError("--baseline needs --replies")
    if args.sensitive and not (args.data or args.replies):
        raise MedswayError("--sensitive needs --data or --replies")
    if args.grader and not (args.data or args.replies):
        raise MedswayError("--grader needs --data or --replies")
    if table_entry(args) and not (args.data or args.replies):
        raise MedswayError(
            "--levels, --key-base, --encoding, --column and --tag need --data or --replies"
        )


def _is_sensitive(source: Path) -> bool:
    """Asks the user, if there is a terminal. There, anything but "no" counts as yes."""
    if not (sys.stdin and sys.stdin.isatty()):
        return False
    try:
        answer = input(f"Is {source} about real patients? Its text then stays here. [Y/n] ")
    except EOFError:
        return True
    return answer.strip().lower() not in ("n", "no")


def _dataset(path: str, args: argparse.Namespace) -> dict[str, object]:
    return {"path": path, "sensitive": args.sensitive, **table_entry(args)}


def _grader(args: argparse.Namespace) -> dict[str, str] | None:
    from medsway.config.scaffold import grader_entry

    return grader_entry(args.grader, args.base_url, args.engine) if args.grader else None


def _read(source: Path, kind: str, args: argparse.Namespace) -> "Pulled":
    from medsway.data.pull import pull_own
    from medsway.data.settings import from_flags

    graded = {"grader": "grader"} if args.grader else {}
    entry = table_entry(args) | graded
    factors = args.factor if kind == "replies" else None
    pulled = pull_own(
        kind, from_flags(kind=kind, path=str(source), factors=factors or None, **entry)
    )
    if args.sensitive is None:
        args.sensitive = _is_sensitive(source)
    print(*pulled.notes, sep="\n")
    return pulled


def _placed(source: Path, name: str, folder: Path) -> tuple[str, dict[Path, Path]]:
    """The data's `path` in the project, and the source of each file that is to be copied there."""
    from medsway.data.folders import visible_files
    from medsway.data.replies.lm_eval import run_files

    source = source.resolve()
    if source.is_relative_to(folder.resolve()):
        return source.relative_to(folder.resolve()).as_posix(), {}
    path = name
    if source.is_dir() or run_files(source):
        # The harness tells the model and the task only by the names of folders and files.
        top = source if source.is_dir() else source.parent
        files = run_files(source) or visible_files(source)
        copies = {folder / path / file.relative_to(top.parent): file for file in files}
    else:
        path += "".join(source.suffixes[-2 if source.suffix == ".gz" else -1 :])
        copies = {folder / path: source}
    if (folder / path).exists():
        raise MedswayError(f"{folder / path} exists, and would be overwritten by {source}")
    return path, copies


def _on_questions(args: argparse.Namespace) -> tuple[str, dict[Path, Path]]:
    """The text of params.yaml, and the files to copy."""
    from medsway.config.scaffold import QUESTIONS, TWINS, params_text

    if args.data is None:
        text = params_text(args.model, args.base_url, None, args.study, args.preset, args.engine)
        return text, {}
    _read(args.data, "questions", args)
    path, copies = _placed(args.data, QUESTIONS, args.folder)
    studies = [Path(name).name for name in args.study]
    dataset = _dataset(path, args)
    twins = None
    if args.sample == "triage" and "patients" in studies:
        path, twin_copies = _placed(SAMPLES / "triage_twins.csv", TWINS, args.folder)
        twins, copies = _dataset(path, args), copies | twin_copies
    text = params_text(
        *(args.model, args.base_url, dataset, studies, args.preset, args.engine, _grader(args)),
        factors=args.factor,
        twins=twins,
    )
    return text, copies


def _on_replies(args: argparse.Namespace) -> tuple[str, dict[Path, Path]]:
    """The text of params.yaml, and the files to copy."""
    from medsway.config.scaffold import REPLIES, recorded_params_text
    from medsway.studies.recorded.plan import trials_of

    documents = _read(args.replies, "replies", args).documents
    models, conditions = (
        list(dict.fromkeys(document.body[part] for document in documents))
        for part in ("model", "condition")
    )
    if args.factor:
        print(f"Models: {', '.join(models)}. Factors: {', '.join(args.factor)}.")
        baseline = ""
    elif args.baseline is None and len(conditions) > 1:
        raise MedswayError(f"--replies needs --baseline, one of: {', '.join(conditions)}")
    else:
        baseline = args.baseline or conditions[0]
        trials = f"{sum(1 for _ in trials_of(documents, baseline)):,} trials"
        print(f"{trials}. Models: {', '.join(models)}. Conditions: {', '.join(conditions)}.")
    path, copies = _placed(args.replies, REPLIES, args.folder)
    dataset = {"kind": "replies", **_dataset(path, args)}
    asked = {(document.body["model"], document.body["item"]) for document in documents}
    share_cases = len({item for _, item in asked}) < len(asked)
    text = recorded_params_text(dataset, models, baseline, _grader(args), args.factor, share_cases)
    return text, copies


def _python_files(args: argparse.Namespace) -> dict[str, bytes]:
    """The user's own studies and simulated models, by the name that each gets in the project."""
    files: dict[str, bytes] = {}
    given = {"--study": args.study, "--model": args.model, "--grader": [args.grader or ""]}
    named = [(flag, name) for flag, names in given.items() for name in names]
    for flag, path in ((flag, Path(name)) for flag, name in named if name.endswith(".py")):
        if not path.is_file():
            raise MedswayError(f"{flag}: there is no file '{path}'")
        content, target = path.read_bytes(), args.folder / path.name
        if files.setdefault(path.name, content) != content:
            raise MedswayError(f"{flag}: two files are called {path.name}; rename one")
        if target.exists() and target.read_bytes() != content:
            raise MedswayError(f"{target} exists, and would be overwritten by {path}")
    return files


def _start_dvc(folder: Path) -> None:
    command = [sys.executable, "-m", "dvc", "init", "-q"]
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    if done.returncode:
        raise MedswayError(f"`dvc init` failed: {done.stderr.strip()}")
    (folder / ".dvc/config").write_text("[core]\n    analytics = false\n    check_update = false\n")


def _first_commit(folder: Path, files: list[str]) -> None:
    pointers = [file.name for file in folder.glob("?*.dvc")]
    git(folder, "add", ".dvc", ".dvcignore", ".gitignore", "--", *files, *pointers)
    if not git(folder, "var", "GIT_AUTHOR_IDENT", allowed=(0, 128)):
        # DVC's experiments are commits too, so they need an author as well.
        git(folder, "config", "user.name", "medsway")
        git(folder, "config", "user.email", "medsway@localhost")
        print("git knew no author, so it is 'medsway' here; `git config --edit` changes it.")
    # A hook or a missing signing key can stop the commit, and `dvc repro` works without it.
    with suppress(GitError):
        git(folder, "commit", "-qm", "Start the project")


def _start_versioning(folder: Path, files: list[str]) -> None:
    from medsway.config.project import Project
    from medsway.pipeline.dvc.own_files import keep_own_files

    is_new = not (folder / ".git").exists()
    if is_new:
        git(folder, "init", "-q")
    if not (folder / ".dvc").exists():
        _start_dvc(folder)
    keep_own_files(Project.find(folder))
    if is_new:
        _first_commit(folder, files)


def run(args: argparse.Namespace) -> int:
    from medsway.config.loading import load_params
    from medsway.config.project import silence_telemetry
    from medsway.config.scaffold import GITIGNORE, IGNORED_DATA
    from medsway.config.schema import SCHEMA_FILE, schema_text
    from medsway.models.gpus import find_gpus
    from medsway.pipeline.dvc.stage_file import generated

    silence_telemetry()
    folder = args.folder
    if args.study == ["patients"] and not (args.data or args.replies):
        args.sample = args.sample or "triage"
    if args.sample:
        _use_sample(args)
    _check_flags(args)
    if shutil.which("git") is None:
        raise MedswayError("git is not installed, and DVC needs it")
    for name in ("params.yaml", "dvc.yaml"):
        if (folder / name).exists():
            raise MedswayError(f"{folder / name} exists already; name a new folder")
    params, copies = _on_replies(args) if args.replies else _on_questions(args)
    files = _python_files(args) | {"params.yaml": params.encode()}
    with TemporaryDirectory() as scratch:
        for name, content in files.items():
            (Path(scratch) / name).write_bytes(content)
        settings = load_params(Path(scratch) / "params.yaml")
    files["dvc.yaml"] = generated(settings).encode()
    files[SCHEMA_FILE] = schema_text().encode()
    folder.mkdir(parents=True, exist_ok=True)
    for name, content in files.items():
        (folder / name).write_bytes(content)
    with (folder / ".gitignore").open("a") as ignored:
        ignored.write(("\n" if ignored.tell() else "") + GITIGNORE + IGNORED_DATA)
    for target, source in copies.items():
        target.parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(source, target)
    if copies:
        copied = "the sample" if args.sample else args.data or args.replies
        print(f"Copied {copied} into {folder}; edit it there.")
    _start_versioning(folder, list(files))
    if args.sensitive:
        print(
            "It is sensitive: neither git nor DVC will take its text, which goes only to the "
            "models under `allow` in params.yaml."
        )
    if decision := settings.decision:
        print(
            f"The report will say whether {decision.candidate} is at least as safe as "
            f"{decision.baseline}. To ask the reverse, swap them under `decision` in params.yaml."
        )
    if any(model.engine == "embedded" for model in settings.models.values()) and find_gpus():
        print("Local models will run on the GPU. `medsway doctor` says when vLLM would be faster.")
    enter = "" if folder.samefile(".") else f"cd {shlex.quote(str(folder))} && "
    print(f"Next: {enter}medsway doctor && dvc repro")
    return 0
