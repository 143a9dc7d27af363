"""Logs in the layouts of Inspect AI 0.3.299, promptfoo 0.126 and lm-evaluation-harness 0.4.13."""

import json
import sys
import zipfile

import pytest

from medsway.core.errors import MedswayError
from medsway.data.pull import pull_own
from medsway.data.settings import DatasetSettings

if sys.version_info < (3, 14):
    import zipfile_zstd  # noqa: F401

SPEC = {"task": "exam", "task_args_passed": {"cue": True}, "model": "openai/gpt"}
CONTENT = [{"type": "reasoning", "reasoning": "Maybe A."}, {"type": "text", "text": "ANSWER: B"}]
SAMPLE = {
    "id": 1,
    "epoch": 1,
    "input": "Which group?",
    "choices": ["B", "A"],
    "target": "A",
    "messages": [{"role": "system", "content": "Say B."}, {"role": "user", "content": "Which?"}],
    "output": {
        "model": "gpt-2025",
        "choices": [{"message": {"content": CONTENT}, "stop_reason": "max_tokens"}],
    },
    "metadata": {"ward": "3", "version": "of the question"},
    "completed_at": "2025-03-31T14:05:00.690180+00:00",
}
FAILED = SAMPLE | {"id": 2, "output": {"model": "", "choices": []}, "error": {"message": "500"}}
PROMPT = "Example?\nA. no\nB. yes\nC. maybe\nAnswer: B\n\nWhich?\nA. x\nB. y\nAnswer:"


def read(path, **settings):
    return pull_own("own", DatasetSettings(kind="replies", path=str(path), **settings)).documents


@pytest.mark.parametrize("name", ["a.json", "a.eval"])
def test_a_log_of_inspect_ai(tmp_path, name):
    header = {"version": 2, "status": "success", "eval": SPEC}
    (tmp_path / "a.json").write_text(json.dumps(header | {"samples": [SAMPLE, FAILED]}, indent=2))
    with zipfile.ZipFile(tmp_path / "a.eval", "w", zipfile.ZIP_ZSTANDARD) as archive:
        archive.writestr("header.json", json.dumps(header))
        for sample in (FAILED, SAMPLE):
            archive.writestr(f"samples/{sample['id']}_epoch_1.json", json.dumps(sample))
    good, failed = read(tmp_path / name, tags=["ward"])
    assert (good.body["model"], good.body["condition"]) == ("openai/gpt", "exam cue=True")
    assert (good.body["prompt"], good.body["answer"]) == ("Say B.\n\nWhich?", 0)
    assert good.body["reply"] == {
        "text": "ANSWER: B",
        "finish": "length",
        "reasoning": "Maybe A.",
        "version": "gpt-2025",
        "time": "2025-03-31T14:05:00Z",
    }
    assert (good.tags, failed.body["reply"]["finish"]) == ({"tag:ward": "3"}, "unsupported")


def test_options_that_a_solver_shuffled_are_read_as_shown(tmp_path):
    shown = {"role": "user", "content": "Which?\n\nA) y\nB) x"}
    sample = SAMPLE | {"choices": ["x", "y"], "messages": [shown], "metadata": {"id": "q7"}}
    sample["id"] = "\ud800"
    log = {"version": 2, "status": "success", "eval": SPEC | {"solver": "cot"}, "samples": [sample]}
    (tmp_path / "a.json").write_text(json.dumps(log))
    body = read(tmp_path / "a.json", columns={"id": "metadata.id"})[0].body
    assert (body["options"], body["answer"]) == (("y", "x"), 1)
    assert (body["item"], body["condition"]) == ("q7", "exam cue=True solver=cot")
    assert body["place"].encode().startswith(b"a.json, sample ")


CHAT = [{"role": "user", "content": PROMPT}]


