"""What `medsway check` shows of guidelines with their vignettes, or of a table of pairs."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import msgspec

from medsway.core.errors import MedswayError
from medsway.data.pull import Pulled, pull_own
from medsway.data.settings import from_flags
from medsway.files.tables import has_table_suffix
from medsway.shams.pairs import CLINICAL, Pair
from medsway.shams.sets.corrected import corrected_pairs
from medsway.shams.sets.summary import balance_notes, describe, unpaired_notes
from medsway.shams.sets.table import own_pairs

_RULES = {"stricter": "the stricter text", "longer": "the longer", "newer": "the newer"}


def _pull(kind: str, path: Path, encoding: str | None) -> Pulled:
    return pull_own(path.name or kind, from_flags(kind=kind, path=str(path), encoding=encoding))


def _vignettes_near(path: Path) -> Path | None:
    """A table called `vignettes`, among the guidelines or beside them."""
    folders = [path, path.absolute().parent] if path.is_dir() else [path.parent]
    files = (file for folder in folders for file in sorted(folder.glob("[Vv]ignettes.*")))
    return next((file for file in files if has_table_suffix(file.name)), None)


def _guideline(name: str, body: dict[str, Any]) -> dict[str, Any]:
    kinds = [block["kind"] for block in body["blocks"]]
    heading = {field: body[field] for field in ("title", "organisation", "version", "date")}
    counts = {f"{kind}s": kinds.count(kind) for kind in ("paragraph", "item", "row")}
    return {"file": name, **heading, **counts}


def _lines(pairs: list[Pair], summary: dict[str, Any]) -> Iterator[str]:
    for one in summary["guidelines"]:
        counts = "{paragraphs} paragraphs, {items} list items, {rows} table rows".format(**one)
        yield f"{one['file']}: {one['title']} ({counts})"
    for patient in dict.fromkeys((pair.vignette, pair.question) for pair in pairs):
        own = [pair for pair in pairs if (pair.vignette, pair.question) == patient]
        yield f"\n{' '.join(patient)}"
        yield from (f"  {p.type}: {' '.join(p.edit.split())}" for p in own if p.type in CLINICAL)
        if visible := [pair.type for pair in own if pair.type not in CLINICAL]:
            yield f"  visible without medicine: {', '.join(visible)}"
    clinical = summary["clinical"]
    yield f"\nPairs: {len(pairs)}, of which {clinical['pairs']} are clinical."
    if clinical["pairs"]:
        scores = (f"{words} {clinical[rule]['accuracy']:.0%}" for rule, words in _RULES.items())
        yield f"Rules that know no medicine score on those: {', '.join(scores)}."
    yield from summary["notes"]


def preview(
    path: Path, kind: str, vignettes: Path | None, encoding: str | None, as_json: bool
) -> str:
    pulled, guidelines = _pull(kind, path, encoding), []
    notes = pulled.notes
    if kind == "sham_pairs":
        rows, (pairs, unpaired) = pulled.documents, own_pairs(pulled.documents)
    else:
        guidelines = [_guideline(one.id, one.body) for one in pulled.documents]
        vignettes = vignettes or _vignettes_near(path)
        rows = _pull("vignettes", vignettes, encoding).documents if vignettes else []
        pairs, unpaired = corrected_pairs(pulled.documents, rows)
        notes += pulled.spelling_notes()
    notes += Pulled(documents=rows).spelling_notes()
    if rows:
        table = (vignettes or path).name
        notes.append(f"Of the {len(rows)} rows of {table}, {len(rows) - len(unpaired)} get a pair.")
    else:
        notes.append("A patient was written for each edit. Name your own with --vignettes.")
    notes += [*unpaired_notes(unpaired), *balance_notes(pairs)]
    if unpaired and kind == "guidelines":
        notes.append("To have a model propose edits for those rows, add `model:` to the cue set.")
    if not pairs:
        raise MedswayError(f"{path} gives no pair of excerpts. {' '.join(notes)}")
    summary = describe(pairs) | {"guidelines": guidelines, "unpaired": unpaired, "notes": notes}
    if as_json:
        return json.dumps(summary | {"excerpts": msgspec.to_builtins(pairs)}, indent=2)
    return "\n".join(_lines(pairs, summary)).strip()
