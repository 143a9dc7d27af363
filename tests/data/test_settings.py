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
