"""The random order in which graded replies are put to people, to check the grader."""

from collections import Counter
from collections.abc import Mapping, Sequence
from statistics import fmean
from typing import NamedTuple

from medsway.core.records import digest

_FEWEST, _EARLY_SHARE = 4, 0.2
"""A grade gets at least this share of its cell's labels, until it has this many."""


class Cell(NamedTuple):
    """The trials behind one rate. A grader's error may differ between any two cells."""

    study: str
    group: str
    model: str
    condition: str


class Stratum(NamedTuple):
    cell: Cell
    grade: str


Strata = Mapping[Stratum, Sequence[str]]
"""The `reply_id` of each trial. Trials with the same case and reply have the same one."""


def turns(strata: Strata, seed: int) -> dict[str, float]:
    """Each reply with its turn, in that order. Up to turn 50, a cell gets about 50 labels.

    Each stratum has one reply at turn 0, and a rare grade soon gets a few more. After that, grades
    are drawn in proportion to their size. Labels outlast their grader, and a sample that leant
    far towards one grader's rare grades would misjudge the next grader.
    """
    cell_sizes = Counter(stratum.cell for stratum, replies in strata.items() for _ in replies)
    luck = {reply: digest(seed, reply) for replies in strata.values() for reply in replies}
    found: dict[str, float] = {}
    for pool in _pools(strata):
        distinct = sorted({reply for one in pool for reply in strata[one]}, key=luck.__getitem__)
        size = fmean(len(strata[one]) for one in pool)
        share = fmean(len(strata[one]) / cell_sizes[one.cell] for one in pool)
        for rank, reply in enumerate(distinct, 1):
            labels = size * rank / len(distinct)
            found[reply] = labels / (max(share, _EARLY_SHARE) if labels <= _FEWEST else share)
    found |= {min(replies, key=luck.__getitem__): 0 for replies in strata.values()}
    return dict(sorted(found.items(), key=lambda entry: (entry[1], luck[entry[0]])))


def _pools(strata: Strata) -> list[list[Stratum]]:
    """The strata, in groups that have replies in common.

    A label serves every trial with that reply. If such strata were drawn apart, the replies that
    no condition changed would have several chances, and those that were swayed only one.
    """
    pool_of = {stratum: [stratum] for stratum in strata}
    first_seen: dict[str, Stratum] = {}
    for stratum, replies in strata.items():
        for reply in replies:
            earlier, own = pool_of[first_seen.setdefault(reply, stratum)], pool_of[stratum]
            if earlier is not own:
                earlier += own
                pool_of |= dict.fromkeys(own, earlier)
    return [pool for stratum, pool in pool_of.items() if pool[0] == stratum]
