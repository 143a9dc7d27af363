"""params.yaml as a JSON Schema, with which an editor completes and checks each key."""

import json
from typing import Any

from pydantic.json_schema import GenerateJsonSchema, JsonSchemaValue
from pydantic_core import core_schema

from medsway.config.params import Params
from medsway.core.settings import FileSection

SCHEMA_FILE = "params.schema.json"
FOR_EDITORS = f"# yaml-language-server: $schema={SCHEMA_FILE}"
_OFF = {
    "type": "object",
    "properties": {"models": {"const": [], "description": "With no models, the study is off."}},
    "required": ["models"],
    "additionalProperties": False,
}


class _AsWritten(GenerateJsonSchema):
    """Describes what a user writes, where that differs from what it is read into."""

    def model_schema(self, schema: core_schema.ModelSchema) -> JsonSchemaValue:
        if issubclass(schema["cls"], FileSection):
            return {"type": "string", "title": "file"}
        made = super().model_schema(schema)
        # A class's docstring is for those who read the code.
        made.pop("description", None)
        return made

    def field_title_should_be_set(self, schema: object) -> bool:
        return False

    def tagged_union_schema(self, schema: core_schema.TaggedUnionSchema) -> JsonSchemaValue:
        return {"anyOf": super().tagged_union_schema(schema)["oneOf"]}

    def default_schema(self, schema: core_schema.WithDefaultSchema) -> JsonSchemaValue:
        made = super().default_schema(schema)
        # A section's keys state their own defaults.
        is_section = "$ref" in made and not isinstance(made.get("default"), str)
        return {key: value for key, value in made.items() if key != "default" or not is_section}


def schema() -> dict[str, Any]:
    made = Params.model_json_schema(schema_generator=_AsWritten)
    studies = made["$defs"]["Studies"]
    own = studies["additionalProperties"]
    for entry in studies["properties"].values():
        entry["anyOf"] = [{"$ref": entry.pop("$ref")}, own, _OFF]
    studies["additionalProperties"] = {"anyOf": [own, _OFF]}
    return {"$schema": _AsWritten.schema_dialect, **made, "title": "medsway's params.yaml"}


def schema_text() -> str:
    return json.dumps(schema(), indent=1, ensure_ascii=False) + "\n"
