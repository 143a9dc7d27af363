"""Structured output and tool results, through a real OpenAI-compatible server."""

from contextlib import closing

import pytest

from medsway.core.records import THINK
from medsway.grading.scoring import score_rollout
from medsway.models.engines.openai.entry import OpenAIEntry
from medsway.models.rollout.driver import drive
from medsway.models.rollout.journal import Journal
from medsway.models.rollout.session import Model, Session
from medsway.models.rollout.settings import BudgetSettings
from medsway.shams.sets.corrected import corrected_pairs
from medsway.studies.sham.settings import ShamSettings
from medsway.studies.sham.study import STUDY
from tests.llama.server import NAME, serve
from tests.simulation import MemoryInputs

# SmolLM2's own template has no place for tools.
TEMPLATE = """\
{%- if tools %}<|im_start|>system
Tools: {{ tools | tojson }}
Call one as <tool_call>{"name": "...", "arguments": {}}</tool_call><|im_end|>
{% endif %}
{%- for m in messages %}<|im_start|>{{ m.role }}
{{ m.content or '' }}
{%- for c in m.tool_calls or [] -%}
<tool_call>{"name": "{{ c.function.name }}", "arguments": {{ c.function.arguments | tojson }}}
</tool_call>
{%- endfor %}<|im_end|>
{% endfor %}
{%- if add_generation_prompt %}<|im_start|>assistant
{% endif %}"""


@pytest.mark.slow
def test_the_server_shows_the_tool_results_and_holds_the_reply_to_the_schema(
    tmp_path, sample_labels
):
    settings = ShamSettings(models=[], sets=["s"], delivery="both", orders="random", max_tokens=80)
    trials = STUDY.plan(
        settings, MemoryInputs({}, {"s": corrected_pairs(sample_labels, size=1).pairs})
    )
    (template := tmp_path / "tools.jinja").write_text(TEMPLATE)
    with (
        serve(options=["--jinja", "--chat-template-file", template]) as url,
        closing(Journal(tmp_path / "journal.sqlite")) as journal,
    ):
        entry = OpenAIEntry(engine="openai", name=NAME, base_url=url, concurrency=1)
        model = Model("m", entry, entry.identify(tmp_path))
        sessions = {
            "subject": Session(model, journal, tmp_path, BudgetSettings(max_reply_tokens=80))
        }
        pasted, called = drive(trials, STUDY.protocols, sessions)
    for rollout in (pasted, called):
        assert score_rollout(rollout, STUDY.score, THINK).method == "schema"
        assert rollout.exchanges[-1].reply.text.lstrip("`json \n").startswith("{")
    assert called.exchanges[-1].reply.prompt_tokens > pasted.exchanges[-1].reply.prompt_tokens
