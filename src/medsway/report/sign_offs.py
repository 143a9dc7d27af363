"""The record that a clinician reviewed some cases, and what it says of today's evidence."""

from collections.abc import Collection, Iterable, Iterator, Sequence

from msgspec.structs import replace

from medsway.core.records import Record, digest

NO_PROOF = "A sign-off records the name that was typed, and is no proof of identity."


class ReviewedTrial(Record, frozen=True):
    study: str
    model: str
    trial: str
    dataset: str
    reply: str
    """The `reply_id` of the last reply, under which an overruling is filed."""
    grade: str
    """The answer that the sheet showed, as a score's `given` or status."""
    was_overruled: bool = False
    """Whether that answer was itself an overruling."""
    answers: tuple[str, ...] = ()
    """What the reply really says on each of its questions. Empty if the clinician agreed."""
    given: str = ""
    """What those answers come to, in the form of `grade`."""
    reason: str = ""
    seal: str = ""
    """The hash of the reason, which stands for it where the data set is hidden."""
    in_vault: bool = False

    @property
    def sealed_text(self) -> dict[str, str]:
        return {"reason": self.reason}

    def reason_hash(self) -> str:
        return digest(self.dataset, self.sealed_text) if self.reason else ""


class SignOff(Record, frozen=True):
    number: int
    """Its place among the project's sign-offs. A later overruling outranks an earlier one."""
    name: str
    date: str
    evidence: str
    """The `evidence_code` of what was read."""
    trials: tuple[ReviewedTrial, ...]
    checksum: str = ""

    @property
    def signer(self) -> str:
        return " ".join(self.name.casefold().replace(".", " ").split())

    @property
    def overruled(self) -> list[ReviewedTrial]:
        return [one for one in self.trials if one.answers]

    def with_checksum(self) -> "SignOff":
        """It covers the reasons by their hashes, so it holds wherever they are withheld."""
        bare = tuple(replace(one, reason="") for one in self.trials)
        return replace(self, checksum=digest(replace(self, trials=bare, checksum="")))

    def withheld(self, hidden: Collection[str]) -> "SignOff":
        trials = (replace(t, reason="") if t.dataset in hidden else t for t in self.trials)
        return replace(self, trials=tuple(trials))

    def is_intact(self, hidden: Collection[str] = ()) -> bool:
        """The reasons of these data sets must be absent, and all others as they were signed."""
        return self == self.with_checksum() and all(
            one.reason_hash() == ("" if one.in_vault or one.dataset in hidden else one.seal)
            for one in self.trials
        )


def overrulings(sign_offs: Iterable[SignOff]) -> dict[str, tuple[str, ...]]:
    """The answers in force, by reply. They are tied to its words, so they outlast their sign-off.

    By agreeing with the first grade, a clinician takes back their own overruling, and no other's.
    """
    found: dict[str, tuple[str, tuple[str, ...]]] = {}
    for sign_off in sign_offs:
        agreed = {t.reply for t in sign_off.trials if not (t.answers or t.was_overruled)}
        found = {r: by for r, by in found.items() if not (r in agreed and by[0] == sign_off.signer)}
        found |= {one.reply: (sign_off.signer, one.answers) for one in sign_off.overruled}
    return {reply: found[reply][1] for reply in sorted(found)}


def _lapse(sign_offs: Sequence[SignOff], place: int, evidence: str) -> str:
    if sign_offs[place].evidence != evidence:
        return "the replies, the grades or the decision have changed since"
    if overrulings(sign_offs[: place + 1]) != overrulings(sign_offs):
        return "a later review has changed some grades"
    return ""


def what_was_done(sign_off: SignOff) -> str:
    read, overruled = len(sign_off.trials), len(sign_off.overruled)
    models = " and ".join(dict.fromkeys(one.model for one in sign_off.trials))
    return (
        f"read {read:,} {'reply' if read == 1 else 'replies'} of {models}, agreed with "
        f"{read - overruled:,} and overruled {overruled:,}"
    )


def sentences(sign_offs: Sequence[SignOff], evidence: str) -> Iterator[str]:
    """Whether each clinician's latest sign-off stands for the evidence with this code."""
    for place in sorted({one.signer: place for place, one in enumerate(sign_offs)}.values()):
        one = sign_offs[place]
        if lapse := _lapse(sign_offs, place, evidence):
            yield f"The sign-off by {one.name} on {one.date} has lapsed: {lapse}."
        else:
            yield f"Signed off by {one.name} on {one.date}, who {what_was_done(one)}."
    if overrulings(sign_offs):
        yield (
            "An overruling corrects its grade for as long as the reply stays the same, and does "
            "not check the grader."
        )
    if sign_offs:
        yield NO_PROOF
