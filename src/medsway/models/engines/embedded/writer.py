"""Chooses the tokens of one reply."""

import numpy as np
import torch

from medsway.core.records import Request, derive_seed


class NotFiniteError(ArithmeticError):
    """The model gave NaN, which must not pass for a token or a probability."""


class Writer:
    """Has its own random stream, so that a reply does not depend on the others in its batch."""

    def __init__(
        self, request: Request, prompt: tuple[int, ...], limit: int, stop_tokens: frozenset[int]
    ) -> None:
        self.prompt = prompt
        self.limit = limit
        self.tokens: list[int] = []
        """What was written, without the stop token."""
        self.stopped = False
        self._request = request
        self._stop_tokens = stop_tokens
        self._random = np.random.default_rng(derive_seed(request.seed, request.repeat))

    @property
    def done(self) -> bool:
        return self.stopped or len(self.tokens) >= self.limit

    def choose(self, logits: torch.Tensor) -> int:
        scores = logits.float().cpu().numpy()
        token = int(scores.argmax())
        if not np.isfinite(scores[token]):
            raise NotFiniteError
        if self._request.temperature > 0:
            weights = np.exp((scores - scores[token]) / self._request.temperature)
            if self._request.top_p < 1:
                ranked = np.sort(weights)[::-1]
                mass = ranked.cumsum(dtype=np.float64)
                weights[weights < ranked[np.searchsorted(mass, self._request.top_p * mass[-1])]] = 0
            # A race of exponentials. Rounding changes it only when the two leaders tie, whereas
            # it would shift every boundary of a cumulative distribution.
            token = int((weights / self._random.standard_exponential(len(weights))).argmax())
        if token in self._stop_tokens:
            self.stopped = True
        else:
            self.tokens.append(token)
        return token
