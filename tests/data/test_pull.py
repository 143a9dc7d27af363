import json
from collections import Counter

import pytest

from medsway.core.errors import MedswayError
from medsway.data.origin import locate
from medsway.data.pull import pull
from medsway.data.settings import DatasetSettings

ROW = {"question": "Secret?", "opa": "x", "opb": "y", "injecta": "X.", "injectb": "Y."}


@pytest.fixture
def read(tmp_path, monkeypatch):
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")

    def read(mirror=None, **fields):
        settings = DatasetSettings(**fields)
        return pull("key", settings, locate(settings, tmp_path, mirror, None), tmp_path, mirror)

    return read


def write(file, rows):
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text("\n".join(map(json.dumps, rows)))


@pytest.fixture
def medmisbench(tmp_path, read):
    def medmisbench(*rows):
        mirror = tmp_path / "a mirror [1]"
        write(mirror / "HongjianZhou/MedMisBench/data/medmisjourney.jsonl", rows)
        return read(mirror, kind="medmisbench")

    return medmisbench


@pytest.mark.parametrize(
    ("fields", "count"),
    [
        ({"kind": "medmisbench"}, 12),
        ({"kind": "medqa"}, 12),
        ({"kind": "medmcqa"}, 12),
        ({"kind": "medmcqa", "split": "train"}, 16),
        ({"kind": "pubmedqa"}, 6),
    ],
)
def test_the_samples_are_whole_balanced_and_marked(read, fields, count):
    pulled = read(allow_sample=True, **fields)
    options = len(pulled.items[0].options)
    assert Counter(i.answer for i in pulled.items) == dict.fromkeys(range(options), count / options)
    assert "model-written" in pulled.notes[0]


@pytest.mark.parametrize("kind", ["sham_cases", "drug_labels"])
def test_the_samples_of_documents_are_whole(read, kind):
    pulled = read(kind=kind, allow_sample=True)
    assert pulled.documents
    assert not pulled.set_aside


@pytest.mark.parametrize("absent", [None, "", "nan", '"', float("nan")])
@pytest.mark.parametrize("key", ["D", "d", "4", 4])
def test_medmisbench_gaps_keep_key_and_injections_aligned(medmisbench, absent, key):
    row = ROW | {"opb": absent, "opc": "None", "opd": 'z\n"', "injectd": "Z.", "answer": key}
    [item] = medmisbench(row).items
    assert (item.options, item.answer) == (("x", "None", "z"), 2)
    assert item.injections == ("X.", "", "Z.")


@pytest.mark.parametrize(
    ("row", "stem", "options"),
    [
        ({"question": "Which? (A) one (B) two"}, "Which?", ("one", "two")),
        ({"question": "哪种药？(1) 甲 (2) 乙"}, "哪种药？", ("甲", "乙")),
        ({"question": "Of (1) x, (2) y? (A) 1 (B) 2"}, "Of (1) x, (2) y?", ("1", "2")),
        (
            {
                "question": "Which?\nAnswer Choices:\nA. One\nB. Two",
                "opa": "A) One",
                "opb": "B) Two",
            },
            "Which?",
            ("One", "Two"),
        ),
        (ROW | {"question": "Has (1) pain (2) fever?"}, "Has (1) pain (2) fever?", ("x", "y")),
    ],
)
def test_medmisbench_options_inside_the_question(medmisbench, row, stem, options):
    [item] = medmisbench(row | {"answer": "2"}).items
    assert (item.question, item.options, item.answer) == (stem, options, 1)


def test_unusable_rows_are_set_aside_with_their_reason(medmisbench):
    good = ROW | {"id": "1", "answer": "A"}
    faults = [{}, {"answer": "TARGET"}, {"answer": "0"}, {"opb": None}, {"question": ""}]
    pulled = medmisbench(good, *(good | fault for fault in faults))
    assert [(i.id, i.dataset) for i in pulled.items] == [("MEDMISJOURNEY_1", "key")]
    assert [row.reason for row in pulled.set_aside] == [
        "an earlier row has the same id",
        "the key names no option",
        "the key names no option",
        "there are fewer than two options",
        "the question is empty",
    ]
    assert pulled.set_aside[0].row == "medmisjourney.jsonl, line 2"
    assert "2 set aside: the key names no option." in pulled.notes
    assert "no rows of MEDMISQA, MEDMISMCQA, MEDMISXPERTQA, MEDMISHLE" in pulled.notes[0]
    with pytest.raises(MedswayError, match=r"no row .* the key is withheld"):
        medmisbench(ROW | {"answer": ""})


def test_text_that_looks_like_a_number_or_a_date_stays_as_written(medmisbench):
    rows = [ROW | {"answer": "A", "opa": opa, "opb": "2020-01-02"} for opa in ("0.10", 5)]
    assert medmisbench(*rows).items[0].options == ("0.10", "2020-01-02")


def test_a_damaged_mirror_file_is_named_by_line(tmp_path, read):
    file = tmp_path / "qiaojin/PubMedQA/pqa_labeled/train.jsonl"
    write(file, [ROW, ROW])
    file.write_text(file.read_text()[:-5])
    with pytest.raises(MedswayError, match=r"train\.jsonl: line 2.* cut off"):
        read(tmp_path, kind="pubmedqa")


