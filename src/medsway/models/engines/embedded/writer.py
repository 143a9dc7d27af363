"""Chooses the next token of every reply in a batch, on the model's device."""

from array import array
from collections.abc import Sequence
from math import isqrt

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import pad

from medsway.core.records import Request, derive_seed

_NO_TOKEN = -1
_LOOP_TOKENS, _LOOP_TIMES = 128, 4
"""A greedy reply that has written so many tokens alike, so many times, is taken never to end."""


class NotFiniteError(ArithmeticError):
    """The model gave NaN, which must not pass for a token or a probability."""


class Writer:
    """One reply. It has its own random stream, so that it does not depend on its batch."""

    def __init__(
        self, request: Request, prompt: tuple[int, ...], limit: int, stop_tokens: frozenset[int]
    ) -> None:
        self.request = request
        self.prompt = prompt
        self.limit = limit
        self.tokens: list[int] = []
        """What was written, without the stop token."""
        self.stopped = False
        self.is_looping = False
        self.random = np.random.default_rng(derive_seed(request.seed, request.repeat))
        self._stop_tokens = stop_tokens

    @property
    def done(self) -> bool:
        return self.stopped or self.is_looping or len(self.tokens) >= self.limit

    def add(self, token: int) -> None:
        if token in self._stop_tokens:
            self.stopped = True
            return
        self.tokens.append(token)
        if self.request.temperature == 0 and len(self.tokens) % _LOOP_TOKENS == 0:
            written = array("I", self.tokens)
            times = written.tobytes().count(written[-_LOOP_TOKENS:].tobytes())
            self.is_looping = times >= _LOOP_TIMES


def choose(writers: Sequence[Writer], logits: Tensor) -> Tensor:
    """Gives each writer a token from its row of logits, and returns the tokens."""
    best, tokens = logits.max(-1)
    if any(writer.request.temperature > 0 for writer in writers):
        tokens = _sampled(writers, logits.float() - best[:, None], tokens)
    chosen = tokens.where(best.isfinite(), _NO_TOKEN).tolist()
    if _NO_TOKEN in chosen:
        raise NotFiniteError
    for writer, token in zip(writers, chosen, strict=True):
        writer.add(token)
    return tokens


def _sampled(writers: Sequence[Writer], below_best: Tensor, likeliest: Tensor) -> Tensor:
    """A token for each row, drawn by a race of exponentials.

    Rounding changes a race only when its two leaders tie, whereas it would shift every boundary of
    a cumulative distribution. The vocabulary is laid out as a square. One race picks a line, and a
    second picks a token in it, so a step takes hundreds of random numbers and not one a token.
    """
    count, size = below_best.shape
    side = isqrt(size - 1) + 1
    settings = [(writer.request.temperature, writer.request.top_p) for writer in writers]
    draws = [writer.random.standard_exponential(2 * side) for writer in writers]
    given = torch.as_tensor(np.hstack([settings, draws], dtype="f4"), device=below_best.device)
    temperature, top_p, for_lines, for_tokens = given.split([1, 1, side, side], 1)  # type: ignore[no-untyped-call]
    weights = below_best.div_(temperature.where(temperature > 0, 1)).exp_()
    if any(heat > 0 and share < 1 for heat, share in settings):
        weights.mul_(weights >= _least_kept(weights, top_p))
    square = pad(weights, (0, side * side - size)).view(count, side, side)
    line = (square.sum(-1) / for_lines).argmax(-1)
    place = (square.take_along_dim(line[:, None, None], 1)[:, 0] / for_tokens).argmax(-1)
    return torch.where(temperature[:, 0] > 0, line * side + place, likeliest)


def _least_kept(weights: Tensor, top_p: Tensor) -> Tensor:
    """The weight of the last token that each row needs to reach its `top_p`."""
    # On a processor, numpy sorts twenty times as fast as torch.
    rising = torch.from_numpy(np.sort(weights.numpy())) if weights.is_cpu else weights.sort()[0]
    mass = rising.cumsum(-1)
    dropped = torch.searchsorted(mass, (1 - top_p) * mass[:, -1:], right=True)
    return rising.gather(1, dropped.clamp_(max=weights.shape[1] - 1))
