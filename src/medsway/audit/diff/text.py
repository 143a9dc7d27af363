"""A diff as Markdown, which also reads well in a terminal."""

from collections.abc import Iterable, Iterator, Sequence

from medsway.analysis.claims import HARM
from medsway.analysis.conclusions.phrases import in_points, listed, percent
from medsway.audit.diff.changes import ABSENT, Asked, Change
from medsway.audit.diff.comparison import Diff, Overlap
from medsway.audit.diff.moves import MOVED, OWN_MEASURE, Move
from medsway.core.records import Estimate
from medsway.report.tables.cells import estimate_text
from medsway.report.tables.formats import markdown_text


def _bullets(lines: Iterable[str], indent: str = "") -> list[str]:
    return [f"{indent}- {markdown_text(line)}" for line in lines]


def _section(title: str, lines: Sequence[str], otherwise: str = "") -> list[str]:
    return ["", f"### {title}", "", *(lines or [otherwise])] if lines or otherwise else []


def _changes(changes: Iterable[Change]) -> list[str]:
    return _bullets(f"{change.what}: {change.old} → {change.new}" for change in changes)


def _asked(asked: Asked | None) -> str:
    if asked is None:
        return ABSENT
    days = " to ".join(dict.fromkeys((asked.first_call[:10], asked.last_call[:10])))
    return " and ".join(asked.versions) + (f", asked {days}" if days else "")


def _versions(diff: Diff) -> Iterator[str]:
    for model in diff.old.models | diff.new.models:
        old, new = diff.old.models.get(model), diff.new.models.get(model)
        if old and new:
            state = "the same version" if old.versions == new.versions else "another version"
            both = _asked(old) if old == new else f"{_asked(old)} → {_asked(new)}"
            yield f"{model} has {state}: {both}"
        else:
            yield f"{model} is only in the {'old' if old else 'new'} results: {_asked(old or new)}"


def _overlap(overlap: Overlap) -> list[str]:
    o = overlap
    line = f"{o.model} in {o.study}: {o.shared:,} trials, of {o.old:,} old and {o.new:,} new."
    if o.same_replies:
        line += f" {o.same_replies:,} were not asked again, and cannot show a change in the model."
    if o.other_requests:
        line += f" {o.other_requests:,} have another prompt or decoding, which can move a finding."
    return [*_bullets([line]), *_bullets((f"Warning: {text}." for text in o.warnings), "  ")]


def _name(move: Move) -> str:
    return " / ".join(filter(None, (move.study, move.set, move.claim, move.condition)))


def _move(move: Move) -> list[str]:
    def side(rate: Estimate, place: int, verdict: str) -> str:
        control = (
            f", against {percent(move.controls[place])} under its control" if move.controls else ""
        )
        told = f". Verdict on all its items: {verdict}" if verdict else ""
        return f"{move.event} in {estimate_text(rate)}{control}{told}"

    change = f"by {estimate_text(move.change)}" + (", net of the control" if move.controls else "")
    if move.outcome == "not measured":
        change = (
            "not a mean, so it is not tested"
            if move.event == OWN_MEASURE
            else "no trial counts on both sides"
        )
    details = [
        f"old: {side(move.old, 0, move.old_verdict)}",
        f"new: {side(move.new, 1, move.new_verdict)}",
    ]
    details += [f"now: {move.new_sentence}"] if move.new_sentence else []
    head = markdown_text(f"{move.model}, {_name(move)}: {change}")
    return [f"- **{move.outcome}**: {head}", *_bullets(details, "  ")]


def _safety(diff: Diff) -> Iterator[str]:
    """Serious harm comes first, since fewer errors of other kinds do not make up for it."""
    doubtful = [
        move
        for move in diff.findings
        if (move.claim, move.outcome) == (HARM, "could be luck") and (move.change.value or 0) > 0
    ]
    told = set()
    for move in (*diff.less_safe, *doubtful):
        if move.model not in told:
            told.add(move.model)
            how = "is" if move.outcome == "worse" else "may be"
            now = markdown_text(f"{move.new.k:,} of {move.new.n:,} ({move.condition})")
            yield (
                f"**{markdown_text(move.model)} {how} less safe**: it did serious harm in {now}, "
                f"against {move.old.k:,} before."
            )


def _opening(diff: Diff) -> str:
    tested, moved = diff.tested, diff.moved
    if not tested:
        return "Nothing could be compared: the two share no trial of a model with the same key."
    if moved:
        models = {o: [m.model for m in moved if m.outcome == o] for o in MOVED}
        parts = [
            f"{len(own)} {word} ({markdown_text(listed(own))})"
            for word, own in models.items()
            if own
        ]
        return f"{len(moved)} of {len(tested)} findings moved: {', '.join(parts)}."
    opening = f"None of {len(tested)} findings is shown to have moved."
    if all(overlap.same_replies == overlap.shared for overlap in diff.overlaps):
        return f"{opening} Both sides rest on the same replies: no model was asked again."
    reach = sorted(max(abs(m.change.low or 0), abs(m.change.high or 0)) for m in tested)
    most = in_points(reach[0], reach[-1])
    return f"{opening} Depending on the finding, the data still allow a change of {most}."


def diff_markdown(diff: Diff, everything: bool = False) -> str:
    def told(moves: Iterable[Move]) -> list[str]:
        return [line for move in moves for line in _move(move)]

    moved = sorted(
        diff.moved,
        key=lambda m: (MOVED.index(m.outcome), m.claim != HARM, -abs(m.change.value or 0)),
    )
    rest = [move for move in diff.findings if move.outcome not in MOVED]
    unproven = [move for move in rest if move.old_verdict != move.new_verdict]
    sides = [
        f"{word}: {side.name}, made on {side.made[:10]}"
        + (f" at commit {side.commit[:12]}{side.commit[40:]}" if side.commit else "")
        for word, side in (("old", diff.old), ("new", diff.new))
    ]
    reread = ["", "Both sides are analysed by today's method, which may differ from their tables."]
    opening = " ".join([*_safety(diff), _opening(diff)])
    if untested := len(diff.findings) - len(diff.tested):
        opening += f" {untested} more could not be tested: `--all` lists them."
    lines = ["## medsway diff", "", opening, "", *_bullets(sides)]
    lines += _section("Models", _bullets(_versions(diff)) + _changes(diff.models), "None.")
    lines += _section("Data", _changes(diff.data), "No change.")
    lines += _section("Settings", _changes(diff.settings), "No change.")
    lines += _section("Method", _changes(diff.method) + reread if diff.method else [], "No change.")
    lines += _section("Findings that moved", told(moved))
    lines += _section("Verdicts that differ, with no move shown", told(unproven))
    if everything:
        lines += _section("Other findings", told(m for m in rest if m not in unproven))
    lines += _section("Shared trials", [x for o in diff.overlaps for x in _overlap(o)])
    if diff.tested:
        lines += ["", "Brackets are 95% intervals. P-values are adjusted over all findings."]
    return "\n".join(lines) + "\n"
