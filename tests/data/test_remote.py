"""The real clients, against a server on loopback that lays files out as the publishers do."""

import json
import socket

import pandas as pd
import pytest

from medsway.core.errors import MedswayError
from medsway.data.catalogue import CATALOGUE, MEDMISBENCH_CONFIGS, SAMPLES
from medsway.data.published import download as remote
from tests.data.publishers import busy_at_first, private, publish

pytestmark = pytest.mark.slow

OLD, NEW = "1" * 40, "2" * 40


def card(configs):
    """A data card from each config's patterns, by split."""
    listed = [
        {"config_name": name, "data_files": [{"split": s, "path": p} for s, p in splits.items()]}
        for name, splits in configs.items()
    ]
    return f"---\nconfigs: {json.dumps(listed)}\n---\n# Card\n"


def sample(path):
    return pd.read_json(SAMPLES / path, lines=True, dtype=False)


def test_all_five_medmisbench_configs(server, read):
    rows = sample("medmisbench/medmisqa.jsonl").drop(columns="id")
    configs = {name: {name: f"part{n}.jsonl"} for n, name in enumerate(MEDMISBENCH_CONFIGS)}
    files = {splits[name]: rows for name, splits in configs.items()}
    publish(server, "medmisbench", NEW, files | {"README.md": card(configs)})
    origin, pulled = read(kind="medmisbench")
    assert (origin.source, origin.revision) == ("hub", NEW)
    assert [i.tags["config"] for i in pulled.items[:: len(rows)]] == list(MEDMISBENCH_CONFIGS)


MEDMCQA = {"default": {split: f"data/{split}-*" for split in ("train", "test", "validation")}}
PUBMEDQA = {name: {"train": f"{name}/train-*"} for name in ("pqa_artificial", "pqa_labeled")}


@pytest.mark.parametrize(
    ("kind", "configs", "wanted", "other"),
    [
        ("medqa", {}, "phrases_no_exclude_test.jsonl", "phrases_no_exclude_train.jsonl"),
        ("medmcqa", MEDMCQA, "data/validation-00000-of-00001.parquet", "data/test-0.parquet"),
        ("pubmedqa", PUBMEDQA, "pqa_labeled/train-0.parquet", "pqa_artificial/train-0.parquet"),
    ],
)
def test_only_the_wanted_split_is_fetched(server, read, kind, configs, wanted, other):
    _, bundled = read(kind=kind, allow_sample=True)
    rows = sample(f"{kind}/{CATALOGUE[kind].parts[0]}.jsonl")
    publish(server, kind, NEW, {wanted: rows, other: rows, "README.md": card(configs)})
    assert read(kind=kind)[1].items == bundled.items
    assert not [path for path in server.asked if other in path]


def exam(*stems):
    return "no,stem_text,A,B,answer\n" + "".join(f"{s[-1]},{s},None,0.10,B\n" for s in stems)


EXAM = {
    "README.md": card(
        {"renal": {"dev": "test.csv", "test": ["z/*", "a.csv"]}, "heart": {"test": "test.csv"}}
    ),
    "test.csv": exam("t1"),
    "a.csv": exam("a3", "a4") + "5,a5,x,x,A\n",
    "z/2.csv": exam("z2"),
    "z/1.csv": exam("z1"),
}
COLUMNS = {"id": "no", "question": "stem_text"}


def test_any_hub_set_has_the_rows_that_datasets_gives(server, read, tmp_path):
    import datasets

    publish(server, "some/exam", NEW, EXAM)
    _, pulled = read(hub="some/exam", config="renal", split="test", columns=COLUMNS)
    for name, text in EXAM.items():
        (tmp_path / "exam/z").mkdir(parents=True, exist_ok=True)
        (tmp_path / "exam" / name).write_text(text)
    theirs = datasets.load_dataset(str(tmp_path / "exam"), "renal", split="test", streaming=True)
    assert [*(item.question for item in pulled.items), "a5"] == [r["stem_text"] for r in theirs]
    assert {item.options for item in pulled.items} == {("None", "0.10")}
    assert [row.reason for row in pulled.set_aside] == ["options A and B are duplicates"]


def test_several_configs_are_one_set(server, read):
    publish(server, "some/exam", NEW, EXAM)
    _, pulled = read(hub="some/exam", configs=["renal", "heart"], split="test", columns=COLUMNS)
    tagged = {item.id: item.tags["tag:config"] for item in pulled.items}
    assert (tagged["renal_1"], tagged["heart_1"]) == ("renal", "heart")


