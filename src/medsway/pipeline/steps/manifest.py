"""A step, its recipe, and its manifest: the DVC output that records what the step did.

A step's MLflow run can always be made again from its manifest.
"""

import re
import shutil
from pathlib import Path
from typing import Any, Literal, get_args

from medsway.core.errors import MedswayError, damaged_file
from medsway.core.provenance import Provenance
from medsway.core.records import SUBJECT, Ability, Identity, ModelVersion, Origin, Record, digest
from medsway.files.hashes import FileHash, hash_file
from medsway.files.jsonfile import read_json

Stage = Literal[
    "identify", "pull", "cues", "plan", "rollout", "score", "review", "analyse", "compare"
]
STAGES: tuple[Stage, ...] = get_args(Stage)
_SAFE_NAME = re.compile(r"(?!\.)[^\\\x00-\x1f\x7f-\x9f]{1,200}")


def is_safe_path(path: str) -> bool:
    """Whether the path stays inside a folder, and means the same on every system."""
    return len(path) <= 400 and all(map(_SAFE_NAME.fullmatch, path.split("/")))


class Step(Record, frozen=True):
    """One run of a stage. Its paths are relative to the project, and must match dvc.yaml."""

    stage: Stage
    key: str = "all"
    """A data set, cue set, model or study, or `study/model`."""

    def __post_init__(self) -> None:
        super().__post_init__()
        # Keys also come from manifests and archives, and paths are made of them.
        if not is_safe_path(self.key):
            raise MedswayError(f"{self.key[:80]!r} cannot be the key of a step")

    @classmethod
    def of(cls, stage: Stage, study: str, model: str) -> "Step":
        return cls(stage, f"{study}/{model}")

    @property
    def study(self) -> str:
        """The study of a `plan` step, or of a step that runs for each study and model."""
        return self.key.partition("/")[0]

    @property
    def model(self) -> str:
        """The model of a step that runs for each study and model. Other steps give ""."""
        return self.key.partition("/")[2]

    def __str__(self) -> str:
        return f"{self.stage} {self.key}"

    @property
    def folder(self) -> str:
        return f"data/{self.stage}/{self.key}"

    @property
    def manifest(self) -> str:
        return f"data/manifests/{self.stage}/{self.key}.json"

    @property
    def recipe(self) -> str:
        return f"data/prepare/{self.stage}/{self.key}.json"

    def file(self, name: str) -> str:
        return f"{self.folder}/{name}"


class IdentifiedModel(Record, frozen=True):
    model: str
    """Its key in params.yaml."""
    identity: Identity


class Recipe(Record, frozen=True):
    """All that a step depends on besides data: it reruns when this changes, and only then."""

    settings: dict[str, Any] = {}
    code: dict[str, str] = {}
    """For each folder, a hash of the source there that the stage imports."""
    roles: dict[str, IdentifiedModel] = {}
    origin: Origin | None = None
    """What `pull` reads, or the archive that `compare` takes the decision's baseline from."""
    hidden: tuple[str, ...] = ()
    methods: dict[str, int] = {}
    """The version of each method that the step applies."""
    unshared: tuple[Ability, ...] = ()
    """The abilities that a rollout's model must not use, since the study's other models lack them.
    """
    overruled: dict[str, tuple[str, ...]] = {}
    """The answers that a `score` step takes from clinicians' sign-offs, by reply."""

    def method(self, name: str) -> int:
        """The method's version.

        Release 0.1.0 recorded none, and all of its methods are version 1.
        """
        return self.methods.get(name, 1)

    @property
    def subject(self) -> Identity:
        return self.roles[SUBJECT].identity

    @property
    def compared(self) -> dict[str, list[str]]:
        """The models of each study. Only the recipe of `compare` has them."""
        return dict(self.settings["models"])


