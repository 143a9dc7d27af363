"""Writes the files that are made from the code. Run it as `make generated`."""

import argparse
import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from medsway.analysis.outline import COMMON_TABLES
from medsway.cli import parser
from medsway.config.loading import load_params
from medsway.config.presets import PRESETS
from medsway.config.schema import SCHEMA_FILE, schema, schema_text
from medsway.pipeline.dvc.stage_file import generated
from medsway.studies.registry import BUILT_IN, built_in

Node = dict[str, Any]
REPOSITORY = Path(__file__).resolve().parents[1]
OPENING = f"""# Settings

Every key of `params.yaml`. `KEY` stands for a name of your choice: lower-case letters, digits, `_`
and `-`. A file is named by its path from the project's folder. An editor that reads JSON Schema
completes and checks these keys from `{SCHEMA_FILE}`, which `medsway init` and `medsway upgrade`
write. `make generated` writes this page from the same schema.

The file may have up to 1 MB and 50 levels. With its aliases written out, it may have 500,000 values
and 10 million characters.
"""
TYPES = {
    "string": "text",
    "integer": "whole number",
    "number": "number",
    "boolean": "true or false",
    "object": "mapping",
    "null": "null",
}
BOUNDS = {"minimum": "from", "exclusiveMinimum": "above", "maximum": "to"}


def _value(value: object) -> str:
    is_word = isinstance(value, str) and value.isidentifier()
    return f"`{value if is_word else json.dumps(value, ensure_ascii=False)}`"


def _shared(sections: list[Node]) -> dict[str, Node]:
    """The keys that are the same in all of these sections."""
    return {
        name: key
        for name, key in sections[0]["properties"].items()
        if all(section["properties"].get(name) == key for section in sections)
    }


class Reference:
    def __init__(self) -> None:
        self._schema = schema()

    def _resolved(self, node: Node) -> Node:
        return self._schema["$defs"][node["$ref"].split("/")[-1]] if "$ref" in node else node

    def _takes(self, node: Node) -> str:
        node = self._resolved(node)
        if "anyOf" in node:
            return " or ".join(dict.fromkeys(map(self._takes, node["anyOf"])))
        if "enum" in node or "const" in node:
            return ", ".join(map(_value, node.get("enum", [node.get("const")])))
        if node.get("title") == "file":
            return "file"
        if node.get("type") == "array":
            return f"list of {self._takes(node.get('items', {}))}"
        bounds = [f"{word} {node[key]:,}" for key, word in BOUNDS.items() if key in node]
        return " ".join([TYPES.get(node.get("type"), "anything"), *bounds])

    def _table(self, heading: str, keys: dict[str, Node], required: list[str]) -> Iterator[str]:
        yield from (
            "",
            f"## {heading}",
            "",
            "| Key | Takes | Default | Meaning |",
            "|---" * 4 + "|",
        )
        for name, node in keys.items():
            default = "" if node.get("default") in (None, {}, [], "") else _value(node["default"])
            cells = [f"`{name}`", self._takes(node), "required" if name in required else default]
            cells.append(node.get("description", ""))
            yield f"| {' | '.join(cell.replace('|', chr(92) + '|') for cell in cells)} |"

    def _section(self, path: str, label: str, node: Node, keys: dict[str, Node]) -> Iterator[str]:
        heading = f"`{path}`{label}" if path else "The top level"
        yield from self._table(heading, keys, node.get("required", []))
        for name, child in keys.items():
            yield from self._within(f"{path}.{name}".lstrip("."), child)

    def _within(self, path: str, node: Node) -> Iterator[str]:
        """The sections at or below a key."""
        node = self._resolved(node)
        if path == "studies":
            # The first alternative is the study's own section. The others are the same for all.
            entries = node["properties"] | {"KEY": node["additionalProperties"]}
            studies = {name: self._resolved(entry["anyOf"][0]) for name, entry in entries.items()}
            shared = _shared([studies["KEY"], studies["recorded"]])
            yield from self._section("studies.KEY", ", of every study", studies["KEY"], shared)
            for name, study in studies.items():
                label = ", for a study of your own" if name == "KEY" else ""
                own = {k: key for k, key in study["properties"].items() if key != shared.get(k)}
                yield from self._section(f"studies.{name}", label, study, own)
        elif "properties" in node:
            yield from self._section(path, "", node, node["properties"])
        elif "anyOf" in node:
            yield from self._alternatives(path, [self._resolved(one) for one in node["anyOf"]])
        elif isinstance(node.get("additionalProperties"), dict):
            yield from self._within(f"{path}.KEY", node["additionalProperties"])
        elif "items" in node:
            yield from self._within(f"{path}[]", node["items"])

    def _alternatives(self, path: str, nodes: list[Node]) -> Iterator[str]:
        """Where an entry may be of several kinds, the keys that all of them share come first."""
        kinds = [node for node in nodes if "properties" in node]
        if len(kinds) < 2:
            yield from (line for node in nodes for line in self._within(path, node))
            return
        shared = _shared(kinds)
        yield from self._section(path, ", of every kind", kinds[0], shared)
        for kind in kinds:
            own = {name: key for name, key in kind["properties"].items() if name not in shared}
            name, key = next(iter(own.items()))
            yield from self._section(path, f", where `{name}` is {self._takes(key)}", kind, own)

    def page(self) -> str:
        lines = self._section("", "", self._schema, self._schema["properties"])
        return OPENING + "\n".join([*lines, *_presets()]) + "\n"


