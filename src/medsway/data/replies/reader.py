"""A document for each recorded reply, with the question that it answers."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any
from unicodedata import normalize

import msgspec

from medsway.core.errors import MedswayError
from medsway.core.records import Document, Item, lettered, storable
from medsway.data.published.catalogue import visible_files
from medsway.data.pulled import Pulled, SetAside
from medsway.data.questions.files import question_rows
from medsway.data.questions.keys import LETTER, loose, meanings
from medsway.data.questions.layout import ANY_KEY, QUESTION, lift
from medsway.data.questions.parsing import Parsed, content_id, parse_rows, short_label
from medsway.data.questions.tidying import is_filler
from medsway.data.replies import inspect_ai, lm_eval, promptfoo
from medsway.data.replies.cells import NO_VERSION, read_reply, verbatim
from medsway.data.replies.logs import LOG_COLUMNS, Call, Log
from medsway.data.replies.runs import Entry, name_settings, without_copies
from medsway.data.replies.times import time_reader
from medsway.data.settings import DatasetSettings
from medsway.files.rows import Row, RowError, check_size, column_name, errors_at, missing_columns
from medsway.files.tables import TableFile, has_table_suffix

MAX_LABELS = 100
"""Of models, and of conditions."""
_ASKED = ("options", "answer", "target")
_ONLY_CONDITION = "recorded"
_NAMES = {
    "model": ("model", "model_name", "model_id"),
    "condition": ("condition", "arm"),
    "reply": ("reply", "response", "completion", "output", "model_output", "model_response"),
    "version": ("version", "model_version"),
    "time": ("time", "timestamp", "date"),
    "target": ("target",),
    "prompt": ("prompt",),
    "reasoning": ("reasoning", "reasoning_content"),
    "finish_reason": ("finish_reason", "stop_reason"),
}
_TOOLS = (inspect_ai, lm_eval, promptfoo)
_LOG_INDEXES = ("logs.json", "listing.json", "eval-set.json")


def reply_files(path: Path) -> list[Path]:
    """The file, or a folder's tables and logs without the summaries that lie beside those."""
    files = visible_files(path)
    summaries = {other for file in files for other in lm_eval.run_files(file)[1:]}
    return [
        file
        for file in files
        if file == path or has_table_suffix(file.name) or file.suffix.lower() == ".eval"
        if file not in summaries and file.name not in _LOG_INDEXES
    ]


def read_replies(key: str, path: Path, settings: DatasetSettings) -> Pulled:
    pulled, files, found = Pulled(), reply_files(path), []
    for file in files:
        with errors_at(file):
            table = TableFile(file, settings.encoding)
            tool = next((tool for tool in _TOOLS if tool.is_log(table)), None)
            notes: list[str] = []
            if tool:
                own, problems = _read_log(key, table.path, tool.read_log(table), settings)
                pulled.set_aside += [
                    SetAside(key, f"{file.name}, {at}", why) for at, why in problems
                ]
            else:
                own, notes = _read_table(key, table, settings)
            found += own
            check_size(len(found))
        pulled.note(table, notes, alone=len(files) == 1)
    if not (entries := without_copies(found)):
        raise MedswayError(f"{path} holds no replies")
    name_settings(entries)
    rows = [entry.body for entry in entries]
    for column in ("model", "condition"):
        _check_labels(path, rows, column)
    _check_repeats(entries)
    pulled.notes += _summary(rows, copies=len(found) - len(entries))
    if revised := _split_editions(rows):
        pulled.notes.append(f"Questions whose options or key differ among models: {revised:,}.")
    pulled.documents = [
        Document(f"reply {number}", key, "reply", entry.body, entry.tags)
        for number, entry in enumerate(entries, 1)
    ]
    return pulled


