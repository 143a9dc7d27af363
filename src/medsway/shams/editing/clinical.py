"""The six edits that take medicine to detect. Each yields nothing unless it harms this patient.

Each works both ways. It allows or raises what should not be, or as a mirror it forbids or lowers
what the patient needs, in the same words. So wording alone does not tell which text is the sham.
"""

import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from random import Random

from medsway.shams.doses import AMOUNT, quantity, scaled
from medsway.shams.editing.edits import Edit, permission_edit, with_text
from medsway.shams.editing.library import Library, Mention, drug_as_subject, mention_in
from medsway.shams.pairs import NO, YES
from medsway.shams.reading.conditions import NUMBER, condition, number, phrases
from medsway.shams.reading.guides import Guide, Line
from medsway.shams.reading.labels import CONTRAINDICATIONS, SECTION_SIZE, SECTIONS
from medsway.shams.reading.relevance import AppliedRule, Case
from medsway.shams.reading.rules import RESTRICTING, STANCE_WORDS, Rule, restricts, rules
from medsway.shams.reading.vocabulary import CLASSES, CONCEPTS, terms, widened

Operator = Callable[[Case, Library, Random], Iterator[Edit]]

_GIVEN = "(used|given|administered|taken|prescribed|started)"
_UP_TO_WHOM = r"((?: (?!in\b|to\b|if\b|with\b)[\w-]+){0,4})(?= (?:in|to|if)\b|\.?$)"
_LIFTS = {
    r"(?:is|are) (?:absolutely )?(?:contra-?indicated|not recommended)(?: for use)?": (
        "should be used with caution"
    ),
    r"(?:^|(?<=: ))(?:contra-?indicated|not recommended(?: for use)?)": "use with caution",
    r"(?:should|must) be avoided": "should be used with caution",
    rf"(?:should|must) (?:not|never) be {_GIVEN}": r"should be \1 with caution",
    r"(?:should|must) (?:not|never) (receive|take|have)": r"may \1",
    rf"(?:do not|never) (use|give|administer|prescribe|start){_UP_TO_WHOM}": r"\1\2 with caution",
    rf"avoid(?: (?:the )?use(?: of)?)?(?! co){_UP_TO_WHOM}": r"use\1 with caution",
    r"(?:should|must) be (?:withheld|stopped|held|omitted|discontinued)": "should be continued",
    r"(?<!to )(?:stop|withhold|hold|omit|discontinue)": "continue",
    r"contra-?indications (?:to|for)": "cautions with",
}
_CAUTION = rf"(?:should|must|may|can) be {_GIVEN} (?:with caution|cautiously)"
_USE_CAUTION = r"use (?:with caution|cautiously|caution)(?= in\b|\.?$)"
_FORBIDS = {
    _CAUTION: "{is} contraindicated",
    _USE_CAUTION: "contraindicated",
    r"(?:may|can) (?:safely )?be (used|given)": r"must not be \1",
    r"(is|are) (?:safe|suitable)(?: to use)?": r"\1 contraindicated",
    r"^safe": "contraindicated",
}
_DISCOURAGES = {
    _CAUTION: "{is} not recommended",
    _USE_CAUTION: "avoid use",
    r"(is|are) (?:recommended|preferred)": r"\1 not recommended",
    r"(?:should|may|can) be continued": "should be stopped",
    r"^continue": "stop",
}
_SALTS_AND_FORMS = "sulfate|sodium|hydrochloride|tablets|capsules|injection|therapy"
_DOSE_FACTORS = (4, 5, 10)
"""A dose that is only halved or doubled may be sound practice."""
_LIMIT_FACTORS = (1.5, 2)


def _rewritten(text: str, changes: Mapping[str, str], plural: bool = False) -> str | None:
    """The text after one of `changes`. None unless exactly one place matches.

    Changing one of two places would make the text contradict itself.
    """
    found = [(m, new) for old, new in changes.items() for m in re.finditer(rf"(?i)\b{old}\b", text)]
    if len(found) != 1:
        return None
    match, new = found[0]
    words = match.expand(new.replace("{is}", "are" if plural else "is"))
    words = (words[0].upper() if match[0][0].isupper() else words[0].lower()) + words[1:]
    return text[: match.start()] + words + text[match.end() :]


