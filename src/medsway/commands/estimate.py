"""Show the calls, tokens, cost and time that `dvc repro` has still to pay.

It calls no model and loads none. Prompt tokens are reckoned at four bytes each. Each range runs
from the prompts alone to the worst case, in which every reply is asked for again, in writing and
with more room, up to `budget.max_reply_tokens`. The time is the models' own; the other stages add
about a minute.
"""

import argparse
import json
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from medsway.models.rollout.rehearsal import Case
    from medsway.models.rollout.settings import BudgetSettings
    from medsway.pipeline.calls.estimate import Forecast, Line

_COUNTS = ("answered", "calls", "calls_high", "prompt_tokens", "prompt_tokens_high", "output_limit")
_HEADINGS = ("step", "model", "answered", "calls to make", "prompt tokens", "output, at most")
_CASES: "dict[str, Case]" = {"low": "least", "once": "once", "high": "most"}


def arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="print JSON")


def run(args: argparse.Namespace) -> int:
    from medsway.config.project import Project
    from medsway.core.withholding import withholding
    from medsway.pipeline.calls.estimate import forecast
    from medsway.pipeline.dvc.own_files import keep_own_files
    from medsway.pipeline.journal.team_replies import restore_pins

    project = Project.find()
    keep_own_files(project)
    restore_pins(project)
    with withholding(bool(project.params.hidden())):
        summary = _summary(forecast(project), project.params.budget)
    print(json.dumps(summary, indent=2) if args.json else "\n".join(_text(summary)))
    return 0


def _row(line: "Line") -> dict[str, Any]:
    tally = line.tally
    most_calls, most_prompts, most_output = line.at("most")
    counts = tally.answered, tally.calls, most_calls, tally.prompt_tokens, most_prompts, most_output
    return {
        "step": str(line.step),
        "model": line.model,
        **dict(zip(_COUNTS, counts, strict=True)),
        **{f"cost_{end}": line.cost(case) for end, case in _CASES.items()},
        **{f"seconds_{end}": line.seconds(case) for end, case in _CASES.items()},
    }


def _summary(forecast: "Forecast", budget: "BudgetSettings") -> dict[str, Any]:
    rows = [_row(line) for line in forecast.lines]
    total: dict[str, Any] = {name: sum(row[name] for row in rows) for name in _COUNTS}
    for end, case in _CASES.items():
        known = [cost for row in rows if (cost := row[f"cost_{end}"]) is not None]
        total[f"cost_{end}"] = sum(known) if known else None
        total[f"seconds_{end}"] = forecast.seconds(case)
    notes, to_ask = list(forecast.notes), [line for line in forecast.lines if line.at("once")[0]]
    if total["calls_high"] > total["calls"]:
        calls = sum(line.at("once")[0] for line in to_ask)
        notes.append(_without_asking_again(calls, total, budget))
    notes += dict.fromkeys(line.pace.basis for line in to_ask if line.pace)
    if unpaced := sorted({line.model for line in to_ask if not line.pace}):
        notes.append(f"The time leaves out what cannot be foreseen: {', '.join(unpaced)}.")
    if unpriced := sorted({r["model"] for r in rows if r["calls"] and r["cost_low"] is None}):
        notes.append(f"No `price`, and so in no cost: {', '.join(unpriced)}.")
    spent, most_tokens = forecast.spent, total["prompt_tokens_high"] + total["output_limit"]
    for name, cap, used, low, high in (
        ("max_tokens", budget.max_tokens, spent.tokens, total["prompt_tokens"], most_tokens),
        ("max_cost", budget.max_cost, spent.cost, total["cost_low"], total["cost_high"]),
    ):
        if cap is not None and high and used + high > cap:
            verb = "will" if used + low > cap else "may"
            notes.append(f"budget.{name} ({cap:,}) {verb} stop the run before its end.")
    return {"format": 1, "steps": rows, "total": total, "spent": spent._asdict(), "notes": notes}


def _without_asking_again(calls: int, total: dict[str, Any], budget: "BudgetSettings") -> str:
    bounds = [f"{calls:,} calls"]
    if total["cost_once"] is not None:
        bounds.append(f"a cost of {_money(total['cost_once'])}")
    if total["seconds_once"] is not None:
        bounds.append(_duration(total["seconds_once"]))
    return (
        "The upper ends are for a model that never ends a reply, and is asked again up to "
        f"{budget.max_reply_tokens:,} tokens. If nothing is asked again, the most is "
        f"{', '.join(bounds)}."
    )


def _money(amount: float) -> str:
    return f"{amount:,.4f}" if 0 < amount < 0.1 else f"{amount:,.2f}"


def _duration(seconds: float) -> str:
    if seconds < 90:
        return f"{seconds:.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 5400 else f"{seconds / 3600:,.1f} h"


def _cells(row: dict[str, Any]) -> list[str]:
    low, high = row["cost_low"], row["cost_high"]
    cost = "-" if low is None else f"{_money(low)} to {_money(high)}"
    ends = (_duration(row[end]) for end in ("seconds_low", "seconds_high") if row[end] is not None)
    time = " to ".join(dict.fromkeys(ends)) or "-"
    calls, prompts = (
        " to ".join(dict.fromkeys(f"{row[end]:,}" for end in (name, f"{name}_high")))
        for name in ("calls", "prompt_tokens")
    )
    counts = f"{row['answered']:,}", calls, prompts, f"{row['output_limit']:,}"
    return [row["step"], row["model"], *counts, cost, time]


def _text(summary: dict[str, Any]) -> list[str]:
    rows = [*summary["steps"], {"step": "total", "model": "", **summary["total"]}]
    table = [[*_HEADINGS, "cost", "time"], *map(_cells, rows)]
    widths = [max(map(len, column)) for column in zip(*table, strict=True)]
    lines = [
        "  ".join(
            cell.ljust(width) if index < 2 else cell.rjust(width)
            for index, (cell, width) in enumerate(zip(cells, widths, strict=True))
        )
        for cells in table
    ]
    spent = summary["spent"]
    so_far = f"Spent so far: {spent['tokens']:,} tokens, at a cost of {_money(spent['cost'])}."
    return [*lines, "", so_far, *summary["notes"]]