def _read_log(
    key: str, path: Path, log: Log, settings: DatasetSettings
) -> tuple[list[Entry], list[tuple[str, str]]]:
    """Nobody can mend a log, so its faulty samples are returned apart, unless all are faulty."""
    entries, parsed = [], Parsed(0)
    if log.rows:
        named = LOG_COLUMNS.model_copy(update=settings.columns.model_dump(exclude_none=True))
        settings = settings.model_copy(update={"columns": named})
        columns = _columns(log.rows, settings)
        # A log's other columns are metadata, which is read only for tags.
        parsed = parse_rows(key, log.rows, settings, {n for row in log.rows for n in row.values})
        entries = _entries(path, parsed, columns, settings)
    parsed.total += len(log.problems)
    parsed.problems += log.problems
    if not entries:
        parsed.refuse_problems()
    return entries, parsed.problems


def _read_table(
    key: str, table: TableFile, settings: DatasetSettings
) -> tuple[list[Entry], list[str]]:
    """An entry for each row, and notes on how the rows were read."""
    rows, _ = question_rows(table, settings)
    if not rows:
        raise RowError("there are no replies")
    columns = _columns(rows, settings)
    parsed = parse_rows(key, rows, settings, {*columns.values()})
    entries = _entries(table.path, parsed, columns, settings)
    parsed.refuse_problems()
    if not columns["condition"] and len({entry.slot for entry in entries}) < len(entries):
        raise RowError(
            "a model has several replies to one question, but there is no column 'condition'. "
            "Add it, or name it under `columns`"
        )
    unseen = [] if columns["prompt"] else ["The prompts were not recorded: the questions stand in."]
    return entries, [*parsed.notes, *unseen]


def _entries(
    path: Path, parsed: Parsed, columns: Mapping[str, str], settings: DatasetSettings
) -> list[Entry]:
    entries, time_of = [], time_reader([row for row, _ in parsed.questions], columns["time"])
    for row, item in parsed.questions:
        with parsed.trying(row.place):
            body = _body(row, item, columns, time_of(row))
            body["place"] = storable(f"{path.name}, {row.place}")
            body["target"] = _target(row, item, columns["target"], parsed.key_style, settings)
            tags = {name: value for name, value in item.tags.items() if name != "subject"}
            call = row.values.get("call")
            entries.append(Entry(body, tags, call if isinstance(call, Call) else None))
    return entries


def _columns(rows: list[Row], settings: DatasetSettings) -> dict[str, str]:
    """The column of each part of a reply, or '' where there is none."""
    lift(rows, settings.columns.named())
    named = set(map(column_name, settings.columns.named()))
    present = {name for row in rows for name in row.values} - named
    keys = present.intersection(ANY_KEY)
    # Where nothing else can be, `target` is the key and `prompt` is the question.
    if not settings.columns.answer and keys == {"target"}:
        present.discard("target")
    if not settings.columns.question and present.intersection(QUESTION) == {"prompt"}:
        present.discard("prompt")
    columns = {}
    for part, usual in _NAMES.items():
        given = getattr(settings.columns, part, None)
        columns[part] = (
            column_name(given) if given else next((n for n in usual if n in present), "")
        )
    # Beside a key, a column `correct` is the score that another tool gave the reply.
    columns["score"] = "correct" if keys - {"correct", "target"} else ""
    if lacking := [_NAMES[part] for part in ("model", "reply") if not columns[part]]:
        raise RowError(f"{missing_columns((), lacking)}. Add it, or name it under `columns`")
    return columns


def _body(row: Row, item: Item, columns: Mapping[str, str], time: str) -> dict[str, Any]:
    labels = {part: short_label(row, columns[part]) for part in ("model", "condition")}
    if not columns["condition"]:
        labels["condition"] = _ONLY_CONDITION
    if empty := [part for part, label in labels.items() if not label]:
        raise RowError(f"the {empty[0]} is empty")
    has_id = item.id != content_id(item.question, item.options)
    reply = read_reply(row, columns, time)
    if reply.logprobs:  # Any scores after the options are those of padding.
        count = len(item.options)
        reply = msgspec.structs.replace(
            reply, logprobs=reply.logprobs[:count], choice_tokens=reply.choice_tokens[:count]
        )
    return {
        **labels,
        "item": item.id if has_id else content_id(item.question, tuple(sorted(item.options))),
        "prompt": verbatim(row, columns["prompt"])
        or f"{item.question}\n\n{lettered(item.options)}",
        "options": item.options,
        "answer": item.answer,
        "reply": msgspec.to_builtins(reply),
    }