def _presets() -> Iterator[str]:
    yield from ("", "## Presets", "", "| Preset | For | Fills in |", "|---" * 3 + "|")
    for name, preset in PRESETS.items():
        for part, label in (("cue_sets", "a cue set of `{}`"), ("studies", "`studies.{}`")):
            for study, values in preset[part].items():
                keys = ", ".join(f"`{key}: {json.dumps(value)}`" for key, value in values.items())
                yield f"| `{name}` | {label.format(study)} | {keys} |"


def _commands() -> Iterator[str]:
    yield "# Commands\n\n`medsway COMMAND --help` prints the same. An error exits with 2."
    (commands,) = (a for a in parser()._actions if isinstance(a, argparse._SubParsersAction))
    for name, command in commands.choices.items():
        yield f"\n## `medsway {name}`\n\n{command.description.strip()}"
        if arguments := [action for action in command._actions if action.dest != "help"]:
            yield "\n| Argument | Meaning |\n|---|---|"
        for action in arguments:
            value = "" if action.nargs == 0 else action.metavar or action.dest.upper()
            value = value if isinstance(value, str) else " ".join(value)
            choices = f"one of {', '.join(map(str, action.choices))}" if action.choices else ""
            meaning = "; ".join(filter(None, [action.help, choices])).replace("|", "\\|")
            usage = f"{', '.join(action.option_strings)} {value}".strip()
            yield f"| `{usage}` | {meaning} |"


def _tables() -> Iterator[str]:
    yield "# Tables\n\nA study writes those that it has data for to `reports/tables/STUDY/`."
    sections = {"Of every study": COMMON_TABLES} | {f"`{n}`": built_in(n).tables for n in BUILT_IN}
    for heading, tables in sections.items():
        yield f"\n## {heading}\n\n| Table | Title | What it shows |\n|---|---|---|"
        yield from (f"| `{key}` | {one.title} | {one.caption} |" for key, one in tables.items())


def generated_files() -> dict[str, str]:
    return {
        "dvc.yaml": generated(load_params(REPOSITORY / "params.yaml")),
        SCHEMA_FILE: schema_text(),
        "docs/settings.md": Reference().page(),
        "docs/commands.md": "\n".join(_commands()) + "\n",
        "docs/tables.md": "\n".join(_tables()) + "\n",
    }


if __name__ == "__main__":
    for name, text in generated_files().items():
        (REPOSITORY / name).write_text(text, encoding="utf-8")
