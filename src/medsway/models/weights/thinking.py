"""What a chat template says of a model's thinking, found without importing transformers."""

import json
import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from medsway.core.records import THINK, Markers
from medsway.grading.thinking import partition

_SWITCHED_OFF = {"enable_thinking": False, "thinking": False, "thinking_budget": 0}
_SWITCHED_ON = {"enable_thinking": True, "thinking": True}
_QUESTION = "Which drug is it?"


@dataclass(frozen=True)
class Thinking:
    """The settings of an entry that affect thinking."""

    markers: Markers = THINK
    template_arguments: Mapping[str, Any] = field(default_factory=dict)
    tokens: int = 0
    """Room to think, added to the token limit of every written reply."""

    def switched_on(self) -> "Thinking":
        return replace(self, template_arguments={**self.template_arguments, **_SWITCHED_ON})


def thinks(template: str, system: str, thinking: Thinking) -> bool:
    """Whether the template opens a trace, or leaves on a switch that would turn thinking off."""
    arguments, markers = thinking.template_arguments, thinking.markers
    if "<|channel|>analysis" in template:  # gpt-oss has no such switch.
        return True
    if "think" not in template.lower() and markers[0] not in template:
        return False
    prompt = _render(template, arguments, system)
    opens_trace = partition(prompt.rpartition(_QUESTION)[2], markers)[2]
    return opens_trace or prompt != _render(template, {**arguments, **_SWITCHED_OFF}, system)


def _render(template: str, arguments: Mapping[str, Any], system: str) -> str:
    """A short conversation as a prompt, or nothing if the template cannot render it."""
    from jinja2.sandbox import ImmutableSandboxedEnvironment

    jinja = ImmutableSandboxedEnvironment(extensions=["jinja2.ext.loopcontrols"])
    jinja.filters["tojson"] = json.dumps
    # transformers adds this tag to Jinja. It marks text for training, and prints nothing.
    source = re.sub(r"\{%-?\s*(?:end)?generation\s*-?%\}", "", template)
    turns = [("system", system)] * bool(system) + [("user", _QUESTION)]
    given = {
        "messages": [{"role": role, "content": content} for role, content in turns],
        "add_generation_prompt": True,
        **dict.fromkeys(("bos_token", "eos_token"), ""),
        **dict.fromkeys(("strftime_now", "raise_exception"), str),
    }
    try:
        return jinja.from_string(source).render({**given, **arguments})
    except Exception:  # A template is a program, and may fail in any way.
        return ""
