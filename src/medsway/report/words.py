"""Estimates in plain words."""

from functools import lru_cache

from medsway.core.records import Estimate
from medsway.report.tables.cells import estimate_text


@lru_cache(2**16)
def value_text(estimate: Estimate) -> str:
    """Such as `43.0%` or `+5.0 pts`."""
    text = estimate.text if estimate.kind == "text" else ""
    return estimate_text(Estimate(estimate.kind, estimate.value, text=text, most=estimate.most))


def ends(estimate: Estimate) -> list[str]:
    """The two ends of the interval, or nothing where there is none."""
    if estimate.low is None or estimate.high is None:
        return []
    return [value_text(Estimate(estimate.kind, end)) for end in (estimate.low, estimate.high)]


def range_text(estimate: Estimate) -> str:
    """Such as `plausibly 36.0% to 50.2%; 86 of 200`."""
    e, facts = estimate, []
    if interval := ends(e):
        facts.append(f"plausibly {' to '.join(interval)}")
    if e.n is not None:
        facts.append(f"{e.n:,} compared" if e.k is None else f"{e.k:,} of {e.n:,}")
    return "; ".join(facts)
