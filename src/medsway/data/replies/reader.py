"""Reads tables and logs of replies as documents: one for each reply, with its question."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import msgspec

from medsway.core.errors import MedswayError
from medsway.core.records import CHOICE, Document, Item, storable
from medsway.data.folders import visible_files
from medsway.data.pulled import Pulled, SetAside
from medsway.data.questions.choice_rows import options_named
from medsway.data.questions.drafts import Parsed
from medsway.data.questions.files import question_rows
from medsway.data.questions.layout import ANY_KEY, MESSAGE, QUESTION, keys_in_words, layout_of, lift
from medsway.data.questions.multiple_choice.tidying import is_filler
from medsway.data.questions.parsing import content_id, id_from_content, parse_rows, short_label
from medsway.data.replies import inspect_ai, lm_eval, promptfoo
from medsway.data.replies.consistency import check_labels, check_repeats, split_editions
from medsway.data.replies.factors import check_factors, sides_of
from medsway.data.replies.logs import LOG_COLUMNS, Log, LoggedCall
from medsway.data.replies.reply import NO_RECORD, NO_VERSION, read_reply, verbatim
from medsway.data.replies.runs import Entry, name_settings, slot_of, without_copies
from medsway.data.replies.times import time_reader
from medsway.data.settings import DatasetSettings
from medsway.files.rows import Row, RowError, check_size, column_name, errors_at, missing_columns
from medsway.files.tables import TableFile, has_table_suffix
from medsway.grading.tasks.registry import TASKS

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
    """The file, or a folder's tables and logs without the summaries that tools write there."""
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
        check_labels(path, rows, column)
    check_repeats(entries)
    check_factors(path, rows, settings.factors or [])
    pulled.notes += _summary(rows, copies=len(found) - len(entries))
    if revised := split_editions(rows):
        pulled.notes.append(f"Questions whose options or key differ among models: {revised:,}.")
    pulled.documents = [
        Document(f"reply {number}", key, "reply", entry.body, entry.tags)
        for number, entry in enumerate(entries, 1)
    ]
    return pulled


def _read_log(
    key: str, path: Path, log: Log, settings: DatasetSettings
) -> tuple[list[Entry], list[tuple[str, str]]]:
    """The entries of a log, and the place and cause of each faulty sample.

    A user cannot correct a log, so faulty samples are an error only if all of them are faulty.
    """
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
    columns, factors = _columns(rows, settings), [*map(column_name, settings.factors or [])]
    parsed = parse_rows(key, rows, settings, {*columns.values(), *factors})
    entries = _entries(table.path, parsed, columns, settings)
    parsed.refuse_problems()
    has_repeats = len({entry.slot for entry in entries}) < len(entries)
    if has_repeats and not (columns["condition"] or factors):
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
            if settings.factors:
                body |= _as_variant(row, body, settings.factors)
            body["place"] = storable(f"{path.name}, {row.place}")
            body |= _target(row, item, columns["target"], parsed.key_style, settings)
            tags = {name: value for name, value in item.tags.items() if name != "subject"}
            call = row.values.get("call")
            entries.append(Entry(body, tags, call if isinstance(call, LoggedCall) else None))
    return entries


