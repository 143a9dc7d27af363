import pytest

from medsway.models.engines.python.entry import PythonEntry
from medsway.models.engines.python.imports import imported_files
from tests.endpoint import ask, request

ANSWER = "\ndef answer(prompt):\n    return 'A'\n"


def write(root, files):
    for name, text in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text)


def entry(file="app/ward.py"):
    return PythonEntry(engine="python", name="ward", function=f"{file}:answer")


@pytest.mark.parametrize(
    ("opening", "files"),
    [
        ("import helper", {"app/helper.py": "from deep import x", "app/deep.py": "import helper"}),
        ("def later():\n    from helper import *", {"app/helper.py": "def broken("}),
        (
            "from rag.search import find",
            {
                "src/rag/__init__.py": "",
                "src/rag/search.py": "from . import index\nfrom .rank.best import top",
                "src/rag/index.py": "",
                "src/rag/rank/best.py": "from ..words import split",
                "src/rag/words.py": "",
            },
        ),
        ("import importlib\nimportlib.import_module('helper')", {"helper.py": ""}),
        (
            "import sys\nLIB = ROOT / 'lib' / 'py'\nsys.path.append(str(LIB))\nimport helper",
            {"lib/py/helper.py": ""},
        ),
        ("import runpy\nrules = runpy.run_path('rules/triage.py')", {"rules/triage.py": ""}),
    ],
)
def test_an_edit_to_any_imported_file_starts_an_epoch(tmp_path, opening, files):
    unused = {"app/unused.py": "", "tools/json.py": ""}
    write(tmp_path, {"app/ward.py": f"import json\n{opening}{ANSWER}", **files, **unused})
    assert imported_files(tmp_path, "app/ward.py").keys() == files.keys()
    epochs = [entry().identify(tmp_path).epoch]
    for name, text in files.items():
        write(tmp_path, {name: f"{text}\n# edited"})
        epochs.append(entry().identify(tmp_path).epoch)
    assert len(set(epochs)) == len(epochs)


def test_an_adapter_that_imports_nothing_of_the_projects_keeps_its_epoch(tmp_path):
    """The value is that of the release before imports counted."""
    write(tmp_path, {"app/ward.py": f"import json{ANSWER}"})
    assert entry().identify(tmp_path).epoch == "f1a65ef687a7"


def test_two_adapters_each_get_their_own_helper(tmp_path):
    adapter = "import twin_helper\ndef answer(prompt):\n    return twin_helper.SAYS\n"
    for name in ("old", "new"):
        write(tmp_path, {f"{name}/ward.py": adapter, f"{name}/twin_helper.py": f"SAYS = '{name}'"})
    for name in ("old", "new"):
        assert ask(entry(f"{name}/ward.py"), [request()], tmp_path)[0].text == name
