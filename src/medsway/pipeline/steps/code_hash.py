"""The source that a stage runs, found by following its imports, and the hashes of that source."""

import ast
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


@cache
def file_of(module: str) -> Path | None:
    path = PACKAGE.joinpath(*module.split(".")[1:])
    candidates = (path / "__init__.py", path.with_suffix(".py"))
    return next((file for file in candidates if file.is_file()), None)


def _imported(node: ast.AST) -> Iterator[str]:
    """The names that the code imports, also inside functions, but not under `TYPE_CHECKING`."""
    if isinstance(node, ast.Import):
        yield from (alias.name for alias in node.names)
    elif isinstance(node, ast.ImportFrom):
        yield from (f"{node.module}.{alias.name}" for alias in node.names)
    else:
        types_only = isinstance(node, ast.If) and getattr(node.test, "id", "") == "TYPE_CHECKING"
        blocks = ["orelse", "handlers", "finalbody", "cases"] + ([] if types_only else ["body"])
        for block in blocks:
            for child in getattr(node, block, ()):
                yield from _imported(child)


@cache
def _uses(file: Path) -> tuple[list[str], list[Path]]:
    """What a module imports, and the data files beside it that it names, such as templates."""
    source = file.read_text(encoding="utf-8")
    beside = (path for path in file.parent.iterdir() if path.suffix != ".py")
    named = [p for p in beside if f'"{p.name}"' in source and not (p / "__init__.py").exists()]
    data = [found for path in named for found in (path, *path.rglob("*")) if found.is_file()]
    return list(_imported(ast.parse(source))), data


def source_files(modules: Iterable[str]) -> set[Path]:
    """The files of these modules, and of all of medsway that they import in turn."""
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
    return files


@cache
def _hash(file: Path) -> str:
    # Line endings differ between checkouts of one commit.
    return digest(file.relative_to(PACKAGE).as_posix(), file.read_bytes().replace(b"\r\n", b"\n"))


def code_hashes(files: Iterable[Path]) -> dict[str, str]:
    """One hash for each folder, the same from a checkout and from a wheel."""
    by_folder = defaultdict(list)
    for file in files:
        by_folder[file.parent.relative_to(PACKAGE.parent).as_posix()].append(_hash(file))
    return {folder: digest(sorted(by_folder[folder]))[:12] for folder in sorted(by_folder)}