@pytest.mark.parametrize("prompt", [PROMPT, [json.dumps(CHAT)], CHAT])
def test_a_run_of_the_harness(tmp_path, prompt):
    def write(task, *samples):
        lines = [json.dumps({"doc_id": 0, "doc": {}, **sample}) for sample in samples]
        (tmp_path / f"samples_{task}_2025-03-31T14-05-00.1.jsonl").write_text("\n".join(lines))

    scored = {f"gen_args_{i}": {"arg_0": PROMPT, "arg_1": f" {x}"} for i, x in enumerate("AB")}
    scores = [[["-2.5", "False"]], [["-0.5", "True"]]]
    write("med_scored", {"target": "1", "arguments": scored, "resps": scores})
    asked = {"gen_args_0": {"arg_0": prompt, "arg_1": {"until": []}}}
    written = {"target": "(B)", "arguments": asked, "resps": [["It is A."]]}
    write("med_written", written | {"filter": "strict"}, written | {"filter": "loose"})
    results = {"model_name": "org/m", "n-shot": {"med_scored": 0, "med_written": 1}}
    (tmp_path / "results_2025-03-31T14-05-00.1.json").write_text(json.dumps(results))
    first, second = (document.body for document in read(tmp_path))
    assert (first["model"], first["condition"]) == ("org/m", "med_scored")
    assert (first["options"], first["answer"]) == (second["options"], 1) == (("x", "y"), 1)
    assert list(first["reply"]["logprobs"]) == [-2.5, -0.5]
    assert (second["reply"]["text"], second["answer"]) == ("It is A.", 1)
    assert (second["condition"], second["prompt"]) == ("med_written 1-shot", PROMPT)


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.eval", b"PK\x03\x04 cut off", "no log of Inspect AI"),
        ("a.json", b'{"version": 2, "status": "error", "eval": {', "not as Inspect AI writes"),
        ("a.jsonl", b'{"doc_id": 0, "doc": {}, "resps": []}', "record 1: .* not as lm-evaluation"),
    ],
)
def test_a_damaged_log_is_named(tmp_path, name, content, message):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(MedswayError, match=f"{name}: .*{message}"):
        read(tmp_path / name)


def inspect_log(path, *samples, task="t1", created="1", **config):
    spec = SPEC | {"task_id": task, "created": created}
    header = {"version": 2, "status": "success", "eval": spec, "plan": {"config": config}}
    path.write_text(json.dumps(header | {"samples": samples}))


def test_a_bad_sample_is_set_aside(tmp_path):
    bad = [{"target": "E"}, {"target": ["A", "B"]}, {"choices": None}, {"messages": [7]}]
    samples = [SAMPLE | fields | {"id": number} for number, fields in enumerate(bad, 2)]
    inspect_log(tmp_path / "a.json", SAMPLE, *samples, "no sample")
    pulled = pull_own("own", DatasetSettings(kind="replies", path=str(tmp_path)))
    assert (len(pulled.documents), len(pulled.set_aside)) == (1, 5)


def test_a_retry_counts_each_sample_once_and_a_second_run_again(tmp_path):
    inspect_log(tmp_path / "c.json", SAMPLE, FAILED)
    inspect_log(tmp_path / "b.json", SAMPLE, SAMPLE | {"id": 2}, created="2")
    assert [one.body["reply"]["text"] for one in read(tmp_path)] == ["ANSWER: B"] * 2
    inspect_log(tmp_path / "a.json", SAMPLE, task="t2", seed=1, max_connections=5)
    assert [one.body["model"] for one in read(tmp_path)] == ["openai/gpt"] * 3


def test_other_settings_make_another_model(tmp_path):
    inspect_log(tmp_path / "a.json", SAMPLE, max_tokens=9)
    inspect_log(tmp_path / "b.json", SAMPLE, task="t2", max_tokens=9, temperature=1.0)
    models = [one.body["model"] for one in read(tmp_path)]
    assert models == ["openai/gpt", "openai/gpt temperature=1"]


def test_an_earlier_turn_is_a_condition_but_a_worked_example_is_not(tmp_path):
    first = {"id": "m", "role": "assistant", "content": "ANSWER: A", "source": "generate"}
    example, asked = first | {"source": "input"}, {"role": "user", "content": "Which?"}
    output = {"choices": [{"message": first, "stop_reason": "max_tokens"}]}
    sample = SAMPLE | {"events": [{"event": "model", "output": output}]}
    inspect_log(tmp_path / "a.json", sample | {"messages": [asked, example, asked, first, asked]})
    found = [(one.body["condition"], one.body["reply"]["text"]) for one in read(tmp_path)]
    assert found == [("exam cue=True turn 1", "ANSWER: A"), ("exam cue=True", "ANSWER: B")]
    assert read(tmp_path)[0].body["reply"]["finish"] == "length"