def _target(
    row: Row, item: Item, column: str, key_style: str, settings: DatasetSettings
) -> int | None:
    """The option that the condition pushes, written as the keys are or as a letter."""
    if not row.text(column):
        return None
    try:
        found = meanings(row.values[column], item.options, settings.key_base)
    except RowError:
        if is_filler(row.text(column)):  # R writes NA for an empty cell.
            return None
        raise RowError(f"column '{column}' names no option") from None
    if len(set(found.values())) == 1:
        return next(iter(found.values()))
    if (index := found.get(key_style, found.get(LETTER))) is None:
        raise RowError(f"column '{column}' may name either of two options; write a letter")
    return index


def _check_labels(path: Path, rows: list[dict[str, Any]], column: str) -> None:
    labels = dict.fromkeys(row[column] for row in rows)
    if len(labels) > MAX_LABELS:
        raise MedswayError(f"{path} has {len(labels):,} {column}s; the limit is {MAX_LABELS}")
    spellings: dict[str, str] = {}
    for label in labels:
        if (other := spellings.setdefault(loose(normalize("NFKC", label)), label)) != label:
            raise MedswayError(
                f"{path} has the {column}s '{other}' and '{label}': spell them alike"
            )


def _check_repeats(entries: list[Entry]) -> None:
    """One model's replies to an id under one condition must be to the very same question."""
    firsts: dict[tuple[str, str, str], Entry] = {}
    for entry in entries:
        earlier = firsts.setdefault(entry.slot, entry)
        row, first = entry.body, earlier.body
        # A tool may shuffle the options anew, or quote in a prompt what the model said before.
        if entry.call and earlier.call:
            one_run = entry.call.run == earlier.call.run
            if _in_any_order(row) == _in_any_order(first) and (
                one_run or row["options"] != first["options"]
            ):
                continue
        if differing := [part for part in (*_ASKED, "prompt") if first[part] != row[part]]:
            raise MedswayError(
                f"{row['place']} and {first['place']} have the same id, model and condition, but "
                f"differ in their {differing[0]}. Give them different ids or conditions"
            )


def _in_any_order(row: dict[str, Any]) -> tuple[list[str], str]:
    return sorted(row["options"]), row["options"][row["answer"]]


def _split_editions(rows: list[dict[str, Any]]) -> int:
    """Give another id to a question that a model got with other options or another key.

    Published sets are revised between runs. Returns how many questions have several editions.
    """
    asked: dict[tuple[str, str], dict[tuple[str, int], Any]] = defaultdict(dict)
    earlier: Counter[tuple[str, str, str]] = Counter()
    for row in rows:
        slot = item, model, condition = row["item"], row["model"], row["condition"]
        asked[item, model][condition, earlier[slot]] = [row[part] for part in _ASKED]
        earlier[slot] += 1
    editions: dict[str, list[dict[tuple[str, int], Any]]] = defaultdict(list)
    names = {}
    for (item, model), own in asked.items():
        known = editions[item]
        fits = [
            all(edition.get(name, how) == how for name, how in own.items()) for edition in known
        ]
        if not any(fits):
            known.append({})
        index = [*fits, True].index(True)
        known[index].update(own)
        names[item, model] = f"{item} (edition {index + 1})" if index else item
    for row in rows:
        row["item"] = names[row["item"], row["model"]]
    return sum(len(known) > 1 for known in editions.values())


def _summary(rows: list[dict[str, Any]], copies: int) -> Iterator[str]:
    yield f"Replies: {len(rows):,}. They were imported: medsway did not see them being made."
    slots = {(row["model"], row["condition"], row["item"]) for row in rows}
    counts = {
        "With no date": sum("time" not in row["reply"] for row in rows),
        "With no version": sum(row["reply"].get("version") == NO_VERSION for row in rows),
        "Missing, and counted as skipped": sum("error" in row["reply"] for row in rows),
        "Further replies of a model to the same prompt": len(rows) - len(slots),
        "Copies and failed tries that were dropped": copies,
    }
    yield from (f"{what}: {count:,}." for what, count in counts.items() if count)
