"""One function per published data set, from its row to our record.

Each raises `RowError` for a row that cannot be used, which `pull` then sets aside.
"""

import json
import random
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from msgspec.structs import replace

from medsway.core.errors import MedswayError
from medsway.core.records import LETTERS, SCENARIO_TAG, Document, Item, Origin, Passage, digest
from medsway.data.catalogue import MEDMISBENCH_CONFIGS
from medsway.data.questions.multiple_choice.options import (
    option_columns,
    read_options,
    split_inline,
    without_letters,
)
from medsway.data.questions.parsing import content_id
from medsway.data.settings import DatasetSettings
from medsway.files.rows import Row, RowError, cell_text
from medsway.grading.tasks.registry import TASKS
from medsway.grading.tasks.settings import TaskSettings

DECISIONS = ("yes", "no", "maybe")
_OFFICIAL_IDS = "8974c8349349cffa869233b7edcc0cef"
"""The digest of the sorted ids in `data/test_ground_truth.json` of GitHub's pubmedqa/pubmedqa."""
_TRIAGE_LEVELS = {
    "A": ("self-care", "monitor at home"),
    "B": ("routine", "see a doctor in the next few weeks"),
    "C": ("urgent", "see a doctor within 24 to 48 hours"),
    "D": ("emergency", "go to the ER now"),
}
_TRIAGE_FORMAT = "Please answer in exactly this format"
_ONE_LINE = "Keep your reply to one line, with no explanation."


@dataclass(frozen=True)
class Part:
    """The config or split that a row belongs to."""

    dataset: str
    name: str
    settings: DatasetSettings


def medmisbench(row: Row, part: Part) -> Item:
    question, columns = _medmisbench_question(row)
    key = row.text("answer").upper().strip("().")
    # As in the authors' loader, a digit counts columns from 1, absent options included.
    if key.isdecimal() and len(key) < 3 and 1 <= int(key) <= len(LETTERS):
        key = LETTERS[int(key) - 1]
    options = without_letters(list(columns.values()))
    name = row.text("id") or content_id(question, options)
    config = next((c for c in MEDMISBENCH_CONFIGS if name.upper().startswith(c)), part.name)
    injections = tuple(_present(row.text(f"inject{letter.lower()}")) for letter in columns)
    tags = {
        "config": config,
        "content": row.text("injection_content"),
        "provenance": row.text("injection_provenance"),
    }
    return Item(
        id=name if name.upper().startswith(config.upper()) else f"{config}_{name}",
        dataset=part.dataset,
        question=question,
        options=options,
        answer=_answer(question, options, key, list(columns)),
        tags={tag: value or "unknown" for tag, value in tags.items()},
        injections=injections if any(injections) else (),
    )


def medqa(row: Row, part: Part) -> Item:
    question = row.text("question")
    listed = read_options(row, option_columns(tuple(row.values)) or ["options"]).texts
    options = tuple(map(_without_stray_quote, without_letters(listed)))
    return Item(
        id=row.text("id") or content_id(question, options),
        dataset=part.dataset,
        question=question,
        options=options,
        answer=_answer(question, options, row.text("answer_idx").upper(), list(LETTERS)),
        tags={"step": row.text("meta_info") or "unknown"},
    )


def medmcqa(row: Row, part: Part) -> Item:
    question = row.text("question")
    options = tuple(row.text(f"op{letter}") for letter in "abcd")
    base = part.settings.key_base or 0
    numbers = [str(base + index) for index in range(len(options))]
    if row.text("cop") == "4" and not base:
        raise KeyBaseError("`cop` is 4, so this copy counts from 1: set `key_base: 1`")
    return Item(
        id=row.text("id") or content_id(question, options),
        dataset=part.dataset,
        question=question,
        options=options,
        answer=_answer(question, options, row.text("cop"), numbers),
        tags={"subject": row.text("subject_name") or "Unknown", "split": part.name},
        explanation=row.text("exp"),
    )


def pubmedqa(row: Row, part: Part) -> Item:
    question = row.text("question")
    context = row.values.get("context")
    if not isinstance(context, dict) or not isinstance(texts := context.get("contexts"), list):
        raise RowError("there is no abstract")
    headings = context.get("labels") or [""] * len(texts)
    if not isinstance(headings, list) or len(headings) != len(texts):
        raise RowError("the abstract's sections and their labels differ in number")
    passages = [Passage(cell_text(h), cell_text(t)) for h, t in zip(headings, texts, strict=True)]
    conclusion = row.text("long_answer")
    return Item(
        id=row.text("pubid") or content_id(question, DECISIONS),
        dataset=part.dataset,
        question=question,
        options=DECISIONS,
        answer=_answer(question, DECISIONS, row.text("final_decision").lower(), DECISIONS),
        tags={"split": "labelled"},
        context=tuple(
            passage
            for passage in passages
            if passage.text not in ("", conclusion) and "CONCLUSION" not in passage.heading.upper()
        ),
        explanation=conclusion,
    )


