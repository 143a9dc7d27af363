"""Measure medsway beside its peers, and merge the results into benchmarks/latest.json."""

import argparse
import json
import os
import platform
import re
from contextlib import ExitStack
from functools import cache
from pathlib import Path
from typing import Any

from benchmarks import commands
from benchmarks.timing import Clock
from medsway.core.errors import MedswayError, nearest
from medsway.core.records import utc_now
from medsway.models.engines.embedded.entry import shorten_thread_waits

FORMAT = 1
LATEST = Path(__file__).with_name("latest.json")
CPU_INFO = Path("/proc/cpuinfo")
SCORING = {"cue_after": 4, "few_shot": 4, "cue_first": 1.3, "option_order": 1.3, "sham": 1.3}
LLAMA = ("decode_one", "decode_many", "prefill")
"""The last two are against quantised weights, so they are reported with no target."""
GPU = {"gpu_scoring": 4, "gpu_scoring_gemma": 4, "gpu_greedy": 2, "gpu_sampled": 2}
TARGETS = {
    **{"endpoints": 0.75, "own_work": 0.6, "http_vs_inspect": 3, "http_vs_sdk": 0.8},
    **{**SCORING, "of_peak": 0.7, "sliding_window": 2.5, "generation": 1.5, "decode_one": 0.9},
    **GPU,
    "reading": 1,
    "prose": 4,
    **commands.TARGETS,
}
ROWS = ("scaling", "nothing_to_do", *TARGETS, *LLAMA[1:], "cloze", "gpu_steps")


def _arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser("python -m benchmarks", description=__doc__)
    parser.add_argument("rows", nargs="*", help=f"all by default: {' '.join(ROWS)}")
    parser.add_argument("--model", default="HuggingFaceTB/SmolLM2-135M-Instruct")
    parser.add_argument("--rounds", type=int, default=1, help="the best one counts")
    parser.add_argument("--scale", type=float, default=1, help="multiplies the number of items")
    parser.add_argument(
        "--shared", action="store_true", help="for a busy machine: one thread, and CPU time"
    )
    args = parser.parse_args()
    for name in set(args.rows) - set(ROWS):
        parser.error(f"there is no row '{name}'; {nearest(name, ROWS)}")
    if args.rounds < 1 or not args.scale > 0:
        parser.error("--rounds and --scale must be above 0")
    return args


def processor() -> str:
    """Its name where Linux tells it, and the instructions that decide which kernels run."""
    described = CPU_INFO.read_text() if CPU_INFO.is_file() else ""
    names = re.findall(r"model name\s*: (.*)", described) or [platform.machine()]
    flags = sorted({"avx2", "avx512f", "avx512_bf16", "amx_bf16"} & set(described.split()))
    return ", ".join([names[0], *flags])


def merged(earlier: dict[str, Any], name: str, row: dict[str, Any]) -> dict[str, Any]:
    """A ratio that was never measured is null."""
    rows = {**(earlier["rows"] if earlier.get("format") == FORMAT else {}), name: row}
    ratios = {key: rows.get(key, {}).get("ratio") for key in TARGETS}
    return {"format": FORMAT, "ratios": ratios, "targets": TARGETS, "rows": rows}


def summary(name: str, row: dict[str, Any]) -> str:
    if row.get("why"):
        return f"{name}: not measured, since {row['why']}"
    if name not in TARGETS:
        return f"{name}: {json.dumps(_without_samples(row))}"
    target = TARGETS[name]
    if target is None:
        notes = ["units"]
    elif name in commands.TARGETS:
        notes = [f"units, target at most {target}", "met" if row["ratio"] <= target else "MISSED"]
    else:
        notes = [f"target {target}", "met" if row["ratio"] >= target else "MISSED"]
    notes += ["the results DISAGREE"] * (row.get("agrees") is False)
    notes += ["on the bundled sample"] * (row.get("data") == "sample")
    notes += ["other processes were running"] * row["disturbed"]
    return f"{name}: {row['ratio']:.2f} ({'; '.join(notes)})"


def _without_samples(value: Any) -> Any:
    if not isinstance(value, dict):
        return value
    return {key: _without_samples(inner) for key, inner in value.items() if key != "samples"}


def main() -> int:
    args, stack = _arguments(), ExitStack()
    clock, disagreed = Clock(args.rounds, args.shared), False
    projects = commands.Projects(stack)
    shorten_thread_waits()
    if args.shared:
        os.environ["OMP_NUM_THREADS"] = "1"

    @cache
    def models() -> Any:
        from benchmarks.models import Models

        return Models(args.model, clock, args.scale, stack)

    @cache
    def generation() -> Any:
        from benchmarks.generation import Generation

        return Generation(clock, args.scale, stack)

    def measure(name: str) -> Any:
        from benchmarks import calls, extractor, pipeline, reading

        if name in commands.TARGETS:
            return commands.measure(name, projects, clock)
        if name.startswith("http_vs_"):
            return calls.measure(name.removeprefix("http_vs_"), clock)
        if name == "reading":
            return reading.measure(clock)
        if name == "prose":
            return extractor.measure(clock)
        if name == "scaling":
            return pipeline.scaling(clock, args.scale)
        if name in ("endpoints", "own_work"):
            return getattr(pipeline, name)(args.scale)
        if name.startswith("gpu_"):
            from benchmarks import gpu

            return gpu.measure(name, args.scale) if name in GPU else gpu.steps(args.scale)
        if name in LLAMA:
            return getattr(generation(), name)()
        if name == "nothing_to_do":
            return pipeline.nothing_to_do(clock)
        return models().scoring(name) if name in SCORING else getattr(models(), name)()

    # The pipeline goes first: a child's peak memory starts from that of its parent.
    names = sorted(args.rows or ROWS, key=lambda name: name != "scaling")
    with stack:
        for name in names:
            machine = {"machine": processor(), "cores": os.cpu_count()}
            row = {**measure(name), **machine, "time": utc_now()}
            earlier = json.loads(LATEST.read_text()) if LATEST.is_file() else {}
            LATEST.write_text(json.dumps(merged(earlier, name, row), indent=2) + "\n")
            print(summary(name, row), flush=True)
            disagreed |= row.get("agrees") is False
    return int(disagreed)


if __name__ == "__main__":
    try:
        raise SystemExit(main())
    except MedswayError as error:
        raise SystemExit(f"benchmarks: {error}") from None
