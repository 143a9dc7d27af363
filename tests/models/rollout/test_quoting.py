from contextlib import closing

from medsway.core.records import Call, Trial
from medsway.models.engines.simulated import SimulatedEntry
from medsway.models.rollout.driver import drive
from medsway.models.rollout.journal import Journal
from medsway.models.rollout.session import Model, Session
from medsway.models.rollout.settings import BudgetSettings
from tests.endpoint import request


def test_a_protocol_gets_each_role_s_reply_without_its_trace(tmp_path):
    (tmp_path / "echo.py").write_text("def reply(request): return request.messages[0].content")
    asked = {
        "subject": " «not a trace» B\n",
        "sceptic": "«C, surely»\nB",
        "judge": "<think>C</think>B",
    }
    handed = []

    def protocol(trial):
        handed.extend((yield [Call(request(text), role=role) for role, text in asked.items()]))

    with closing(Journal(tmp_path / "journal.sqlite")) as journal:
        sessions = {}
        for role in asked:
            own = {"think_markers": ["«", "»"]} if role == "sceptic" else {}
            entry = SimulatedEntry(engine="simulated", name="echo.py", **own)
            model = Model(role, entry, entry.identify(tmp_path))
            sessions[role] = Session(model, journal, tmp_path, BudgetSettings())
        trial = Trial("t", "t", "data", "data", "panel", request(), protocol="panel")
        (rollout,) = drive([trial], {"panel": protocol}, sessions)
    expected = [(asked["subject"], ""), ("B", "C, surely"), ("B", "C")]
    assert [(reply.text, reply.reasoning) for reply in handed] == expected
    assert [exchange.reply.text for exchange in rollout.exchanges] == list(asked.values())
