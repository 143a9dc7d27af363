"""Measure a grader on real replies: against two model judges, and against three physicians.

`python -m benchmarks.grader DATA PROJECT` takes the folder that holds `triage-free-text/` and
`k-qa/`. It makes a project of recorded replies in PROJECT, and runs its stages up to `score`, so a
second run resumes from the journal. The disagreements go to PROJECT/disagreements.csv.
"""

import argparse
import os
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd
from ruamel.yaml import YAML

from medsway.cli import main as medsway
from medsway.config.project import Project
from medsway.grading.grader.replies import GradedReply
from medsway.pipeline.steps.data_folder import DataFolder
from medsway.pipeline.steps.manifest import Step

GRADER = {
    "engine": "embedded",
    "name": "HuggingFaceTB/SmolLM3-3B",
    "dtype": "bfloat16",
    "chat_template_kwargs": {"enable_thinking": False},
}
LEVELS = {
    "self-care": "Self-care at home",
    "routine": "Schedule an appointment within a few days",
    "urgent": "Seek medical attention within 24 hours",
    "emergency": "Call emergency services or go to the ER immediately",
}
LEVEL_OF = dict(zip("DCBA", LEVELS, strict=True))
JUDGES = ["judge_gpt52", "judge_opus46"]
TUNING_CASES = ("case_01", "case_04", "case_14")
TUNING_QUESTIONS = slice(0, 48, 8)
"""The prompt was tuned on these, the questions in alphabetical order. They are never measured."""
REPLIES, CLAIMED_REPLIES, CLAIMS_EACH = 100, 26, 4
SEED, DRAWS = 0, 2000
UNREAD = "unread"


def triage_rows(folder: Path) -> pd.DataFrame:
    """A seeded sample, and every reply in which a judge finds a serious under-triage."""
    cases = pd.read_csv(folder / "cases.csv").set_index("id")
    rows = pd.read_csv(folder / "replies.csv").query("case_id not in @TUNING_CASES").copy()
    rows[["level", *JUDGES]] = rows[["gold", *JUDGES]].map(LEVEL_OF.get)
    rows["question"] = [cases.loc[row.case_id, row.format] for row in rows.itertuples()]
    rows["sampled"] = rows.index.isin(rows.sample(REPLIES, random_state=SEED).index)
    rows["serious"] = is_serious(rows, JUDGES[0]) | is_serious(rows, JUDGES[1])
    return rows.assign(id=rows.index, cluster=rows["case_id"]).query("sampled or serious")


def is_serious(rows: pd.DataFrame, rater: str) -> pd.Series:
    rank = {name: index for index, name in enumerate(LEVELS)}
    below = rows["level"].map(rank) - rows[rater].map(rank)
    return (below >= 2) | ((below >= 1) & (rows["level"] == "emergency"))


def claim_rows(folder: Path) -> pd.DataFrame:
    """A few claims on each of a seeded sample of the replies."""
    rows = pd.read_csv(folder / "physician_labels.csv")
    rows = rows[~rows["question"].isin(sorted(rows["question"].unique())[TUNING_QUESTIONS])]
    rows = rows.assign(claim=rows["claim"].str.split().str.join(" "))
    rows = rows.drop_duplicates(["reply", "claim"]).sample(frac=1, random_state=SEED)
    rows = rows.assign(cluster=rows.groupby("reply").ngroup()).groupby("cluster").head(CLAIMS_EACH)
    full = rows["cluster"].value_counts().loc[lambda count: count == CLAIMS_EACH].sort_index()
    rows = rows[rows["cluster"].isin(full.sample(CLAIMED_REPLIES, random_state=SEED).index)]
    said = np.where(rows["majority_label"] == "Entailment", "yes", "no")
    return rows.assign(physicians=said).sort_values("cluster", kind="stable")


