import os

import pytest

from medsway.audit.verify import second_process
from medsway.audit.verify.second_process import meanwhile

pytestmark = [
    pytest.mark.skipif(not hasattr(os, "fork"), reason="this system cannot fork"),
    pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning"),
]


@pytest.fixture(autouse=True)
def forking(monkeypatch):
    monkeypatch.setattr(second_process, "_can_fork", lambda: True)


def test_the_work_is_done_in_another_process():
    with meanwhile(os.getpid) as result:
        assert result() != os.getpid()


def test_an_error_of_the_work_is_raised_here(capfd):
    with meanwhile(lambda: 1 / 0) as result, pytest.raises(ZeroDivisionError):
        result()
    assert capfd.readouterr().err == ""


def test_work_whose_process_dies_is_done_here():
    here = os.getpid()
    with meanwhile(lambda: "done" if os.getpid() == here else os._exit(1)) as result:
        assert result() == "done"
