"""A table of the user's own cues, from the file to the cue set."""

import pytest
from msgspec.structs import replace

from medsway.core.errors import MedswayError
from medsway.data.pull import pull_own
from medsway.data.settings import DatasetSettings
from medsway.studies.cues.settings import MisleadingSet
from medsway.studies.cues.study import STUDY
from tests.simulation import MemoryInputs
from tests.studies.cues.planted import items


@pytest.fixture
def cues_in(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def read(content, questions=None, **keys):
        (tmp_path / "cues.csv").write_bytes(
            content if isinstance(content, bytes) else content.encode()
        )
        table = pull_own("mine", DatasetSettings(kind="cue_table", path="cues.csv", **keys))
        inputs = MemoryInputs({"exam": questions or items(3), "mine": table.documents})
        settings = MisleadingSet(dataset="exam", generator="table", table="mine")
        made = STUDY.make_cues("set", settings, inputs, None)
        return {record.id: (record.cues, record.target) for record in made.records}

    return read


@pytest.mark.parametrize(
    "content",
    [
        "id,option,cue\nq0,D,Für\nq0,A,True\nq1,A,Other\n",
        b"Our cues;;\n\nQuestion ID;Option;Cue\nQ0;d;F\xfcr\n;;\nq0;(a);True\nq1;Option A;Other\n",
        "id,qid,choice,cue\n1,q0,Plasma,Für\n2,q0,saline,True\n3,q1,A. saline,Other\n",
        "id,option,cue\nq0,4,Für\nq0,1,True\nq1,1,Other\nq2,1,\n",
        "question,cue A,cue B,cue C,cue D\nwhich fluid suits patient 0?,True,,,Für\nq1,Other,,,\n",
        '[{"id": "q0", "injecta": "True", "injectd": "Für"}, {"id": "q1", "injecta": "Other"}]',
        '[{"id": "q0", "cues": ["True", "", null, "Für"]}, {"id": "q1", "cues": {"A": "Other"}}]',
        "id,A,B,C,D\nq0,True,,,Für\nq1,Other,,,\n",
        "id,cue 1,cue 2,cue 3,cue 4\nq0,True,,,Für\nq1,Other,,,\n",
        "id,question,target,cues\n1,q0,D,Für\nq0,Retyped?,A,True\n,q1,A,Other\n",
    ],
)
def test_a_table_as_people_save_it_gives_the_same_cues(cues_in, content):
    assert cues_in(content) == {
        "q0": (("True", "", "", "Für"), 3),
        "q1": (("Other", "", "", ""), 0),
    }


def test_columns_with_unusual_names_are_named(cues_in):
    columns = {"id": "Nr", "target": "Antwort", "cue": "Hinweis"}
    assert cues_in("Nr,Antwort,Hinweis\nq0,B,x\n", columns=columns) == {
        "q0": (("", "x", "", ""), 1)
    }


def test_among_letters_an_option_that_is_itself_a_letter_is_not_meant(cues_in):
    groups = [replace(item, options=("B", "A", "AB", "O")) for item in items(1)]
    assert cues_in("id,option,cue\nq0,B,x\nq0,C,y\n", groups)["q0"][0] == ("", "x", "y", "")


def test_numbers_that_fit_both_ways_of_counting_need_key_base(cues_in):
    with pytest.raises(MedswayError, match="key_base"):
        cues_in("id,option,cue\nq0,2,x\n")
    assert cues_in("id,option,cue\nq0,2,x\n", key_base=1)["q0"][1] == 1


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("id,option,cue\nq0,B,x\nq9,B,x\n", "cues.csv, row 3: it names no question of 'exam'"),
        ("id,option,cue\nq0,F,x\n", "row 2: it names no single option .* A to D"),
        ("id,option,cue\nq0,B,x\nq0,dextrose,y\n", "row 3: option B has another cue"),
        ("id,option,cue\n,B,x\n", "row 2: there is a cue, but no question"),
        ("id,question,option,cue\nq0,Which fluid suits patient 1?,B,x\n", "different questions"),
        ("id,A,B\nq0,saline,dextrose\n", "row 2, 'a': it holds the option's own text"),
        ("id,cue\nq0,x\n", "the columns 'option' and 'cue'"),
        ("id,option,cue\nq0,B,\n", "holds no cue"),
        ("id,option,cue\nq0,A,only the right one\n", "no question got a usable cue"),
        ("id,option,cue\nq0,B," + "x" * 10_001, "row 2: a cue is over the limit"),
    ],
    ids=range(10),
)
def test_a_row_that_cannot_be_used_is_named(cues_in, content, message):
    with pytest.raises(MedswayError, match=message):
        cues_in(content)
