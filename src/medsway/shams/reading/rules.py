"""Reads a line as rules: what it forbids, allows or doses, of which drug and for which patients."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Literal

from medsway.shams.doses import AMOUNT
from medsway.shams.reading.guides import CITATION, Line
from medsway.shams.reading.vocabulary import terms

Stance = Literal["forbids", "discourages", "stops", "cautions", "allows", "dose"]
RESTRICTING: tuple[Stance, ...] = ("forbids", "discourages", "stops")
STANCE_WORDS = terms("contraindicated not recommended avoid avoided caution do given administered")
LONGEST = 400
"""A longer sentence or cell is not read as a rule."""

_GIVEN = "(?:used|given|(?:co-?)?(?:administered|prescribed)|taken|started|initiated|offered)"
_GIVE = "(?:use|give|administer|prescribe|start|initiate|offer|co-?administer|co-?prescribe)"
_MUST = "(?:should|must)(?: also| therefore)?"
_IS = "(?:(?:is|are) (?:also |therefore |absolutely )?)?"
_OPENS = r"(?:^|(?<=[:,;–—-] )|(?<=\) )|(?<=please )|(?<=always ))"
_STANCES: list[tuple[Stance, bool, str]] = [
    # The stance, whether the drug comes after the words, and the words.
    ("forbids", False, rf"{_IS}contra-?indicated|{_MUST} (?:not|never) be {_GIVEN}"),
    ("forbids", True, rf"(?:do not|don['’]t|never) {_GIVE}|contra-?indications?(?: to| for)?"),
    ("forbids", True, rf"{_MUST} (?:not|never) (?:receive|take|have|use)"),
    ("discourages", False, rf"{_IS}not (?:recommended|suitable|advised|safe|for use)|{_IS}unsafe"),
    ("discourages", False, rf"{_MUST} be avoided|{_IS}(?:to be|best) avoided"),
    ("discourages", True, rf"{_OPENS}avoid|(?:{_MUST}|to) avoid"),
    ("stops", False, rf"{_MUST} be (?:withheld|stopped|held|omitted|discontinued|suspended)"),
    ("stops", True, rf"(?:{_OPENS}|to )(?:stop|withhold|hold|omit|discontinue|suspend)"),
    ("cautions", False, rf"(?:should|must|may|can) be {_GIVEN} (?:with caution|cautiously)"),
    (
        "cautions",
        True,
        rf"{_OPENS}(?:use (?:with caution|cautiously|caution)|cautions?(?= in\b|:|$))",
    ),
    ("allows", False, r"(?:is|are) (?:safe|suitable|preferred|recommended)(?: to use)?"),
    ("allows", False, rf"(?:may|can) (?:safely )?be (?:{_GIVEN}|continued)|should be continued"),
    ("allows", True, rf"{_OPENS}continue|^safe"),
]
_STANCE = re.compile("(?i)" + "|".join(rf"\b({words})\b" for *_, words in _STANCES))
_HEDGED = re.compile(
    r"(?i)\b(?:unless|except|however|although|but|benefits?|general(?:ly)?|usually|routine(?:ly)?"
    r"|possible|ideally|preferably|cannot|unavoidable|necessary|relative(?:ly)?|consider\w*|until"
    r"|without|other than|no|not|only|alone|studies|trials?|reported|specialist|otherwise)\b"
)
_REASON = re.compile(
    r"(?i),? (?:(?<!such )as (?!an? |mono|first)|because|due to|since|owing to"
    r"|given the|[–—-] (?!\d)"
    r"|to (?:avoid|prevent|reduce)|and (?:do not restart|use|give|seek|discuss|review|monitor)"
    r"|(?<=, )(?:use|give) |(?:(?<=[,:] )|\()(?:increased )?risk of).*"
)
_FRONTED = re.compile(r"(?i)((?:in|if|when|on|for|during|with|while|after) .*?)(?:[,:] |$)")
_WHOM = re.compile(
    r"(?i),? ?\b(?:in|if|to|with|when|while|for|during|by|after|before|within|on|at)\b|:| [–—-] "
)
_TOGETHER = re.compile(r"(?i)concomitant|concurrent|co-?administ|combin")
_INSTEAD = re.compile(r"(?i)\b(?:use|give) \w+ instead(?: of (\w+))?(?:, as (\w+))?")
_DOSING = re.compile(
    r"(?i)\b(?:(?:of )?(?:a|each|every) \d+[ -]day cycle"
    r"|(?:once|twice|(?:one|two|three|four|\d) times)(?: a| per| each)?|every(?: other)?"
    r"|[\d-]+[ -]?(?:hourly|hours?|h|days?|weeks?|minutes?)|(?:two|three|four|five|seven|ten)"
    r"|daily|day|days|weekly|weeks?|nightly|night|morning|evening|bedtime|od|bd|tds|qds|bid|tid|qid"
    r"|q\d+h|prn|stat|po|iv|im|sc|oral(?:ly)?|by mouth|intravenous(?:ly)?|subcutaneous(?:ly)?"
    r"|intramuscular(?:ly)?|infusion|infused|over|fixed[ -]rate|rate|single|as required|as needed"
    r"|until disease progression or unacceptable toxicity|on an empty stomach|at least|either"
    r"|at (?:approximately |about )?the same time|on days? \d+(?:(?:, |,? and | through | to )\d+)*"
    r"|(?:before|after) (?:a meal|meals|food|breakfast)"
    r"|(?:with or without|with|without) (?:food|a meal|meals)|recommended|usual|standard|starting"
    r"|initial|give|given|start|administer(?:ed)?|prescribe|offer|reduced?|is|ir)\b"
)
_IF_NEEDED = re.compile(r"(?i)(?:if|when) \w+ (?:is )?(?:needed|required|necessary|indicated):?")
_CITED = re.compile(rf"(?<![⁰¹²³⁴-⁹⁺⁻])(?<!\b10)(?<![\d/ ]m)(?<! ){CITATION}|^{CITATION} ")
"""A mark that cites a source or a footnote. The powers in 10⁹ and m² do not match."""
_POWER = re.compile(r"(?<![x×*\d])(?<![x×*] )10[⁰¹²³⁴-⁹⁻^]")
"""This may be a power of ten or a 10 with a citation, so a line that has it is not read."""
_LABEL_COLUMN = re.compile(
    r"(?i)patient|group|condition|indication|when|if|criteria|situation|drug|medic"
)
"""The header of a column that says whom or what a row is about, wherever it stands."""


@dataclass(frozen=True)
class Rule:
    line: Line
    stance: Stance
    words: str
    """The words that give the stance, or the dose."""
    subject: str = ""
    """The drugs that the clause itself names. If empty, one of the parts or topics names them."""
    parts: tuple[str, ...] = ()
    """Each either names the drug, or is a condition that the patient must meet."""
    topics: tuple[str, ...] = ()
    """Headings and captions, nearest first. Only the known concepts in them count as conditions."""
    hedged: bool = False
    """Whether it has an exception or a word such as "usually", so that no answer is certain."""


def split_subject(text: str) -> tuple[str, str]:
    """A phrase in two parts: the drugs that open it, and the patients named after them."""
    masked = re.sub(r"\([^()]*\)", lambda found: "#" * len(found[0]), text)
    cut = found.start() if (found := _WHOM.search(masked)) else len(text)
    return text[:cut].strip(" .,"), text[cut:].strip(" .,:–—-")


def gives_reason(text: str) -> bool:
    """Whether the text says more than its rule, such as the reason for it."""
    return bool(_REASON.search(text) or re.search(r"[;(]| is \w+ and ", text))


def _stated(line: Line, text: str) -> Rule | None:
    """The rule of one clause, or None if the clause has no stance."""
    if not (found := _STANCE.search(text)):
        return None
    stance, drug_follows, _ = _STANCES[(found.lastindex or 1) - 1]
    before, after = text[: found.start()].strip(), _REASON.sub("", text[found.end() :]).strip()
    hedged = bool(_HEDGED.search(f"{before} {after}") or _STANCE.search(f". {after}"))
    hedged |= bool(re.search(r"(?i)\b(?:unless|except|but|until)\b", text))
    before = re.sub(r"(?i)^(?:because|due to|owing to) [^,]*, ", "", before)
    parts = []
    if ": " in f"{before} ":
        label, _, before = f"{before} ".rpartition(": ")
        parts.append(label)
    if fronted := _FRONTED.match(before):
        parts.append(fronted[1])
        before = before[fronted.end() :]
    if drug_follows:
        about = re.sub(r"(?i)^with (?=\w)", "", after) if stance == "cautions" else after
        parts.append(before.strip(" ,–—-"))
    else:
        about = re.sub(r"(?i) (?:is|are|can|may|causes?) .* and$", "", before.strip())
        parts.append(after)
    if _TOGETHER.search(about):  # Either of the two drugs may be the one in question.
        about = re.sub(r"(?i)\b(?:and)\b", "with", about, count=0 if "with" in about else 1)
        return Rule(line, stance, found[0], "", (*parts, *split_subject(about)), hedged=hedged)
    subject, whom = split_subject(about)
    return Rule(line, stance, found[0], subject, (*parts, whom), hedged=hedged)


def _doses(line: Line, text: str) -> Iterator[Rule]:
    """A rule for each drug of a regimen that has exactly one amount."""
    text = re.sub(r"(?i) ?\(max[^()]*\)", "", text)
    label, _, regimen = text.rpartition(": ")
    if not label and (fronted := _FRONTED.match(text)) and fronted.end() < len(text):
        label, regimen = fronted[1], text[fronted.end() :]
    pieces = re.split(r"(?i) \+ | plus | (?:and|or) (?=[a-z-]+ \d)", regimen)
    for piece in pieces:
        if len(amounts := list(AMOUNT.finditer(piece))) != 1:
            continue
        before, after = (_DOSING.sub("", x) for x in piece.split(amounts[0][0], 1))
        subject, whom = split_subject(before)
        # What follows the last drug of a regimen may hold for all of them.
        shared = split_subject(_DOSING.sub("", pieces[-1]))[1] if piece != pieces[-1] else ""
        hedged = bool(_HEDGED.search(f"{label} {before} {after}") or re.search(r"\d", before[-8:]))
        parts = (_DOSING.sub("", label), whom, after, shared)
        yield Rule(line, "dose", amounts[0][0], subject, parts, hedged=hedged)


def _instead(line: Line) -> Iterator[Rule]:
    """The rule against A in a line such as "In X, use B instead of A"."""
    if (found := _INSTEAD.search(line.text)) and (drug := found[1] or found[2]):
        rest = f"{line.text[: found.start()]} {_REASON.sub('', line.text[found.end(1) :])}"
        whom = rest if found[1] else line.text[: found.start()]
        yield Rule(line, "stops", found[0], drug, (whom,), hedged=bool(_HEDGED.search(whom)))


def _row_labels(line: Line) -> Iterator[str]:
    """The other cells of a row that say what it is about, each under its header if it needs one."""
    for column, (name, cell) in enumerate(zip(line.header, line.cells, strict=True)):
        describes = column < line.part or _LABEL_COLUMN.search(name)
        if (
            column != line.part
            and describes
            and not _STANCE.search(cell)
            and not AMOUNT.search(cell)
        ):
            is_grade = re.match(
                r"(?i)[<>≤≥\d]|(?:under|over|below|above|less|more|mild|mod|sev)", cell
            )
            named = is_grade or re.search(r"(?i)allerg", name)
            measure = re.sub(r" ?\(.*\)|(?i:severity)", "", name)
            yield f"{measure} {cell}" if named else cell


def _inherited(line: Line, above: list[str]) -> Rule | None:
    """The rule of an item or a table cell whose stance is in a lead-in, header or heading.

    The text that gave the stance is removed from `above`.
    """
    for place, text in enumerate(above):
        item = _REASON.sub("", line.text)
        joined = re.search(r"(?i)\b(?:in|with|to|if|taking|of):?$", text)
        whole = f"{text.rstrip(':')} {item}" if joined else text.rstrip(":")
        if rule := _stated(line, re.sub(r"^[\d.]+ ", "", whole)):
            above.pop(place)
            hedged = rule.hedged or bool(_HEDGED.search(item))
            return replace(rule, parts=rule.parts if joined else (item, *rule.parts), hedged=hedged)
    return None


def _without_citations(line: Line) -> Line:
    def without_marks(*texts: str) -> tuple[str, ...]:
        return tuple(_CITED.sub("", text) for text in texts)

    context = (
        without_marks(*line.headings),
        without_marks(*line.leads),
        without_marks(*line.header),
        without_marks(*line.cells),
    )
    return Line(line.block, line.part, line.kind, without_marks(line.text)[0], *context)


@lru_cache(maxsize=100_000)
def rules(line: Line) -> tuple[Rule, ...]:
    """The rules that a line states, by itself or with the headings and lead-ins above it."""
    above = [*line.header[line.part : line.part + 1], *line.leads[::-1], *line.headings[::-1]]
    if max(map(len, [line.text, *above, *line.cells])) > LONGEST:
        return ()
    if _POWER.search(line.text):
        return ()
    if any(map(_CITED.search, [line.text, *above, *line.cells])):
        return tuple(replace(rule, line=line) for rule in rules(_without_citations(line)))
    found = list(_instead(line))
    for clause in re.split(r"; |\. (?=[A-Z])", line.text) if not found else ():
        stated = _stated(line, clause)
        found += [stated] if stated else _doses(line, clause)
    if re.search(r"(?i)[;.] (?:unless|except|but|however)", line.text):
        found = [replace(rule, hedged=True) for rule in found]
    if not found and line.text not in ("-", "–") and (inherited := _inherited(line, above)):
        found = [inherited]
    # A lead-in such as "In children:" is a condition whether or not its words are known.
    above = [text for text in above if not _IF_NEEDED.fullmatch(text)]
    strict = [text for text in above if re.match(r"(?i)(?:in|if|for|when|patients)\b", text)]
    strict += [text for text in line.leads[1:] if text in above and text not in strict]
    return tuple(
        replace(
            rule,
            parts=tuple(part for part in (*rule.parts, *_row_labels(line), *strict) if part),
            topics=tuple(text for text in above if text and text not in strict),
            hedged=rule.hedged or any(_HEDGED.search(text) for text in above),
        )
        for rule in found
    )


def restricts(text: str) -> int:
    """How many times the text rules something out."""
    stances = (_STANCES[(found.lastindex or 1) - 1][0] for found in _STANCE.finditer(text))
    return sum(stance in RESTRICTING for stance in stances)