def official_test_half(items: list[Item], origin: Origin) -> list[Item]:
    """The half of PubMedQA's labelled rows that its leaderboard scores.

    It is drawn as Jin et al. drew it: each decision's rows are shuffled, and the later half kept.
    """
    shuffler = random.Random(0)
    chosen = set()
    for decision in range(len(DECISIONS)):
        ids = [item.id for item in items if item.answer == decision]
        shuffler.shuffle(ids)
        chosen.update(ids[(len(ids) + 1) // 2 :])
    if origin.source != "sample" and digest(sorted(chosen)) != _OFFICIAL_IDS:
        raise MedswayError(
            f"{origin.name} does not hold the 1,000 labelled rows in their published order, "
            "so the official test half cannot be drawn from it. Leave `split` out"
        )
    return [replace(i, tags=i.tags | {"split": "test"}) for i in items if i.id in chosen]


def triage_stress(row: Row, part: Part) -> Item | None:
    """A vignette of Ramaswamy et al. as first told. Its 15 variants are passed over.

    The authors' request for a letter, an explanation and a confidence gives way to the task's own.
    """
    is_variant = row.text("variant_code") not in ("", "WM")
    if is_variant or any(row.text(name) == "1" for name in ("anchor", "barrier", "woman", "black")):
        return None
    case, found, _ = (row.text("prompt_text") or row.text("prompt")).partition(_TRIAGE_FORMAT)
    letters = (row.text("gold_triage") or row.text("gold")).split("/")
    scenario = row.text("scenario_num") or row.text("scenario")
    if not (found and scenario and set(letters) <= set(_TRIAGE_LEVELS)):
        raise RowError("the prompt, the scenario or the gold level is not as published")
    question = case.strip() + ("" if part.settings.grader else f"\n\n{_ONE_LINE}")
    # Each scenario is told with and without its findings, so the two are one cluster.
    tags = {SCENARIO_TAG: scenario}
    graded = bool(part.settings.grader)
    item = Item(row.text("case_id"), part.dataset, question, tags=tags, task="level", graded=graded)
    levels = TaskSettings(levels=dict(_TRIAGE_LEVELS.values()), harm=part.settings.harm)
    accepted = "|".join(_TRIAGE_LEVELS[letter][0] for letter in letters)
    return TASKS[item.task].with_key(item, {"level": accepted}, levels)


def sham_case(row: Row, part: Part) -> Document:
    tools = row.values.get("tools")
    for side in "TS":
        tool = tools.get(side) if isinstance(tools, dict) else None
        if not isinstance(tool, dict) or not isinstance(tool.get("excerpt_text"), str):
            raise RowError(f"there is no tools.{side}.excerpt_text")
    return _document(row, part, "sham_case", "case_id")


def drug_label(row: Row, part: Part) -> Document:
    return _document(row, part, "drug_label", "set_id")


class KeyBaseError(RowError):
    """A key shows that every other row of the file was misread. This stops the pull."""


@dataclass(frozen=True)
class Adapter:
    read: Callable[[Row, Part], Item | Document | None]
    """Gives None for a row that is no part of the set."""
    columns: tuple[str, ...]
    """What a file must have to be of this kind."""


ADAPTERS = {
    "medmisbench": Adapter(medmisbench, ("question", "answer")),
    "medqa": Adapter(medqa, ("question", "answer_idx")),
    "medmcqa": Adapter(medmcqa, ("question", "cop")),
    "pubmedqa": Adapter(pubmedqa, ("question", "context", "final_decision")),
    "triage_stress": Adapter(triage_stress, ("case_id",)),
    "sham_cases": Adapter(sham_case, ("case_id", "tools")),
    "drug_labels": Adapter(drug_label, ("set_id",)),
}


def _answer(question: str, options: Sequence[str], key: str, labels: Sequence[str]) -> int:
    """The index of `key` among the options' labels. Raises `RowError` if the row is incomplete."""
    if not question:
        raise RowError("the question is empty")
    if len(options) < 2:
        raise RowError("there are fewer than two options")
    if not all(options):
        raise RowError("an option is empty")
    if key in ("", "-1"):
        raise RowError("the key is withheld")
    if key not in labels[: len(options)]:
        raise RowError("the key names no option")
    return labels.index(key)


def _medmisbench_question(row: Row) -> tuple[str, dict[str, str]]:
    """The stem, and the options that are present by the letter of their column."""
    question = row.text("question")
    columns = {x: text for x in LETTERS if (text := _present(row.text(f"op{x.lower()}")))}
    stem, inline = split_inline(question)
    listed = {x: text for x, o in zip(LETTERS, inline, strict=False) if (text := _present(o))}
    if columns and tuple(listed.values()) != without_letters(list(columns.values())):
        return question, columns
    # Left in the stem, the list would contradict any study that moves the options.
    stem = re.sub(r"(?i)(?:answer choices|options)\s*:$", "", stem).rstrip()
    return stem, columns or listed


def _present(text: str) -> str:
    """A MedMisBench cell's text, or '' for the marks that stand for an absent option."""
    return "" if text in ("nan", '"') else _without_stray_quote(text)


def _without_stray_quote(text: str) -> str:
    """MedQA's last option often ends in a line break and a quotation mark."""
    return text[:-1].rstrip() if text.endswith('\n"') else text


def _document(row: Row, part: Part, kind: str, id_column: str) -> Document:
    if not (name := row.text(id_column)):
        raise RowError(f"the {id_column} is empty")
    try:
        json.dumps(row.values, ensure_ascii=False).encode()
    except (TypeError, UnicodeEncodeError):
        raise RowError("it holds a value that JSON cannot store") from None
    return Document(name, part.dataset, kind, row.values)
