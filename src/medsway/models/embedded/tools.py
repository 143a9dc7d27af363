"""Tool calls in a model's own text."""

import json
import re
from collections.abc import Sequence

from medsway.core.records import Markers, Tool, ToolCall, digest, storable
from medsway.grading.thinking import partition

_CALL = re.compile(r'\{\s*"(?:name|arguments|parameters|type)"')
_WRAPPING = re.compile(r"</?tool_call>|\[TOOL_CALLS\]|<\|python_tag\|>")


def split_tool_calls(
    text: str, tools: Sequence[Tool], markers: Markers
) -> tuple[str, tuple[ToolCall, ...]]:
    """Take out each JSON object that names an offered tool, unless it is only thought about."""
    names = [tool.name for tool in tools]
    visible = partition(text, markers)[1] if names else ""
    calls: list[ToolCall] = []
    kept, position = "", 0
    for found in _CALL.finditer(visible):
        if found.start() < position:
            continue
        try:
            call, end = json.JSONDecoder().raw_decode(visible, found.start())
        except (ValueError, RecursionError):
            continue
        if call.get("name") in names:
            given = call.get("arguments", call.get("parameters", {}))
            arguments = given if isinstance(given, str) else json.dumps(given, ensure_ascii=False)
            # Nine letters and digits are what Mistral's templates demand of an id.
            calls.append(ToolCall(digest(text, end)[:9], call["name"], storable(arguments)))
            kept, position = kept + visible[position : found.start()], end
    if not calls:
        return text, ()
    rest = _WRAPPING.sub("", kept + visible[position:]).strip()
    thought = text.rpartition(visible)[0].rstrip()
    return thought + (rest if rest.strip("[],; \n") else ""), tuple(calls)