@pytest.mark.parametrize(
    ("front", "fields", "message"),
    [
        (None, {}, "set `config`; it has renal, heart"),
        (None, {"config": "Renal"}, "no config 'Renal'; it has renal, heart"),
        (None, {"config": "renal"}, "set `split`; it has dev, test"),
        ("configs: [{config_name: a, data_files: ../*.csv}]", {}, "outside the data set"),
        ("configs: [{config_name: a, data_files: b.csv}]", {}, "no data file"),
        ("configs: [{config_name: a, data_files: a.csv, skiprows: 1}]", {}, "sets `skiprows`"),
        ("configs: [", {}, "data card is faulty"),
    ],
)
def test_a_part_that_cannot_be_told_is_named(server, read, front, fields, message):
    changed = {"README.md": f"---\n{front}\n---\n"} if front else {}
    publish(server, "some/exam", NEW, EXAM | changed)
    with pytest.raises(MedswayError, match=f"some/exam.*{message}"):
        read(hub="some/exam", columns=COLUMNS, **fields)


def test_a_busy_hub_is_waited_for_but_not_for_ever(server, read):
    publish(server, "some/exam", NEW, {"test.csv": exam("t1")})
    server.refusal = lambda request: 503
    with pytest.raises(MedswayError, match="status 503"):
        read(hub="some/exam")
    busy_at_first(server)
    assert len(read(hub="some/exam", columns=COLUMNS)[1].items) == 1


def test_a_private_set_is_read_with_the_stored_token(server, read, tmp_path):
    publish(server, "some/exam", NEW, {"test.csv": exam("t1")})
    private(server)
    assert len(read(hub="some/exam", columns=COLUMNS)[1].items) == 1
    (tmp_path / "token").unlink()
    with pytest.raises(MedswayError, match=r"status 401.*hf auth login"):
        read(hub="some/exam")


ASKED = {"question": "Süß?", "A": "no", "B": "yes", "answer": "B"}
CLASSES = "[{name: answer, dtype: {class_label: {names: {'0': 'yes', '1': 'no'}}}}]"


@pytest.mark.parametrize(
    ("options", "name", "content"),
    [
        (", field: b}]", "t.json", json.dumps({"a": [ASKED] * 2, "b": [ASKED]})),
        (", encoding: cp437}]", "t.csv", "question,A,B,answer\nSüß?,no,yes,B".encode("cp437")),
        (", sep: '~', na_filter: no}]", "t.csv", "question~A~B~answer\nSüß?~no~yes~B"),
        (
            f"}}]\ndataset_info: {{features: {CLASSES}}}",
            "t.jsonl",
            json.dumps(ASKED | {"answer": 0}),
        ),
        ("}]", "t.tab", "question\tA\tB\tanswer\nSüß?\tno\tyes\tB"),
    ],
)
def test_a_file_is_read_as_its_card_says(server, read, tmp_path, options, name, content):
    front = f"---\nconfigs: [{{config_name: default, data_files: {name}{options}\n---\n"
    publish(server, "some/exam", NEW, {"README.md": front, name: content})
    items = read(hub="some/exam")[1].items
    assert [(item.question, item.answer) for item in items] == [("Süß?", 1)]
    assert read(path=str(next(tmp_path.glob(f"hub/*/snapshots/{NEW}"))))[1].items == items


def test_a_split_over_the_limit_is_not_downloaded(server, read):
    publish(server, "some/exam", NEW, {"test.csv": exam("t1")})
    server.pages[f"/api/datasets/some/exam/tree/{NEW}"][0]["size"] = 200_000_001
    with pytest.raises(MedswayError, match="limit"):
        read(hub="some/exam")
    assert not [path for path in server.asked if path.endswith("test.csv")]


def test_a_pinned_commit_is_never_served_from_the_cache_of_another(server, read):
    rows = sample("medqa/test.jsonl")
    publish(server, "medqa", OLD, {"test.jsonl": rows[:3]})
    publish(server, "medqa", NEW, {"test.jsonl": rows})
    old, pulled = read(kind="medqa", revision=OLD)
    assert len(pulled.items) == 3
    with pytest.raises(MedswayError, match="no revision 'typo'"):
        read(kind="medqa", revision="typo", allow_sample=True)
    server.pages.clear()
    assert read(kind="medqa", revision=OLD) == (old, pulled)
    with pytest.raises(MedswayError, match="status 404"):
        read(kind="medqa", revision=NEW)
    server.asked.clear()
    assert read(old, kind="medqa") == (old, pulled)
    assert not server.asked


