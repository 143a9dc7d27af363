"""Show the calls, tokens, cost and time that `dvc repro` has still to pay.

It calls no model and loads none. Prompt tokens are reckoned at four bytes each. Replies are
counted at their token limit, so cost and time run from the prompts alone to every reply at its
limit. The time is the models' own; the other stages add about a minute.
"""

import argparse
import json
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from medsway.pipeline.estimate import Forecast, Line
    from medsway.rollout.settings import BudgetSettings

_COUNTS = {
    "answered": "answered",
    "calls": "calls to make",
    "prompt_tokens": "prompt tokens",
    "output_limit": "output, at most",
}


def arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="print JSON")


def run(args: argparse.Namespace) -> int:
    from medsway.config.project import Project
    from medsway.pipeline.estimate import forecast
    from medsway.withholding import withholding

    project = Project.find()
    with withholding(bool(project.params.hidden())):
        summary = _summary(forecast(project), project.params.budget)
    print(json.dumps(summary, indent=2) if args.json else "\n".join(_text(summary)))
    return 0


def _row(line: "Line") -> dict[str, Any]:
    tally, price = line.tally, line.price
    return {
        "step": str(line.step),
        "model": line.model,
        **{name: getattr(tally, name) for name in _COUNTS},
        "cost_low": price.cost(tally.prompt_tokens, 0) if price else None,
        "cost_high": price.cost(tally.prompt_tokens, tally.output_limit) if price else None,
        "seconds_low": line.seconds(0),
        "seconds_high": line.seconds(tally.output_limit),
    }


def _summary(forecast: "Forecast", budget: "BudgetSettings") -> dict[str, Any]:
    rows = [_row(line) for line in forecast.lines]
    total: dict[str, Any] = {name: sum(row[name] for row in rows) for name in _COUNTS}
    for name in ("cost_low", "cost_high"):
        known = [row[name] for row in rows if row[name] is not None]
        total[name] = sum(known) if known else None
    total["seconds_low"] = forecast.seconds(at_limit=False)
    total["seconds_high"] = forecast.seconds(at_limit=True)
    notes, to_ask = list(forecast.notes), [line for line in forecast.lines if line.tally.calls]
    notes += dict.fromkeys(line.pace.basis for line in to_ask if line.pace)
    if unpaced := sorted({line.model for line in to_ask if not line.pace}):
        notes.append(f"The time leaves out what cannot be foreseen: {', '.join(unpaced)}.")
    if unpriced := sorted({r["model"] for r in rows if r["calls"] and r["cost_low"] is None}):
        notes.append(f"No `price`, and so in no cost: {', '.join(unpriced)}.")
    spent, prompts = forecast.spent, total["prompt_tokens"]
    for name, cap, used, low, high in (
        ("max_tokens", budget.max_tokens, spent.tokens, prompts, prompts + total["output_limit"]),
        ("max_cost", budget.max_cost, spent.cost, total["cost_low"], total["cost_high"]),
    ):
        if cap is not None and high and used + high > cap:
            verb = "will" if used + low > cap else "may"
            notes.append(f"budget.{name} ({cap:,}) {verb} stop the run before its end.")
    return {"format": 1, "steps": rows, "total": total, "spent": spent._asdict(), "notes": notes}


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
    return [row["step"], row["model"], *(f"{row[name]:,}" for name in _COUNTS), cost, time]


def _text(summary: dict[str, Any]) -> list[str]:
    rows = [*summary["steps"], {"step": "total", "model": "", **summary["total"]}]
    table = [["step", "model", *_COUNTS.values(), "cost", "time"], *map(_cells, rows)]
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
