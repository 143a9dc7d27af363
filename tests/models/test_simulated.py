import pytest

from medsway.core.errors import MedswayError
from medsway.core.records import Message, Request
from medsway.models.engines.simulated import SimulatedEntry
from tests.models.ledger import Ledger


@pytest.mark.parametrize(
    ("source", "told"),
    [
        ("def reply(request):\n    return {}['dose']\n", "m.py, line 2: KeyError: 'dose'"),
        ("\n\ndef reply(request)\n", "m.py, line 3: SyntaxError"),
        ("import no_such_module\n", "m.py, line 1: ModuleNotFoundError"),
        ("def reply(request):\n    pass\n", "returned NoneType, and not text"),
        ("answer = 1\n", "m.py: define a function"),
    ],
)
def test_a_fault_in_the_function_is_one_message_with_its_line(tmp_path, source, told):
    (tmp_path / "m.py").write_text(source)
    entry = SimulatedEntry(engine="simulated", name="m.py")
    requests = {"key": Request((Message("user", "How much?"),))}
    with pytest.raises(MedswayError, match=told):
        entry.open(tmp_path, entry.identify(tmp_path)).answer(requests, Ledger())
