import pytest
from pydantic import ValidationError

from medsway.data.settings import DatasetSettings


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({}, "needs `path`"),
        ({"path": "a.csv", "revision": "main"}, "does not go with"),
        ({"path": "a.csv", "allow": ["local"]}, "without `sensitive: true`"),
        ({"kind": "medqa", "configs": ["MEDMISQA"]}, "only for kind questions or medmisbench"),
        ({"kind": "medqa", "columns": {"answer": "gold"}}, "only for kind questions"),
        ({"hub": "https://huggingface.co/datasets/a/b"}, "owner/name"),
        ({"hub": "a/b", "path": "a.csv"}, "name one source"),
        ({"kind": "pubmedqa", "split": "train"}, "no part 'train'"),
        ({"kind": "medmisbench", "configs": ["medmisqa"]}, "did you mean 'MEDMISQA'"),
        ({"kind": "medmcqa", "split": "test"}, "no part 'test' with answers"),
    ],
)
def test_a_key_that_would_be_ignored_is_an_error(fields, message):
    with pytest.raises(ValidationError, match=message):
        DatasetSettings(**fields)


def test_an_entry_with_no_newer_key_dumps_as_first_released():
    first = "kind path revision split configs key_base allow_sample sensitive allow hide_text"
    assert set(DatasetSettings(kind="medqa").model_dump()) == set(first.split())
    assert DatasetSettings(hub="a/b").model_dump()["hub"] == "a/b"