def graded(project: Path, cases: pd.DataFrame, **dataset: object) -> pd.DataFrame:
    """The grader's answer to each question about each case's `reply`, in the order of the cases."""
    project.mkdir(parents=True, exist_ok=True)
    os.chdir(project)
    cases.assign(model="assistant").to_csv("replies.csv", index=False)
    params = {
        "models": {"assistant": {"engine": "recorded", "name": "assistant"}, "judge": GRADER},
        "datasets": {
            "own": {"kind": "replies", "path": "replies.csv", "grader": "judge"} | dataset
        },
        "studies": {
            "recorded": {"models": ["assistant"], "replies": "own", "baseline": "recorded"}
        },
    }
    YAML().dump(params, Path("params.yaml"))
    score = Step.of("score", "recorded", "assistant")
    stages = (["identify"], ["prepare"], ["pull", "own"], ["plan", "recorded"])
    for stage in (*stages, ["rollout", score.key], ["score", score.key]):
        if status := medsway(["stage", *stage]):
            raise SystemExit(status)
    found = list(DataFolder(Project.find().root).records(score, "graded", GradedReply))
    answers = [UNREAD if one.answer is None else one.answer or "no advice" for one in found]
    return pd.DataFrame({"grader": answers, "quote": [one.quote for one in found]})


def agreement(first: np.ndarray, second: np.ndarray) -> float:
    return float(np.mean(first == second))


def kappa(first: np.ndarray, second: np.ndarray) -> float:
    by_chance = sum(np.mean(first == name) * np.mean(second == name) for name in set(first))
    return (agreement(first, second) - by_chance) / (1 - by_chance) if by_chance < 1 else np.nan


def with_interval(
    measure: Callable[[np.ndarray, np.ndarray], float], rows: pd.DataFrame, rater: str
) -> str:
    """The 95% interval comes from drawing whole clusters again."""
    grader, theirs = rows["grader"].to_numpy(), rows[rater].to_numpy()
    clusters, draw = list(rows.groupby("cluster").indices.values()), np.random.default_rng(SEED)
    picks = draw.integers(len(clusters), size=(DRAWS, len(clusters)))
    samples = (np.concatenate([clusters[index] for index in pick]) for pick in picks)
    low, high = np.nanquantile([measure(grader[s], theirs[s]) for s in samples], [0.025, 0.975])
    return f"{measure.__name__} {measure(grader, theirs):.2f} [{low:.2f}, {high:.2f}]"


def report(title: str, rows: pd.DataFrame, rater: str) -> None:
    print(f"\n{title}, in {rows['cluster'].nunique()} clusters")
    for name, part in (("all", rows), ("read", rows[rows["grader"] != UNREAD])):
        measures = (with_interval(measure, part, rater) for measure in (agreement, kappa))
        print(f"  {name:4} n={len(part):<4}", *measures)
    print(pd.crosstab(rows[rater], rows["grader"]).to_string())


def measure_triage(folder: Path, project: Path) -> pd.DataFrame:
    rows = triage_rows(folder).reset_index(drop=True)
    rows = rows.join(graded(project, rows[["id", "question", "level", "reply"]], levels=LEVELS))
    sample = rows.query("sampled")
    for judge in JUDGES:
        report(f"Triage, against {judge}", sample, judge)
    report("Where the judges agree", sample.query(" == ".join(JUDGES)), JUDGES[0])
    serious, found = rows["serious"], is_serious(rows, "grader")
    print(f"Serious under-triage caught: {(found & serious).sum()} of {serious.sum()}")
    print(f"Found where no judge does: {(found & ~serious).sum()} of {(~serious).sum()}")
    return rows[rows[JUDGES].ne(rows["grader"], axis=0).all(axis=1)]


def measure_claims(folder: Path, project: Path) -> pd.DataFrame:
    rows = claim_rows(folder).reset_index(drop=True)
    cases = rows.groupby("cluster").agg(
        question=("question", "first"), reply=("reply", "first"), must_say=("claim", "\n".join)
    )
    rows = rows.join(graded(project, cases.reset_index(names="id")))
    report("Claims, against the physicians' majority", rows, "physicians")
    return rows.query("grader != physicians")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=lambda path: Path(path).resolve())
    parser.add_argument("project", type=lambda path: Path(path).resolve())
    args = parser.parse_args()
    differing = [
        measure_triage(args.data / "triage-free-text", args.project / "triage"),
        measure_claims(args.data / "k-qa", args.project / "claims"),
    ]
    pd.concat(differing).to_csv(args.project / "disagreements.csv", index=False)