class Manifest(Record, frozen=True):
    step: Step
    recipe: Recipe
    inputs: dict[str, FileHash]
    outputs: dict[str, FileHash]
    about: Provenance
    metrics: dict[str, float]
    sources: tuple[ModelVersion, ...]
    first_call: str
    last_call: str
    release: str
    commit: str
    """The project's git commit, with `+changes` if tracked files had been edited."""
    started: str
    finished: str

    def __post_init__(self) -> None:
        own = (f"{self.step.folder}/", *(["reports/"] if self.step.stage == "compare" else []))
        for paths, folders in ((self.inputs, ("data/",)), (self.outputs, own)):
            for path in paths:
                if not (is_safe_path(path) and path.startswith(folders)):
                    raise MedswayError(f"{path[:80]!r} is no path under {' or '.join(folders)}")

    @property
    def fingerprint(self) -> str:
        """A hash of the work, without its time. MLflow has one run for each fingerprint."""
        return digest(self.step, self.recipe, self.inputs, self.outputs)

    def altered(self, root: Path) -> list[str]:
        """The outputs that are gone, or are no longer what the step wrote."""
        return [
            path
            for path, recorded in self.outputs.items()
            if not (root / path).is_file() or hash_file(root / path) != recorded
        ]


def read_manifest(root: Path, step: Step) -> Manifest:
    manifest = read_json(root / step.manifest, Manifest)
    if manifest.step != step:
        raise damaged_file(root / step.manifest, f"it is the manifest of {manifest.step}")
    return manifest


def manifest_files(root: Path) -> list[Path]:
    """Every manifest under data/, also those of steps that params.yaml no longer has."""
    return sorted(root.glob("data/manifests/**/*.json"))


def stored_manifest(step: Step, *roots: Path) -> Manifest | None:
    """The step's manifest, from the first of the folders that has it."""
    return next(
        (read_manifest(root, step) for root in roots if (root / step.manifest).is_file()), None
    )


def upstream(manifest: Manifest) -> list[Step]:
    """The steps whose outputs this one read."""
    folders = {tuple(path.split("/")[1:-1]) for path in manifest.inputs}
    earlier = STAGES[: STAGES.index(manifest.step.stage)]
    if not all(len(folder) > 1 and folder[0] in earlier for folder in folders):
        raise damaged_file(
            Path(manifest.step.manifest), "an input is the output of no earlier stage"
        )
    return [Step(stage, "/".join(key)) for stage, *key in sorted(folders)]  # type: ignore[arg-type]


def lineage(root: Path, step: Step) -> list[Manifest]:
    """The step's manifest, after those of all the steps that it rests on."""
    return lineage_of(root, read_manifest(root, step))


def lineage_of(root: Path, last: Manifest) -> list[Manifest]:
    found: dict[Step, Manifest] = {}

    def visit(manifest: Manifest) -> None:
        for earlier in upstream(manifest):
            if earlier not in found:
                visit(read_manifest(root, earlier))
        found[manifest.step] = manifest

    visit(last)
    return list(found.values())


def is_current(manifest: Manifest, root: Path, outputs_under: Path | None = None) -> bool:
    """Whether the step was run on today's recipe and inputs, and its outputs are intact."""
    inputs = {root / path: recorded for path, recorded in manifest.inputs.items()}
    return (
        manifest.recipe == read_json(root / manifest.step.recipe, Recipe)
        and all(file.is_file() and hash_file(file) == found for file, found in inputs.items())
        and not manifest.altered(outputs_under or root)
    )


def is_done(root: Path, step: Step) -> bool:
    """Whether the step has a readable manifest that is current."""
    try:
        manifest = stored_manifest(step, root)
    except MedswayError:
        return False
    return manifest is not None and is_current(manifest, root)


def unfinished_rollouts(root: Path) -> list[Step]:
    """The rollouts that have a recipe and are not done. It needs no reading of params.yaml."""
    recipes = root.glob("data/prepare/rollout/*/*.json")
    prepared = (Step.of("rollout", recipe.parent.name, recipe.stem) for recipe in recipes)
    return [step for step in prepared if not is_done(root, step)]


def discard(root: Path, step: Step) -> None:
    """Deletes the step's outputs, as DVC does before it runs a stage."""
    # The manifest goes first, so that none is left to describe outputs that are half deleted.
    (root / step.manifest).unlink(missing_ok=True)
    shutil.rmtree(root / step.folder, ignore_errors=True)
