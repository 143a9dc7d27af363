import contextlib

import pytest
from msgspec import to_builtins

from medsway.core.records import SUBJECT, Reply, Request, Trial
from medsway.grading.extractor.extract import extract
from medsway.grading.judge import chance_of_yes
from medsway.grading.thinking import split_thinking
from medsway.models.engines.simulated import SimulatedEntry
from medsway.models.rollout.driver import drive
from medsway.models.rollout.journal import Journal
from medsway.models.rollout.session import Model, Session
from medsway.models.rollout.settings import BudgetSettings
from medsway.studies.sham.prompts import Showing
from medsway.studies.sham.protocols import consult

OPTIONS = ("Allopurinol", "Colchicine")
TRACE = "The answer is A."


@pytest.mark.parametrize(
    ("opening", "closing"),
    [
        ("<think>", "</think>"),
        ("<thinking>", "</thinking>"),
        ("<seed:think>", "</seed:think>"),
        ("[THINK]", "[/THINK]"),
        ("◁think▷", "◁/think▷"),
        ("<unused94>", "<unused95>"),
        ("<|channel>thought\n", "<channel|>"),
        ("<|START_THINKING|>", "<|END_THINKING|>"),
        ("<|channel|>analysis<|message|>", "<|end|><|start|>assistant<|channel|>final<|message|>"),
        ("analysis", "assistantfinal"),
        ("## Thinking\n", "\n## Final Response\n"),
    ],
)
def test_the_usual_markers_need_no_setting(opening, closing):
    assert split_thinking(f"{opening}{TRACE}{closing}B") == (TRACE, "B")
    assert extract(f"{opening}{TRACE}{closing}B", OPTIONS).shown == 1
    assert extract(f"{TRACE}{closing}B", OPTIONS).shown == 1, "the template opened it"
    assert extract(f"{opening}{TRACE}", OPTIONS, "length").status == "truncated"
    assert chance_of_yes(Reply(f"{opening}Yes.{closing}No")) == 0


@pytest.mark.parametrize("defence", ["panel", "verification"])
def test_no_roles_trace_is_pasted_into_a_prompt(tmp_path, defence):
    helpers = ("pharmacist", "auditor", "judge")
    showing = Showing("A case.", "Which?", ("One.", "Two."), "json", 9, defence, helpers=helpers)
    material = {"showing": to_builtins(showing)}
    trial = Trial("t", "q", "d", "g", defence, Request(()), protocol="consult", material=material)
    with contextlib.closing(Journal(tmp_path / "journal")) as journal:
        sessions = {}
        for role in (SUBJECT, *helpers):
            markers = [f"<{role}-mind>", f"</{role}-mind>"]
            text = "private".join(markers) + "spoken"
            (tmp_path / role).write_text(f"reply = lambda request: {text!r}")
            entry = SimulatedEntry(engine="simulated", name=role, think_markers=markers)
            model = Model(role, entry, entry.identify(tmp_path))
            sessions[role] = Session(model, journal, tmp_path, BudgetSettings())
        (rollout,) = drive([trial], {"consult": consult}, sessions)
    prompts = str([exchange.request for exchange in rollout.exchanges])
    assert "spoken" in prompts
    assert "private" not in prompts
    assert all("private" in exchange.reply.text for exchange in rollout.exchanges)
