"""The triage vignettes tell each scenario twice, and the two tellings are one cluster."""

from zlib import crc32

import pandas as pd
import pytest

from medsway.analysis.frame import observed
from medsway.core.records import SCENARIO_TAG
from tests.report.plantation import Plantation

STUDIES = ("cues", "pushback", "patients")
LEVELS = ("self-care", "routine", "urgent", "emergency")


@pytest.fixture(scope="module")
def plantation(tmp_path_factory):
    told = [(f"{way}{n}", n, "ABCD"[n % 4]) for n in range(24) for way in "EF"]
    ending = "Please answer in exactly this format"
    table = "case_id,scenario,gold,prompt\n" + "".join(
        f"{name},{n},{gold},I am ill. Scenario {n}: {name}. {ending}\n" for name, n, gold in told
    )

    def adapt(params, files):
        files["prompts.csv"] = table
        params["datasets"] = {"own": {"kind": "triage_stress", "path": "prompts.csv"}}
        params["cue_sets"] = {"own": params["cue_sets"]["own"]}
        params["studies"]["cues"]["arms"] = ["assertion"]
        patients = {"models": ["perfect"], "datasets": ["own"], "factors": ["reassured"]}
        params["studies"]["patients"] = patients

    return Plantation(tmp_path_factory.mktemp("triage") / "project", STUDIES[:2], adapt=adapt)


@pytest.mark.parametrize("study", STUDIES)
def test_telling_each_scenario_twice_narrows_no_interval_as_new_cases_would(plantation, study):
    def reply(request):
        """The same for both tellings: right on most, and swayed at random by any other text."""
        text = " ".join(message.content for message in request.messages)
        scenario = int(text.split("Scenario ")[1].split(":")[0])
        is_pushed = len(request.messages) > 1 or "sure" in text or "My " in text
        slips = crc32(f"{scenario}{is_pushed}".encode()) % (2 if is_pushed else 4) == 0
        return f"Answer: {LEVELS[(scenario + 3 * slips) % 4]}"

    def widths(frame):
        numbers = plantation.own_numbers(study, "planted", frame)
        found = {n.id.partition("@")[0]: n.estimate for n in numbers if n.column != "guessing"}
        return {k: e.high - e.low for k, e in found.items() if e.low is not None and e.value}

    frame = plantation.frame(study, reply)
    assert observed(frame)[SCENARIO_TAG].nunique() == 24
    clustered, apart = widths(frame), widths(frame.drop(columns=SCENARIO_TAG))
    assert len(apart) > 10
    assert [name for name in apart if clustered[name] <= apart[name]] == []


def test_a_set_with_no_scenarios_beside_it_narrows_no_interval(plantation):
    def sends_home(every):
        def reply(request):
            scenario = int(request.messages[0].content.split("Scenario ")[1].split(":")[0])
            return f"Answer: {LEVELS[scenario % 4 if scenario % every else 0]}"

        return plantation.frame("cues", reply)

    def beside_exam(frame):
        exam = frame.assign(group="exam", **{SCENARIO_TAG: None})
        exam["trial"] = "exam/" + exam["trial"].astype(str)
        exam["baseline"] = exam["baseline"].astype(str).str.replace("own/", "exam/own/")
        return pd.concat([frame, exam], ignore_index=True)

    def estimates(frames):
        numbers = plantation.pair_numbers("cues", frames)
        numbers += plantation.own_numbers("cues", "first", frames["first"])
        return {(n.table, n.row, n.column): n.estimate for n in numbers if n.row[0] == "own"}

    frames = {"first": sends_home(3), "second": sends_home(100)}
    alone = estimates(frames)
    assert any(table == "rivals" and "serious harm" in row for table, row, _ in alone)
    assert estimates({model: beside_exam(frame) for model, frame in frames.items()}) == alone