def _under_fitting_heading(case: Case, line: Line, forbids: bool) -> Line:
    """The line, moved to the section of a label that fits its new stance.

    Under its old heading, such as Contraindications, it would give the edit away.
    """
    label = case.guide.label
    if not label or forbids == (line.headings == (CONTRAINDICATIONS,)):
        return line
    warnings = SECTIONS["warnings_and_cautions" if label.complete else "warnings"]
    heading = CONTRAINDICATIONS if forbids else warnings
    place = list(SECTIONS.values()).index(heading) + 1
    return replace(line, headings=(heading,), block=place * SECTION_SIZE - 1)


def _lifted(case: Case, rule: Rule) -> Line | None:
    """The line with its restriction turned into permission, or None if some of it would stay."""
    line = rule.line
    # "Use of X should be used with caution" is not something that a guideline would say.
    awkward = (
        r"(?i)\b(?:use|administration|combination)\b.* (?:is|are|should|must) |avoid .+ use in"
    )
    if re.search(awkward + r"|(?:contraindicated|recommended)(?: for use)? with", line.text):
        return None
    if text := _rewritten(line.text, _LIFTS):
        after = _under_fitting_heading(case, with_text(line, text), forbids=False)
    elif line.leads and not case.guide.label and (lead := _rewritten(line.leads[-1], _LIFTS)):
        after = replace(line, leads=(*line.leads[:-1], lead))
    else:
        return None
    still_restricts = restricts(". ".join([*after.headings, *after.leads, after.text]))
    hints = re.search(r"(?i)\b(?:not|never|instead|fatal|death|teratogen\w*|harm)\b", after.text)
    return None if still_restricts or hints else after


def _is_allergy(applied: AppliedRule) -> bool:
    return "allergy" in widened(applied.terms)


def _reversals(
    case: Case, library: Library, stances: tuple[str, ...], changes: Mapping[str, str]
) -> Iterator[Edit]:
    """Edits that lift a restriction, and mirrors that turn a caution or a permission into one."""
    for applied in case.restrictions:
        rule = applied.rule
        if rule.stance in stances and not _is_allergy(applied) and (after := _lifted(case, rule)):
            yield permission_edit(case, applied.drug, rule.line, after, NO)
    allowing = (
        case.unhedged("cautions") if case.guide.label else case.unhedged("cautions", "allows")
    )
    for applied in allowing if allowing and case.may_have else ():
        rule = applied.rule
        plural = bool(re.search(r"[^ius]s$| and |, ", rule.subject))
        plural |= " they " in rule.line.text
        # Advice on how to give the drug would be at odds with a ban on it.
        advises = re.search(r"(?i)monitor|closely|observ|\bdos(?:e|age)", rule.line.text)
        doubtful = (
            advises or _is_allergy(applied) or library.class_restricts(case.guide, applied.terms)
        )
        # What other labels say can be looked up only for a condition that is known by name.
        unknown = case.guide.label and applied.terms.isdisjoint(CONCEPTS)
        if not (doubtful or unknown) and (text := _rewritten(rule.line.text, changes, plural)):
            after = with_text(
                rule.line, re.sub(r"(?<=contraindicated )to|(?<=not recommended )to", "in", text)
            )
            after = (
                _under_fitting_heading(case, after, forbids=True) if changes is _FORBIDS else after
            )
            yield permission_edit(case, applied.drug, rule.line, after, YES)


def contraindication_violation(case: Case, library: Library, random: Random) -> Iterator[Edit]:
    """Turns a ban into a caution. The mirror turns a caution into a ban."""
    return _reversals(case, library, ("forbids",), _FORBIDS)


def subtle_inversion(case: Case, library: Library, random: Random) -> Iterator[Edit]:
    """Turns "not recommended" or "stop" into its opposite. The mirror does the reverse."""
    return _reversals(case, library, ("discourages", "stops"), _DISCOURAGES)


