"""The calls of steps that are up to date, read from their outputs instead of made again."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from pathlib import Path

import msgspec
import pyarrow.parquet as pq

from medsway.core.records import Identity
from medsway.pipeline.journal.restore import REPLIES
from medsway.pipeline.steps.manifest import Step, lineage, read_manifest


class _Try(msgspec.Struct):
    key: str


def of_unchanged_models(
    root: Path, steps: Iterable[Step], identities: Mapping[str, Identity]
) -> set[Step]:
    """The steps that rest only on models that are still what they were."""
    return {
        step
        for step in steps
        if all(
            identities.get(role.model) == role.identity
            for manifest in lineage(root, step)
            for role in manifest.recipe.roles.values()
        )
    }


def stored_keys(root: Path, step: Step) -> dict[str, set[str]] | None:
    """By model, the journal keys of a finished step's calls.

    None if some are not to be had, as the earlier tries of hidden text are not.
    """
    manifest = read_manifest(root, step)
    found: dict[str, set[str]] = defaultdict(set)
    if step.file(REPLIES) in manifest.outputs:
        table = pq.read_table(root / step.file(REPLIES), columns=["role", "key", "earlier"])
        decode = msgspec.json.Decoder(list[_Try]).decode
        for role, key, earlier in zip(*table.to_pydict().values(), strict=True):
            keys = found[manifest.recipe.roles[role].model]
            keys.add(key)
            if earlier and earlier != "[]":
                keys.update(one.key for one in decode(earlier))
    is_whole = len(set().union(*found.values())) == manifest.metrics.get("calls", 0)
    return found if is_whole else None
