import math


class Ledger:
    """Admits so many calls, and keeps what an engine delivers."""

    def __init__(self, allowance=math.inf):
        self.allowance, self.batches = allowance, []

    def admit(self, key, request):
        self.allowance -= 1
        return self.allowance >= 0

    def deliver(self, replies):
        assert all(reply.time and reply.version for reply in replies.values())
        self.batches.append(dict(replies))

    @property
    def replies(self):
        return {key: reply for batch in self.batches for key, reply in batch.items()}
