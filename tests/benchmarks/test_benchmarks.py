import pytest

from benchmarks import reading, workloads
from benchmarks.__main__ import TARGETS, merged, summary
from benchmarks.timing import Clock, Sample
from medsway.core.records import Reply


class Scripted:
    def __init__(self, *walls, other_cores=0.0):
        self.samples = [Sample(wall, 1 / wall, other_cores) for wall in walls]

    def time(self):
        return self.samples.pop(0), "output"


def test_the_best_round_counts_and_a_disturbed_one_is_marked():
    contenders = {"ours": Scripted(3, 1, 2), "theirs": Scripted(8, 5, 6, other_cores=1)}
    clock = Clock(3, shared=False)
    best, _ = clock.race(contenders)
    assert {name: sample.wall for name, sample in best.items()} == {"ours": 1, "theirs": 5}
    assert not clock.describe(best, ["ours"])["disturbed"]
    assert clock.describe(best, best)["disturbed"]


def test_a_partial_run_keeps_the_other_rows_and_invents_none():
    first = merged({}, "sham", {"ratio": 2.0})
    ratios = merged(first, "few_shot", {"ratio": 3.0})["ratios"]
    assert ratios == dict.fromkeys(TARGETS) | {"sham": 2.0, "few_shot": 3.0}


def test_a_miss_and_its_caveats_are_printed():
    line = summary("few_shot", {"ratio": 3.99, "agrees": False, "disturbed": True})
    assert all(word in line for word in ("MISSED", "DISAGREE", "other processes"))


@pytest.mark.parametrize(("units", "missed"), [(6.9, False), (7.1, True)])
def test_a_command_misses_its_target_by_taking_longer(units, missed):
    assert ("MISSED" in summary("first_repro", {"ratio": units, "disturbed": False})) is missed


@pytest.mark.parametrize(
    ("theirs", "agrees"),
    [([-1.0002, -1.0005], True), ([-1.0, -1.01], False), ([-1.0005, -1.0002], False)],
)
def test_agreement_takes_close_scores_and_the_same_choice(theirs, agrees):
    from benchmarks.models import agreement

    assert agreement([Reply(logprobs=(-1.0, -1.0004))], [theirs])["agrees"] is agrees


def test_the_studies_still_plan_every_workload(shared, monkeypatch):
    monkeypatch.setenv("MEDSWAY_DATA_MIRROR", str(shared / "data"))
    for workload in (*workloads.SCORING.values(), workloads.CLOZE):
        requests, source = workloads.requests(workload)
        assert (source, {request.mode for request in requests}) == ("mirror", {"letters"})
        assert len(requests) >= 100


@pytest.mark.parametrize("task", reading.NAMES)
def test_the_replies_that_are_timed_are_long_and_are_read_rightly(task):
    cases = reading.usual_cases(task, 200)
    assert min(len(exchange.reply.text) for exchange, _ in cases) >= reading.LENGTH
    assert all(score.correct for score in reading.read_all(cases))