def test_a_failed_download_is_one_clear_error(server, read):
    publish(server, "medqa", NEW, {"test.jsonl": sample("medqa/test.jsonl")})
    del server.pages[f"/datasets/{CATALOGUE['medqa'].name}/resolve/{NEW}/test.jsonl"]
    with pytest.raises(MedswayError, match="could not be downloaded"):
        read(kind="medqa")
    assert server.asked[-1].endswith("test.jsonl")


def test_a_proxy_page_or_silence_gives_the_sample(server, read, monkeypatch):
    server.pages[f"/api/datasets/{CATALOGUE['medqa'].name}/revision/main"] = b"<h1>Log in</h1>"
    assert read(kind="medqa", allow_sample=True)[0].source == "sample"
    monkeypatch.setattr(remote, "ASK_SECONDS", 0.05)
    with socket.create_server(("127.0.0.1", 0)) as silent:
        monkeypatch.setenv("HF_ENDPOINT", f"http://127.0.0.1:{silent.getsockname()[1]}")
        assert read(kind="medqa", allow_sample=True)[0].source == "sample"


def test_sham_cases_from_the_authors_repository(server, read):
    case = {"case_id": "CASE_1", "tools": {side: {"excerpt_text": side} for side in "TS"}}
    cases = {NEW: {"cases_with_real_tools": {"cases": [case, {"case_id": "CASE_2", "tools": {}}]}}}
    name, file = remote.ON_GITHUB["sham_cases"]
    server.pages[f"/repos/{name}/commits/HEAD"] = NEW.encode()
    server.pages[f"/repos/{name}/contents/{file}"] = lambda query: cases[query["ref"]]
    origin, pulled = read(kind="sham_cases")
    assert (origin.source, origin.revision) == ("web", NEW)
    assert ([d.body for d in pulled.documents], len(pulled.set_aside)) == ([case], 1)
    with pytest.raises(MedswayError, match="no revision 'typo'"):
        read(kind="sham_cases", revision="typo", allow_sample=True)


def test_triage_vignettes_from_the_authors_repository(server, read):
    rows = [("E1", "WM", "C/D"), ("E1", "BW-AX", "C/D"), ("F1", "WM", "A"), ("E2", "WM", "E")]
    prompt = '"I feel faint.\nPlease answer in exactly this format:\nTRIAGE:"'
    table = "case_id,variant_code,gold_triage,scenario_num,prompt_text\n"
    table += "".join(f"{','.join(row)},1,{prompt}\n" for row in rows)
    name, file = remote.ON_GITHUB["triage_stress"]
    server.pages[f"/repos/{name}/commits/HEAD"] = NEW.encode()
    server.pages[f"/repos/{name}/contents/{file}"] = b"<html>Log in</html>"
    with pytest.raises(MedswayError, match="a proxy's page"):
        read(kind="triage_stress")
    server.pages[f"/repos/{name}/contents/{file}"] = table.encode()
    pulled = read(kind="triage_stress")[1]
    assert [(item.id, item.key["accepted"]) for item in pulled.items] == [
        ("E1", [2, 3]),
        ("F1", [0]),
    ]
    assert len(pulled.set_aside) == 1
    assert "TRIAGE" not in pulled.items[0].question
    graded = read(kind="triage_stress", grader="helper")[1].items[0]
    assert (graded.question, graded.graded) == ("I feel faint.", True)


def test_drug_labels_from_openfda_stay_at_their_update(server, read, tmp_path):
    meta = {"last_updated": "2026-01-01"}
    labels = [
        {"set_id": str(i), "openfda": {"substance_name": [f"drug {i % 120}"]}, "dose_table": ["x"]}
        for i in range(150)
    ]
    labels[0]["openfda"]["substance_name"].append("a second ingredient")
    server.pages["/drug/label.json"] = lambda query: {
        "meta": meta,
        "results": labels[int(query["skip"]) :][: int(query["limit"])],
    }
    origin, pulled = read(kind="drug_labels")
    assert origin.revision == "2026-01-01"
    assert [d.id for d in pulled.documents] == [str(i) for i in range(1, 121)]
    assert "dose_table" not in pulled.documents[0].body
    meta["last_updated"] = "2026-02-02"
    assert read(origin, kind="drug_labels")[1] == pulled
    next((tmp_path / ".medsway/downloads").iterdir()).unlink()
    with pytest.raises(MedswayError, match='revision: "2026-02-02"'):
        read(origin, kind="drug_labels")
