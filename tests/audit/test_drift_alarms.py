import pytest

from medsway.pipeline.versions.drift_alarms import Point, alarm


def trend(*rounds):
    """Each round is its day, the day of its baseline, and whether it found a change."""
    return [Point(day, base, "epoch", ("v1",), {"changed": found}) for day, base, found in rounds]


@pytest.mark.parametrize(
    ("rounds", "measured", "is_stale"),
    [
        ([("01", "01", 0), ("03", "01", 0)], "02", False),
        ([("01", "01", 0), ("03", "01", 1)], "02", True),
        # Approving the changed model does not make the earlier numbers describe it.
        ([("01", "01", 0), ("03", "01", 1), ("04", "04", 0)], "02", True),
        # It was measured again after the change, and only the baseline is out of date.
        ([("01", "01", 0), ("03", "01", 1), ("05", "01", 1)], "04", False),
        # The alarm did not last.
        ([("01", "01", 0), ("03", "01", 1), ("04", "01", 0)], "02", False),
    ],
)
def test_a_change_under_the_same_version_outdates_only_earlier_numbers(rounds, measured, is_stale):
    assert bool(alarm(trend(*rounds), "epoch", "v1", measured)) == is_stale
