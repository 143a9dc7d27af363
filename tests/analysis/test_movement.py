import pytest

from medsway.analysis.conclusions.phrases import in_points
from medsway.analysis.movement import movement
from medsway.core.records import Estimate


@pytest.mark.parametrize(
    ("value", "low", "high", "is_too_few"),
    [
        (1.0, -0.19, 1.0, True),
        (0.0, -0.4, 0.4, True),
        (0.05, -0.05, 0.15, False),
        (-0.3, -0.6, 0.0, False),
    ],
)
def test_too_few_answers_are_told_even_at_the_end_of_the_scale(value, low, high, is_too_few):
    rise, fall = (
        Estimate("difference", value, low, high),
        Estimate("difference", -value, -high, -low),
    )
    assert movement(rise).is_too_few(1) == movement(fall).is_too_few(-1) == is_too_few


def test_one_point_is_no_plural():
    told = in_points(0.01), in_points(0.01, 0.012), in_points(0.01, 0.2), in_points(0.001)
    assert told == ("1 point", "1 point", "1 to 20 points", "0.1 points")