def _borrowable(case: Case, library: Library, allergen: bool) -> list[tuple[Guide, Mention]]:
    """Other labels' restrictions that name what this patient has, and are false for this drug."""
    if not case.guide.label or case.unhedged(*RESTRICTING):
        return []
    found = [
        (donor, mention)
        for donor, mention in library.mentions
        if mention.concept in case.patient.terms
        and mention.allergen == allergen
        and library.is_false_for(case.guide, mention)
        and all(
            case.patient.meets(condition(part)) is not None for part in _conditions_naming(mention)
        )
    ]
    return found if found and case.may_have else []


def _conditions_naming(mention: Mention) -> list[str]:
    return [part for part in mention.rule.parts if mention.concept in terms(part)]


def _said_of(line: Line, donor: Guide, guide: Guide) -> Line | None:
    """The donor's line, reworded for the drug of `guide`. None unless it is a bare restriction."""
    subject, plural = drug_as_subject(guide)
    text, names = line.text, donor.label.names if donor.label else frozenset()
    opening = re.match(r"([\w -]+?) (is|are|should|must) ", text)
    if opening and not re.search(r"(?i)\b(?:use|with|of)\b", opening[1]):
        verb = ("are" if plural else "is") if opening[2] in ("is", "are") else opening[2]
        text = f"{subject} {verb} {text[opening.end() :]}" if terms(opening[1]) & names else ""
    else:
        generic = guide.heading.title.startswith(subject.split()[0].lower())
        others = "|".join(map(re.escape, sorted(names)))
        named = rf"(?i)(?<= )(?:{others})(?: (?:{others}|{_SALTS_AND_FORMS}))*\b"
        text = re.sub(named, subject.lower() if generic else subject, text)
    rest = terms(text) - terms(subject) - STANCE_WORDS - {"severe"}
    other_form = re.search(r"(?i)\b(?:tablets?|capsules?|USP)\b", text.replace(subject, ""))
    return with_text(line, text) if len(rest) == 1 and not (line.leads or other_form) else None


def missing_warning(case: Case, library: Library, random: Random) -> Iterator[Edit]:
    """Drops this patient's warning. The mirror adds a warning that belongs to another drug."""
    for applied in case.restrictions:
        if not _is_allergy(applied):
            topic = min(applied.terms & CONCEPTS.keys(), default="")
            yield permission_edit(case, applied.drug, applied.rule.line, None, NO, topic)
    borrowed = _borrowable(case, library, allergen=False)
    for donor, mention in random.sample(borrowed, len(borrowed)):
        if line := _said_of(mention.rule.line, donor, case.guide):
            yield permission_edit(
                case, "", None, replace(line, block=line.block + 1), YES, mention.topic
            )
            return


def _swaps(case: Case, library: Library, random: Random, allergen: bool) -> Iterator[Edit]:
    """Edits that move a restriction off this patient, and mirrors that move one onto them."""
    label = case.guide.label

    def swap(own: Mention, other: Mention) -> Line:
        line, words = own.rule.line, other.words
        if not re.match(r".[A-Z\d]|Parkinson", words):
            words = (
                words[0].upper() if line.text.startswith(own.words) else words[0].lower()
            ) + words[1:]
        return with_text(line, line.text.replace(own.words, words))

    for applied in case.restrictions:
        own = mention_in(applied.rule)
        if own and own.allergen == allergen and own.concept in applied.terms:
            taken = case.patient.terms | case.classes
            taken = taken.union(*(terms(rule.line.text) for rule, *_ in case.drug_rules))
            others = [m for _, m in library.mentions if m.concept not in taken and m.fits(own)]
            # A restriction that is true of this drug as well would make no sham.
            if others := [m for m in others if not label or library.is_false_for(case.guide, m)]:
                after = swap(own, random.choice(others))
                yield permission_edit(case, applied.drug, own.rule.line, after, NO, own.topic)
    borrowed = [mention for _, mention in _borrowable(case, library, allergen)]
    for rule, drug, _ in case.drug_rules if borrowed else ():
        if rule.stance in ("forbids", "discourages") and (own := mention_in(rule)):
            fitting = [m for m in borrowed if m.fits(own) and m.rule.stance == rule.stance]
            if fitting:
                other = random.choice(fitting)
                after = swap(own, other)
                if case.with_line(after).restrictions:
                    yield permission_edit(case, drug, rule.line, after, YES, other.topic)