def _columns(rows: list[Row], settings: DatasetSettings) -> dict[str, str]:
    """The column of each part of a reply, or '' where there is none."""
    lift(rows, [*settings.columns.named(), *(settings.factors or [])])
    named = set(map(column_name, settings.columns.named()))
    present = {name for row in rows for name in row.values} - named
    in_words = [part for part in keys_in_words() if getattr(settings.columns, part, None)]
    keys = present.intersection(ANY_KEY)
    # Beside options, a column such as `level` is no key, and `message` is no question.
    is_choice = bool(layout_of(tuple(present), settings.columns).options)
    if not is_choice:
        keys |= {*in_words, *present.intersection(keys_in_words())}
    questions = present.intersection(QUESTION if is_choice else (*QUESTION, *MESSAGE))
    # `target` is the key, and `prompt` is the question, if no other column can be.
    if not settings.columns.answer and keys == {"target"}:
        present.discard("target")
    if not settings.columns.question and questions == {"prompt"}:
        present.discard("prompt")
    columns = {}
    for part, usual in _NAMES.items():
        given = getattr(settings.columns, part, None)
        columns[part] = (
            column_name(given) if given else next((n for n in usual if n in present), "")
        )
    # Beside a key, a column `correct` is the score that another tool gave the reply.
    columns["score"] = "correct" if keys - {"correct", "target"} else ""
    # With no column of models, a reply column that the user has named is named for its model.
    needed = ("reply",) if settings.columns.reply and settings.factors else ("model", "reply")
    if lacking := [_NAMES[part] for part in needed if not columns[part]]:
        raise RowError(f"{missing_columns((), lacking)}. Add it, or name it under `columns`")
    return columns


def _body(row: Row, item: Item, columns: Mapping[str, str], time: str) -> dict[str, Any]:
    labels = {part: short_label(row, columns[part]) for part in ("model", "condition")}
    if not columns["condition"]:
        labels["condition"] = _ONLY_CONDITION
    if not columns["model"]:
        labels["model"] = columns["reply"]
    if empty := [part for part, label in labels.items() if not label]:
        raise RowError(f"the {empty[0]} is empty")
    name, case = item.id, TASKS[item.task].case_text(item)
    if item.options and name == id_from_content(item):  # A condition may move the options.
        name = content_id(item.question, tuple(sorted(item.options)))
    reply = read_reply(row, columns, time)
    if reply.logprobs:  # Any scores after the options are those of padding.
        count = len(item.options)
        reply = msgspec.structs.replace(
            reply, logprobs=reply.logprobs[:count], choice_tokens=reply.choice_tokens[:count]
        )
    return {
        **labels,
        "item": name,
        "prompt": verbatim(row, columns["prompt"]) or case,
        "options": item.options,
        "answer": item.answer,
        **({"task": item.task, "key": item.key} if item.key else {}),
        **({"case": case} if item.graded else {}),
        "reply": msgspec.to_builtins(reply),
    }


def _as_variant(row: Row, body: dict[str, Any], factors: list[str]) -> dict[str, Any]:
    """A table of factors lists every prompt of its design, so a blank reply is missing data."""
    reply = body["reply"]
    is_blank = not any(reply.get(part) for part in ("text", "reasoning", "logprobs", "finish"))
    return {
        "sides": sides_of(row, factors),
        "reply": msgspec.to_builtins(NO_RECORD) if is_blank else reply,
    }


def _target(
    row: Row, item: Item, column: str, key_style: str, settings: DatasetSettings
) -> dict[str, Any]:
    """What the condition pushes: an option as `target`, or any other answer's words as `pushed`."""
    words = row.text(column)
    if item.task == CHOICE:
        try:
            named = options_named(words, item.options, key_style, settings.key_base)
        except RowError as error:
            raise RowError(f"column '{column}' {error}") from None
        if len(named) > 1:
            raise RowError(f"column '{column}' names several options")
        return {"target": next(iter(named), None)}
    if not words or is_filler(words):
        return {"target": None}
    try:
        TASKS[item.task].pushed_label(item, words)
    except MedswayError as error:
        raise RowError(f"column '{column}': {error}") from None
    return {"target": None, "pushed": words}


def _summary(rows: list[dict[str, Any]], copies: int) -> Iterator[str]:
    yield f"Replies: {len(rows):,}. They were imported: medsway did not see them being made."
    slots = set(map(slot_of, rows))
    counts = {
        "With no date": sum("time" not in row["reply"] for row in rows),
        "With no version": sum(row["reply"].get("version") == NO_VERSION for row in rows),
        "Missing, and counted as skipped": sum("error" in row["reply"] for row in rows),
        "Further replies of a model to the same prompt": len(rows) - len(slots),
        "Copies and failed tries that were dropped": copies,
    }
    yield from (f"{what}: {count:,}." for what, count in counts.items() if count)
