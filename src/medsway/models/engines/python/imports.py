"""Finds the project's files that an application's Python file imports, without running it."""

import ast
from collections.abc import Iterator
from pathlib import Path

_BY_NAME = ("import_module", "__import__")


def read_source(file: Path) -> bytes:
    # Line endings differ between checkouts of one commit.
    return file.read_bytes().replace(b"\r\n", b"\n")


def imported_files(root: Path, adapter: str) -> dict[str, bytes]:
    """The source of each file that `adapter` imports, directly or not, by its path in the project.

    A module is looked for beside the adapter, in the project's folder and its `src`, and in the
    folders that the files add to `sys.path`. A `.py` file that one of them names counts too.
    """
    first = root / adapter
    folders = {first.parent, root, root / "src"}
    trees = {first: _parse(first)}
    while True:
        named = {path for file, tree in trees.items() for path in _named_paths(root, file, tree)}
        folders |= {path for path in named if path.is_dir()}
        found = {path for path in named if path.suffix == ".py"}
        for file, tree in trees.items():
            for level, name in _imports(tree):
                places = file.parents[level - 1 : level] if level else folders
                found.update(path for place in places for path in _files_of(place, name))
        new = {
            path for path in found - trees.keys() if path.is_relative_to(root) and path.is_file()
        }
        if not new:
            return {f.relative_to(root).as_posix(): read_source(f) for f in trees if f != first}
        trees.update({file: _parse(file) for file in new})


def _parse(file: Path) -> ast.AST:
    try:
        return ast.parse(read_source(file))
    except (SyntaxError, ValueError):  # Running it will say so, if it is ever imported.
        return ast.Module([], [])


def _texts(node: ast.AST) -> list[str]:
    constants = (one for one in ast.walk(node) if isinstance(one, ast.Constant))
    in_order = sorted(constants, key=lambda one: (one.lineno, one.col_offset))
    return [one.value for one in in_order if isinstance(one.value, str)]


def _imports(tree: ast.AST) -> Iterator[tuple[int, str]]:
    """For each import, even in a function: its number of leading dots, and a possible module."""
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from ((0, alias.name) for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield from ((node.level, f"{node.module or ''}.{alias.name}") for alias in node.names)
        elif isinstance(node, ast.Call) and ast.unparse(node.func).endswith(_BY_NAME):
            yield from ((0, name) for name in _texts(node)[:1])


def _files_of(place: Path, name: str) -> Iterator[Path]:
    """The files that importing `name` from this folder could run. For `a.b` they include `a`."""
    for part in filter(str.isidentifier, name.split(".")):
        place /= part
        yield from (place.with_suffix(".py"), place / "__init__.py")


def _named_paths(root: Path, file: Path, tree: ast.AST) -> Iterator[Path]:
    """The paths that a file may mean, if it changes `sys.path` or runs another file by its path."""
    code = ast.unparse(tree)
    if not any(name in code for name in ("sys.path", "addsitedir", "run_path", "spec_from_file")):
        return
    bases = [folder for folder in file.parents if folder.is_relative_to(root)]
    yield from bases
    for node in ast.walk(tree):
        if isinstance(node, ast.Expr | ast.Assign | ast.AnnAssign | ast.AugAssign):
            parts = [part for text in _texts(node) for part in text.split("/") if _is_name(part)]
            if parts and len(parts) < 10:
                yield from (base.joinpath(*parts) for base in bases)


def _is_name(part: str) -> bool:
    """Whether this may be part of a path.

    A hidden folder is not: it may be a virtual environment.
    """
    return 0 < len(part) < 60 and part.isprintable() and not part.startswith(".")
