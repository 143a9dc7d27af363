"""Where to cut a sorted list of prompts into batches.

A cut depends only on what came since the cut before, and batches share no state. So a rollout
that resumes after any batch forms the same batches as an unbroken one, and gets the same bits.
"""

from collections.abc import Iterator, Sequence

from medsway.models.weights.prompts import shared_length

MAX_SCORED = 512
_REPAID = 20
"""A cut recomputes the prefix that it splits, so a batch first does this many times that work."""
_OVERRUN = 4


def scoring_batches(
    prompts: Sequence[Sequence[int]], extras: Sequence[int], budget: int
) -> Iterator[slice]:
    """Batches of about `budget` new tokens. `extras` counts the tokens scored after each prompt."""
    start = work = 0
    for index, prompt in enumerate(prompts):
        shared = shared_length(prompts[index - 1], prompt) if index > start else 0
        enough = min(max(budget, _REPAID * shared), _OVERRUN * budget + shared)
        if work >= enough or index - start >= MAX_SCORED:
            yield slice(start, index)
            start, work, shared = index, 0, 0
        work += len(prompt) - shared + extras[index]
    if prompts:
        yield slice(start, len(prompts))


def padded_batches(lengths: Sequence[int], room: int, most_rows: int) -> Iterator[slice]:
    """Batches whose rows fit `room`, when each is padded to the longest."""
    start = longest = 0
    for index, length in enumerate(lengths):
        rows = index - start + 1
        if rows > 1 and (rows > most_rows or rows * max(longest, length) > room):
            yield slice(start, index)
            start, longest = index, 0
        longest = max(longest, length)
    if lengths:
        yield slice(start, len(lengths))
