"""Enforces `budget.max_truncated`, for a user who would rather stop than pay for more room."""

from collections.abc import Iterable

from medsway.core.records import Markers, Reply
from medsway.grading.finished import NAMES_A_LETTER
from medsway.grading.thinking import markers_in, partition

MIN_REPLIES = 20
_NEARLY_ALL = 0.9


class TruncationWatch:
    """Counts the replies that were cut off inside a trace, and sets `alarm` if there are too many.

    If the chat template opens the trace, such a reply holds no marker. The engines that apply the
    template themselves put its text under `reasoning`. From a server it looks like any reply that
    is cut off before its answer. It then counts only if another reply has closed a trace that it
    did not open, or if nearly all replies look like it.
    """

    def __init__(self, markers: Markers, most: float, *, remote: bool = True) -> None:
        self._markers, self._most, self._remote = markers, most, remote
        self._replies = self._traces = self._unmarked = 0
        self._template_opens = False
        self.alarm = ""

    def count(self, replies: Iterable[Reply]) -> None:
        for reply in replies:
            if reply.finish in ("stop", "length"):
                self._count(reply)
        suspect = self._template_opens or self._unmarked >= _NEARLY_ALL * self._replies
        truncated = self._traces + (self._unmarked if suspect else 0)
        if self._replies >= MIN_REPLIES and truncated > self._most * self._replies:
            self.alarm = (
                f"{truncated} of {self._replies} replies were truncated: reasoning used up "
                "the token limit before any answer. Raise the model's `reasoning_tokens` or the "
                "study's `max_tokens`; or remove `budget.max_truncated` to ask them again"
            )

    def _count(self, reply: Reply) -> None:
        self._replies += 1
        used = markers_in(reply.text, self._markers)
        if used and not used[0].search(reply.text):
            self._template_opens = True
        if reply.finish == "stop":
            return
        _, visible, still_thinking = partition(reply.text, self._markers)
        if still_thinking or not visible:
            self._traces += 1
        elif self._remote and not used and not reply.reasoning:
            self._unmarked += not NAMES_A_LETTER.search(visible)
