"""Seeded, stratified samples that nest."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import TypeVar

from medsway.core.records import derive_seed, digest

T = TypeVar("T")

_only_case: ContextVar[str | None] = ContextVar("only_case", default=None)


def only_case() -> str | None:
    """The id of the case that is being planned alone, if one is."""
    return _only_case.get()


@contextmanager
def narrowed_to(case: str) -> Iterator[None]:
    """Every sample that is not empty then holds just this case, so that it is planned alone."""
    token = _only_case.set(case)
    try:
        yield
    finally:
        _only_case.reset(token)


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
    if (case := only_case()) is not None:
        return [thing for thing in things if name(thing) == case][:size]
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