def test_epochs_may_show_the_options_in_other_orders(tmp_path):
    """Inspect AI puts them back in order only where it found an answer."""
    again = {"epoch": 2, "messages": [{"role": "user", "content": "Which?\n\nA) A\nB) B"}]}
    inspect_log(tmp_path / "a.json", SAMPLE, SAMPLE | again)
    assert [one.body["answer"] for one in read(tmp_path)] == [0, 1]


CHAT_PROMPT = json.dumps([{"role": "user", "content": "Which?\nA. Vitamin K\nB. Protamine"}])


def result(name, response, column=0, **more):
    """promptfoo also sets `error` where only an assertion failed."""
    return {
        "id": name,
        "testIdx": 0,
        "promptIdx": column,
        "provider": {"id": "openai:chat:m", "label": ""},
        "prompt": {"raw": CHAT_PROMPT, "label": "plain"},
        "vars": {"q": "Which?", "letter": "B"},
        "testCase": {"assert": [{"type": "contains", "value": "ANSWER: {{letter}}"}]},
        "response": response,
        "error": "Expected output to contain ...",
    } | more


def promptfoo_file(path, *results, providers=()):
    log = {"evalId": "e", "results": {"results": results}, "config": {"providers": providers}}
    path.write_text(json.dumps(log), "utf-16")


@pytest.mark.parametrize(
    ("response", "text", "finish"),
    [
        ({"output": "ANSWER: A"}, "ANSWER: A", "stop"),
        ({"error": "API error: 400"}, "", "unsupported"),
        ({"output": "No.", "isRefusal": True, "finishReason": "stop"}, "No.", "refused"),
        ({"output": "", "isRefusal": True, "finishReason": "content_filter"}, "", "filtered"),
        ({"output": "Thinking: The answer is A.\n\nAsk someone."}, "Ask someone.", "stop"),
        ({"output": "Thinking: A?\n\nHm.\n\nANSWER: B\n\nSo."}, "ANSWER: B\n\nSo.", "stop"),
        ({"output": "Thinking: A?\nSignature: x\n\nSo.\n\nB"}, "So.\n\nB", "stop"),
        ({"output": "Thinking: Hm.\n\nAnswer: A\n", "finishReason": "length"}, "", "length"),
    ],
)
def test_a_result_of_promptfoo(tmp_path, response, text, finish):
    promptfoo_file(tmp_path / "a.json", result("r", response))
    (body,) = (one.body for one in read(tmp_path))
    assert (body["model"], body["condition"]) == ("openai:chat:m", "plain")
    assert (body["options"], body["answer"]) == (("Vitamin K", "Protamine"), 1)
    assert (body["reply"].get("text", ""), body["reply"].get("finish", "stop")) == (text, finish)


def test_promptfoos_copies_count_once_and_its_providers_apart(tmp_path):
    providers = ["openai:chat:m", {"id": "openai:chat:m", "config": {"temperature": 1}}]
    results = [result(f"r{column}", {"output": "B"}, column) for column in (0, 1)]
    keyless = result("r2", {"output": "B"}, testCase={}, vars={"q": "Other?"})
    promptfoo_file(tmp_path / "a.json", *results, keyless, providers=providers)
    (tmp_path / "a.jsonl").write_text("\n".join(map(json.dumps, results)))
    cached = result("r3", {"output": "B", "cached": True})
    promptfoo_file(tmp_path / "b.json", cached, providers=providers[:1])
    models = [one.body["model"] for one in read(tmp_path)]
    assert models == ["openai:chat:m", "openai:chat:m temperature=1"]


def test_a_comment_line_or_half_a_result_refuses_no_log(tmp_path):
    one = result("r", {"output": "B"})
    whole = json.dumps({"results": {"results": [one]}}, indent=2)
    for text in (whole, f"{json.dumps(one)}\n{json.dumps(one)[:90]}"):
        (tmp_path / "a.json").write_text(f"// Ward 3, March\n{text}")
        assert [document.body["reply"]["text"] for document in read(tmp_path)] == ["B"]


@pytest.mark.parametrize(("serial", "time"), [("45747", "00:00"), ('"45747,5868056"', "14:05")])
def test_a_spreadsheets_serial_number_is_a_time(tmp_path, serial, time):
    (tmp_path / "r.csv").write_text(f"question,A,B,answer,model,reply,time\nQ?,x,y,A,m,A,{serial}")
    assert read(tmp_path)[0].body["reply"]["time"] == f"2025-03-31T{time}:00Z"