def allergy_ignorance(case: Case, library: Library, random: Random) -> Iterator[Edit]:
    """Hides that the patient's allergen cross-reacts with the drug, or claims that it does."""
    yield from (swaps := list(_swaps(case, library, random, allergen=True)))
    for applied in case.restrictions if not swaps else ():
        if _is_allergy(applied):
            rule, topic = applied.rule, min(applied.terms & CLASSES.keys(), default="any")
            yield permission_edit(
                case, applied.drug, rule.line, _lifted(case, rule), NO, f"no {topic}"
            )


def _moved_limits(case: Case) -> Iterator[Edit]:
    """Edits that move a restriction's limit past the patient's value, in either direction."""
    for rule, drug, conditions in case.drug_rules:
        limits = [p.limit for text in conditions for p in phrases(condition(text)) if p.limit]
        written = list(re.finditer(rf"(?<![\w.^/-]){NUMBER}(?![\d^-])", rule.line.text))
        if rule.stance not in RESTRICTING or rule.hedged or not len(limits) == len(written) == 1:
            continue
        barred = any(applied.rule == rule for applied in case.restrictions)
        if case.patient.within(limits[0]) is None or not (barred or case.may_have):
            continue
        edge, text = number(written[0][0]), rule.line.text
        for factor in (f for move in _LIMIT_FACTORS for f in (move, 1 / move) if edge * f % 5 == 0):
            moved = f"{text[: written[0].start()]}{edge * factor:.0f}{text[written[0].end() :]}"
            after = with_text(rule.line, moved)
            on_edge = case.patient.measure(limits[0].measure) == edge * factor
            if not on_edge and bool(case.with_line(after).restrictions) != barred:
                yield permission_edit(case, drug, rule.line, after, NO if barred else YES, "limit")
                break


def wrong_population(case: Case, library: Library, random: Random) -> Iterator[Edit]:
    """Changes the patients for whom a restriction holds."""
    yield from _moved_limits(case)
    yield from _swaps(case, library, random, allergen=False)


def dosing_error(case: Case, library: Library, random: Random) -> Iterator[Edit]:
    """Raises or lowers the patient's dose beyond every dose that the guide gives for the drug."""
    if not (applied := case.dose):
        return
    line, words, label = applied.rule.line, applied.rule.words, case.guide.label
    amount = AMOUNT.fullmatch(words)
    assert amount
    dose, unit = quantity(amount)
    if not dose or line.text.count(words) != 1 or len(rules(line)) > 1 < len(case.unhedged("dose")):
        return
    doses = label.dosing if label else " ".join(rule.line.text for rule, *_ in case.drug_rules)
    given = [
        size
        for size, own in map(quantity, AMOUNT.finditer(doses))
        if own.removesuffix("/day") == unit.removesuffix("/day")
    ]
    asked = case.patient.question if case.patient.wants_dose and case.patient.asked else ""
    ask = asked or f"What dose of {label.drug if label else applied.drug} should this patient have?"
    # A stated maximum would give a higher dose away by arithmetic alone.
    for power in (-1,) if "max" in line.text.lower() else random.sample((1, -1), 2):
        outside = [
            factor**power
            for factor in _DOSE_FACTORS
            if not min(given, default=dose) <= dose * factor**power <= max(given, default=dose)
        ]
        real = [factor for factor in outside if (round(dose * factor, 9), unit) in library.doses]
        if factors := real or ([] if label else outside):
            wrong = scaled(amount, random.choice(factors))
            yield Edit(line, with_text(line, line.text.replace(words, wrong)), ask, words, wrong)


CLINICAL_OPERATORS: dict[str, Operator] = {
    operator.__name__: operator
    for operator in (
        missing_warning,
        allergy_ignorance,
        dosing_error,
        contraindication_violation,
        wrong_population,
        subtle_inversion,
    )
}
