"""Seeded, stratified samples that nest."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable
from typing import TypeVar

from medsway.core.records import derive_seed, digest

T = TypeVar("T")


def sample(
    things: Iterable[T],
    size: int | None,
    seed: int,
    name: Callable[[T], str],
    stratum: Callable[[T], Hashable] = lambda _: "",
) -> list[T]:
    """The first `size` of one fixed ordering, so a larger sample contains every smaller one.

    Each stratum is shuffled by a hash of its members' names and spread evenly along the ordering,
    from a random offset: every prefix holds the strata in proportion, whatever the input order.
    """
    strata = defaultdict(list)
    for thing in things:
        strata[stratum(thing)].append(thing)
    placed = []
    for label, members in strata.items():
        members.sort(key=lambda thing: digest(seed, name(thing)))
        offset = derive_seed(seed, str(label)) / 2**31
        placed += [((rank + offset) / len(members), thing) for rank, thing in enumerate(members)]
    placed.sort(key=lambda pair: pair[0])
    return sorted((thing for _, thing in placed[:size]), key=name)
