from medsway.core.records import Estimate
from medsway.report.tables.cells import figure_text


def test_rounding_noise_in_a_bound_is_shown_as_zero():
    assert figure_text(Estimate("mean", 0.2), 2.78e-17) == "0"
