"""How `engine: anthropic` is identified and opened. Its engine is imported only on `open`."""

import re
from pathlib import Path

from medsway.core.records import Ability, Identity
from medsway.models.base import Engine, missing_extra
from medsway.models.engines.claude.settings import ClaudeSettings

_DATED_ID = re.compile(r"claude-[\w.-]+[-@]20\d{6}(?!\d)")
_UNDATED_ID = re.compile(r"claude-[a-z]+-(\d+)(?:-(\d))?(?:-v1)?$")
_FIRST_UNDATED = (4, 6)
"""From this generation on, an id without a date names a fixed snapshot too."""


class ClaudeEntry(ClaudeSettings):
    def describe(self, root: Path) -> Identity:
        """Made from the model's id and the settings, without any call."""
        undated = _UNDATED_ID.search(self.name)
        generation = (int(undated[1]), int(undated[2] or 0)) if undated else (0, 0)
        fixed = _DATED_ID.search(self.name) or generation >= _FIRST_UNDATED
        # The clouds offer schemas for some models only, and Vertex only once they are allowed.
        usual: list[Ability] = ["schema", "tools"] if self.platform == "anthropic" else ["tools"]
        return Identity(
            "anthropic",
            self.destination,
            self.name,
            # A gateway can put any model behind the name.
            "dated" if fixed and not self.base_url else "alias",
            self.facts(platform=self.platform, region=self.region, extra_body=self.extra_body),
            tuple(sorted(set(usual if self.abilities is None else self.abilities))),
        )

    def open(self, root: Path, identity: Identity) -> Engine:
        try:
            from medsway.models.engines.claude.engine import ClaudeEngine
        except ImportError:
            raise missing_extra("anthropic", "`engine: anthropic`") from None
        return ClaudeEngine(self, root)
