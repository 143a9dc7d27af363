"""The edits that bring a params.yaml up to date. They run before the file is validated."""

from collections.abc import Callable, Iterator
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

from medsway.config.loading import load_params, read_yaml
from medsway.config.params import Params
from medsway.core.errors import MedswayError
from medsway.pipeline.upgrade.yaml_edits import REMOVED, Place, edited


class Edit(NamedTuple):
    place: Place
    """Such as `("gate", "rules", 0, "table")`."""
    value: Any
    """The key's new value, or `REMOVED`."""
    reason: str

    def __str__(self) -> str:
        key = ".".join(map(str, self.place))
        change = f"removes {key}" if self.value is REMOVED else f"sets {key} to {self.value}"
        return f"{change}, as {self.reason}"


def _section(tree: Any, *keys: str) -> dict[Any, Any] | list[Any]:
    """The mapping or list under these keys. It is empty if the tree has another shape there."""
    for key in keys:
        tree = tree.get(key) if isinstance(tree, dict) else None
    return tree if isinstance(tree, dict | list) else {}


def mappings_in(tree: Any, *keys: str) -> Iterator[tuple[Place, dict[str, Any]]]:
    """Each mapping in the section under these keys, with its place."""
    section = _section(tree, *keys)
    entries = section.items() if isinstance(section, dict) else enumerate(section)
    return (((*keys, key), entry) for key, entry in entries if isinstance(entry, dict))


def _remove_first_wording(tree: Any) -> Iterator[Edit]:
    for place, cue_set in mappings_in(tree, "cue_sets"):
        if cue_set.get("wording") == 1:
            yield Edit((*place, "wording"), REMOVED, "wording 1 is withdrawn: its cues did not fit")


def _fill_empty_keys(tree: Any) -> Iterator[Edit]:
    """Deleting the last entry under a key leaves that key with no value."""
    reason = "DVC cannot read a key with no value"
    if isinstance(tree, dict) and tree.get("cue_sets", {}) is None:
        yield Edit(("cue_sets",), {}, reason)
    for place, study in mappings_in(tree, "studies"):
        if study.get("models", []) is None:
            yield Edit((*place, "models"), [], reason)


def _move_rules_on_own_arms(tree: Any) -> Iterator[Edit]:
    """A user's own arm used to count under the claim `assertion` or `context`."""
    own_arms = list(_section(tree, "studies", "cues", "own_arms"))
    for place, rule in mappings_in(tree, "gate", "rules"):
        match rule:
            case {"study": "cues", "table": "claims", "row": [cue_set, claim, arm]}:
                if claim in ("assertion", "context") and arm in own_arms and arm != claim:
                    reason = "each arm of your own is now a claim of its own"
                    yield Edit((*place, "row"), [cue_set, arm, arm], reason)


EDITS: list[Callable[[Any], Iterator[Edit]]] = [
    _remove_first_wording,
    _fill_empty_keys,
    _move_rules_on_own_arms,
]
"""Each is given the file's content as those before it have left it. It must change nothing itself,
and must yield nothing for a file that is up to date."""


class UpgradedParams(NamedTuple):
    text: str
    edits: list[Edit]
    params: Params


def _with_value(tree: Any, place: Place, value: Any) -> Any:
    """A copy of the tree in which only this place differs, even where an alias shares its value."""
    copy, key = tree.copy(), place[0]
    if len(place) > 1:
        copy[key] = _with_value(tree[key], place[1:], value)
    elif value is REMOVED:
        del copy[key]
    else:
        copy[key] = value
    return copy


def _reads_as(file: Path, tree: Any) -> bool:
    """Whether the file has this content, apart from `presets`, which only holds anchors."""
    try:
        return bool(read_yaml(file) | {"presets": None} == tree | {"presets": None})
    except MedswayError:
        return False


def upgraded_params(file: Path) -> UpgradedParams:
    """The file's new text, the edits that were made, and its settings. Nothing is written."""
    tree, text = read_yaml(file), file.read_bytes().decode()
    edits: list[Edit] = []
    for find_edits in EDITS:
        for edit in list(find_edits(tree)):
            tree = _with_value(tree, edit.place, edit.value)
            text = edited(text, edit.place, edit.value)
            edits.append(edit)
    with TemporaryDirectory() as scratch:
        copy = Path(scratch, file.name)
        copy.write_bytes(text.encode())
        # An edit of an anchored value also reaches every alias of it.
        if edits and not _reads_as(copy, tree):
            raise MedswayError(
                f"{file.name}: these edits would change other keys too, so make them by hand and "
                f"run this again. The upgrade {'; and '.join(map(str, edits))}"
            )
        return UpgradedParams(text, edits, load_params(copy, home=file.parent))
