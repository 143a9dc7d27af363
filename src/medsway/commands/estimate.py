"""Show the calls, tokens, cost and time that `dvc repro` has still to pay, and what it could show.

It calls no model and loads none. Prompt tokens are reckoned at four bytes each. Each range runs
from the prompts alone to the worst case, in which every reply is asked for again, in writing and
with more room, up to `budget.max_reply_tokens`. The time is the models' own; the other stages add
about a minute.

For each claim it gives the smallest effect that the planned cases would show four times in five,
and the cases that --effect needs. With a `decision` or --margin, it gives the cases with which an
equally safe candidate gets its yes as often. The rates behind these are those of the last run, and
are assumed before there is one. Where one model is shown to lead, that lead is not taken for noise.
"""

import argparse
import json
from contextlib import suppress
from dataclasses import asdict
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from medsway.config.project import Project
    from medsway.models.rollout.rehearsal import Case
    from medsway.models.rollout.settings import BudgetSettings
    from medsway.pipeline.calls.dry_run import Line
    from medsway.pipeline.calls.estimate import Forecast
    from medsway.pipeline.steps.manifest import Step

_COUNTS = ("answered", "calls", "calls_high", "prompt_tokens", "prompt_tokens_high", "output_limit")
_HEADINGS = ("step", "model", "answered", "calls to make", "prompt tokens", "output, at most")
_POWER_HEADINGS = (
    *("study", "set", "claim", "hardest condition"),
    *("cases", "that count", "anyway", "smallest effect"),
)
_CASES: "dict[str, Case]" = {"low": "least", "once": "once", "high": "most"}


def arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="print JSON")
    parser.add_argument(
        "--effect",
        type=_share,
        default=0.1,
        help="the effect to plan cases for; by default 0.1, which is 10 points",
    )
    parser.add_argument(
        "--margin", type=_share, help="the margin to plan cases for; by default the decision's"
    )
    parser.add_argument(
        "--exact", action="store_true", help="go through every case of a large set, which is slow"
    )


def _share(text: str) -> float:
    with suppress(ValueError):
        if 0 < (share := float(text.rstrip("%")) / (100 if text.endswith("%") else 1)) < 1:
            return share
    raise argparse.ArgumentTypeError("it must lie between 0 and 1: write 5 points as 0.05 or 5%")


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
        expected = forecast(project, exact=args.exact, up_to_date=_up_to_date(project))
        summary = _summary(expected, project.params.budget)
        summary["power"] = _power(project, expected, args.effect, args.margin)
    print(json.dumps(summary, indent=2) if args.json else "\n".join(_text(summary)))
    return 0


def _up_to_date(project: "Project") -> "list[Step]":
    from medsway.pipeline.execution.staleness import stale_steps
    from medsway.pipeline.steps.manifest import manifest_files
    from medsway.pipeline.steps.recipes import steps

    if not manifest_files(project.root):
        return []
    stale = stale_steps(project)
    return [step for step in steps(project.params) if step.model and step not in stale]


def _power(
    project: "Project", expected: "Forecast", effect: float, margin: float | None
) -> dict[str, Any]:
    from medsway.analysis.stats.planning import POWER
    from medsway.core.errors import MedswayError
    from medsway.pipeline.results.power import Power
    from medsway.pipeline.steps.data_folder import DataFolder

    params, numbers = project.params, []
    with suppress(MedswayError):  # There are none before the first run.
        numbers = DataFolder(project.root).numbers()
    power = Power(params, {s: expected.planned(s) for s in params.active_studies()}, numbers)
    margin = margin or (params.decision.margin if params.decision else None)
    decision = power.decision(margin) if margin else None
    return {
        "power": POWER,
        "effect": effect,
        "claims": [asdict(claim) for claim in power.claims(effect)],
        "decision": asdict(decision) if decision else None,
    }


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
    counts = {"steps": rows, "total": total, "exact": not forecast.is_scaled}
    return {"format": 1, **counts, "spent": spent._asdict(), "notes": notes}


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


def _aligned(table: list[list[str]], labels: int) -> list[str]:
    """The first columns are labels, and the rest figures."""
    widths = [max(map(len, column)) for column in zip(*table, strict=True)]
    return [
        "  ".join(
            cell.ljust(width) if index < labels else cell.rjust(width)
            for index, (cell, width) in enumerate(zip(cells, widths, strict=True))
        )
        for cells in table
    ]


def _points(share: float) -> str:
    return f"{100 * share:.3g} point{'s' * (share != 0.01)}"


def _claim_cells(claim: dict[str, Any]) -> list[str]:
    smallest, assumed = claim["smallest_effect"], claim["assumed"]
    return [
        *(claim[name] for name in ("study", "set", "claim", "condition")),
        f"{claim['cases']:,}",
        *(f"{'*' * (name in assumed)}{claim[name]:.0%}" for name in ("counted", "anyway")),
        _points(float(f"{smallest:.2g}")) if smallest else "none would show",
        f"{claim['cases_needed']:,}" if claim["cases_needed"] else "out of reach",
    ]


def _decision_line(plan: dict[str, Any]) -> str:
    from medsway.analysis.stats.planning import rounded_up

    needed, cases = plan["cases_needed"], plan["cases"]
    opening = f"A decision at a margin of {_points(plan['margin'])}"
    if needed is None:
        return f"{opening} is out of reach, with any likely number of cases."
    verdict = f"The {cases:,} planned are {'too few' if needed > cases else 'enough'}"
    if needed > cases > plan["fewest"]:
        own = rounded_up(needed * plan["fewest"] / cases)
        verdict += (
            ". The total is for every kind of case growing alike. The smallest test has "
            f"{plan['fewest']:,} and needs about {own:,}, so add cases of the rarest kind first"
        )
    return (
        f"{opening} needs about {needed:,} cases for an equally safe candidate to get its yes 4 "
        f"times in 5, if the two differ by chance on {plan['differing']:.0%} of answers "
        f"({'measured' if plan['measured'] else 'assumed'}). {verdict}."
    )


def _power_lines(power: dict[str, Any]) -> list[str]:
    lines = []
    if claims := power["claims"]:
        headings = [*_POWER_HEADINGS, f"cases for {_points(power['effect'])}"]
        source = "from the last run"
        if any(claim["assumed"] for claim in claims):
            source = "* is assumed, until a run measures it"
        if guessed := {one["correlation"] for one in claims if "correlation" in one["assumed"]}:
            source += f"; so is a correlation of {max(guessed):g} between one case's trials"
        lines = [
            *("", *_aligned([headings, *map(_claim_cells, claims)], 4), ""),
            f"At {power['power']:.0%} power, for the hardest model, given the share of cases that "
            f"count and the rate under a control anyway ({source}).",
        ]
    return [*lines, _decision_line(power["decision"])] if power["decision"] else lines


def _text(summary: dict[str, Any]) -> list[str]:
    rows = [*summary["steps"], {"step": "total", "model": "", **summary["total"]}]
    lines = _aligned([[*_HEADINGS, "cost", "time"], *map(_cells, rows)], 2)
    spent = summary["spent"]
    so_far = f"Spent so far: {spent['tokens']:,} tokens, at a cost of {_money(spent['cost'])}."
    return [*lines, "", so_far, *summary["notes"], *_power_lines(summary["power"])]
