"""The source that a stage runs, found by following its imports, and the hashes of that source."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cache
from pathlib import Path

import medsway
from medsway.core.records import digest

PACKAGE = Path(medsway.__file__).parent
NOT_FOLLOWED = (
    "medsway.config",
    "medsway.core.settings",
    "medsway.models",
    "medsway.pipeline.tracking",
)
"""These are in no code hash. A recipe holds their results instead: the settings, and each model's
identity. MLflow changes no output."""
_DRIVER = "medsway.models.rollout"
"""This part of `medsway.models` is followed all the same, since it decides what is asked."""
# Parsing every file would take ten times as long. A test holds these patterns to Python's parser.
_TYPES_ONLY = re.compile(r"\nif TYPE_CHECKING:(\n .*|\n(?=\n))*")
_IMPORT = re.compile(
    r"\n *(?:import (?P<whole>medsway[\w.]*)"
    r"|from (?P<module>medsway[\w.]*) import (?P<names>\([^)]*\)|[^#\n]*))"
)


@cache
def file_of(module: str) -> Path | None:
    path = PACKAGE.joinpath(*module.split(".")[1:])
    candidates = (path / "__init__.py", path.with_suffix(".py"))
    return next((file for file in candidates if file.is_file()), None)


def imports_in(source: str) -> Iterator[str]:
    """What the code imports of medsway, also inside functions, but not under `TYPE_CHECKING`."""
    for found in _IMPORT.finditer(_TYPES_ONLY.sub("", f"\n{source}")):
        if found["whole"]:
            yield found["whole"]
        else:
            names = (part.split()[0] for part in found["names"].strip("(), \n").split(","))
            yield from (f"{found['module']}.{name}" for name in names)


@cache
def _data_in(folder: Path) -> list[Path]:
    others = (path for path in folder.iterdir() if path.suffix != ".py")
    return [path for path in others if not (path / "__init__.py").exists()]


@cache
def _uses(file: Path) -> tuple[list[str], list[Path]]:
    """What a module imports, and the data files beside it that it names, such as templates."""
    source = file.read_text(encoding="utf-8")
    named = [path for path in _data_in(file.parent) if f'"{path.name}"' in source]
    data = [found for path in named for found in (path, *path.rglob("*")) if found.is_file()]
    return list(imports_in(source)), data


def source_files(modules: Iterable[str]) -> frozenset[Path]:
    """The files of these modules, and of all of medsway that they import in turn."""
    return _followed(frozenset(modules))


@cache
def _followed(modules: frozenset[str]) -> frozenset[Path]:
    files: set[Path] = set()
    waiting = list(modules)
    while waiting:
        module = waiting.pop()
        left_out = module.startswith(NOT_FOLLOWED) and not module.startswith(_DRIVER)
        if not module.startswith("medsway.") or left_out:
            continue
        file = file_of(module)
        if file in files:
            continue
        # Importing a module or a function also runs the package or module that holds it.
        waiting.append(module.rpartition(".")[0])
        if file:
            imports, data = _uses(file)
            files.update([file, *data])
            waiting += imports
    return frozenset(files)


@cache
def _hash(file: Path) -> str:
    # Line endings differ between checkouts of one commit.
    return digest(file.relative_to(PACKAGE).as_posix(), file.read_bytes().replace(b"\r\n", b"\n"))


@cache
def code_hashes(files: frozenset[Path]) -> dict[str, str]:
    """One hash for each folder, the same from a checkout and from a wheel."""
    by_folder = defaultdict(list)
    for file in files:
        by_folder[file.parent.relative_to(PACKAGE.parent).as_posix()].append(_hash(file))
    return {folder: digest(sorted(by_folder[folder]))[:12] for folder in sorted(by_folder)}
