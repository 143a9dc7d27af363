"""The advice for an optional part that is not installed."""

import shlex

from medsway.core.errors import MedswayError

EXTRAS = {
    "anthropic": ["anthropic[bedrock,vertex]>=2.25"],
    "azure": ["azure-identity>=1.19"],
    "embedded": ["psutil>=6", "torch>=2.13", "transformers>=5.27"],
    "vllm": ["vllm>=0.34,<0.35"],
}
"""The engines' extras, as pyproject.toml lists them."""


def missing_extra(extra: str, needed_by: str) -> MedswayError:
    """The command names the extra's own packages, because this project is not on PyPI."""
    command = f"pip install {shlex.join(EXTRAS[extra])}"
    return MedswayError(f"{needed_by} needs the `{extra}` extra: {command}")