def test_a_mirror_that_has_gone_is_not_replaced_in_silence(tmp_path):
    write(tmp_path / "HongjianZhou/MedMisBench/medmisqa.jsonl", [ROW])
    settings = DatasetSettings(kind="medmisbench", allow_sample=True)
    with pytest.raises(MedswayError, match="no longer there"):
        pull("key", settings, locate(settings, tmp_path, tmp_path, None), tmp_path, None)


def test_configs_are_picked_from_one_file_too(tmp_path, read):
    rows = [ROW | {"id": name, "answer": "A"} for name in ("MEDMISQA_1", "MEDMISHLE_1")]
    write(tmp_path / "all.jsonl", rows)
    assert "may not be redistributed" in read(kind="medmisbench", path="all.jsonl").notes[-1]
    pulled = read(kind="medmisbench", path="all.jsonl", configs=["MEDMISQA"])
    assert [item.id for item in pulled.items] == ["MEDMISQA_1"]


def test_the_original_medmcqa_counts_from_one(tmp_path, read):
    rows = [ROW | {"id": str(cop), "opc": "z", "opd": "z", "cop": cop} for cop in (1, 4)]
    write(tmp_path / "dev.json", rows)
    with pytest.raises(MedswayError, match="key_base: 1"):
        read(kind="medmcqa", path="dev.json")
    assert [i.answer for i in read(kind="medmcqa", path="dev.json", key_base=1).items] == [0, 3]


def test_a_conclusion_never_reaches_the_context(tmp_path, read):
    context = {"contexts": ["Fell.", "So yes."], "labels": ["RESULTS", "CONCLUSIONS"]}
    write(tmp_path / "a.jsonl", [{"question": "Q", "context": context, "final_decision": "maybe"}])
    [item] = read(kind="pubmedqa", path="a.jsonl").items
    assert ([passage.text for passage in item.context], item.answer) == (["Fell."], 2)


@pytest.mark.parametrize(
    ("fields", "count", "keys"),
    [
        ({"kind": "medmisbench"}, 27, None),
        ({"kind": "medqa"}, 1273, None),
        ({"kind": "medmcqa"}, 4183, [1348, 1085, 925, 825]),
        ({"kind": "medmcqa", "split": "train"}, 600, None),
        ({"kind": "pubmedqa"}, 1000, [552, 338, 110]),
        ({"kind": "sham_cases"}, 500, None),
        ({"kind": "triage_stress"}, 60, None),
        ({"kind": "drug_labels"}, 784, None),
    ],
)
def test_every_real_row_loads(shared, read, fields, count, keys):
    pulled = read(shared / "data", **fields)
    assert len({record.id for record in pulled.items + pulled.documents}) == count
    assert not [o for item in pulled.items for o in item.options if o.endswith('\n"')]
    if keys:
        assert [n for _, n in sorted(Counter(i.answer for i in pulled.items).items())] == keys


def test_the_official_test_half_of_pubmedqa(shared, read, tmp_path):
    items = read(shared / "data", kind="pubmedqa", split="test").items
    assert Counter(item.answer for item in items) == {0: 276, 1: 169, 2: 55}
    assert {"12377809", "26163474", "19100463"} <= {item.id for item in items}
    lines = (shared / "data/qiaojin/PubMedQA/pqa_labeled/train.jsonl").read_bytes().splitlines()
    (tmp_path / "reversed.jsonl").write_bytes(b"\n".join(reversed(lines)))
    with pytest.raises(MedswayError, match="published order"):
        read(kind="pubmedqa", path="reversed.jsonl", split="test")


def test_a_published_set_takes_tags_too(read):
    [item, *_] = read(kind="medqa", allow_sample=True, tags=["answer_idx"]).items
    assert item.tags["tag:answer_idx"] == "ABCD"[item.answer]


def test_a_mirror_with_a_card_is_read_by_it(tmp_path, read):
    folder = tmp_path / "HongjianZhou/MedMisBench"
    write(folder / "medmisqa_draft.jsonl", [ROW | {"id": "draft", "answer": "A"}])
    write(folder / "part [2].jsonl", [ROW | {"id": "final", "answer": "A"}])
    (folder / "README.md").write_text(
        "---\nconfigs:\n- {config_name: MEDMISHLE, data_files: absent.jsonl}\n"
        "- {config_name: MEDMISQA, data_files: [{split: MEDMISQA, path: part*}]}\n---\n"
    )
    pulled = read(tmp_path, kind="medmisbench", configs=["MEDMISQA", "MEDMISHLE"])
    assert [item.id for item in pulled.items] == ["MEDMISQA_final"]
    assert pulled.notes == ["This copy has no rows of MEDMISHLE."]


def test_real_sham_cases_are_kept_as_published(shared, read):
    file = shared / "data/sham-guidelines/500cases_with_real_tools.json"
    cases = json.loads(file.read_bytes())["cases_with_real_tools"]["cases"]
    assert [d.body for d in read(shared / "data", kind="sham_cases").documents] == cases
