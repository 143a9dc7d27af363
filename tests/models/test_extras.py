import shlex
import tomllib
from pathlib import Path

import pytest

from medsway.models.base import EXTRAS, missing_extra


@pytest.mark.parametrize("extra", EXTRAS)
def test_the_advice_installs_what_the_extra_lists(extra):
    project = tomllib.loads((Path(__file__).parents[2] / "pyproject.toml").read_text())["project"]
    command = str(missing_extra(extra, "this engine")).partition(": ")[2]
    assert shlex.split(command) == ["pip", "install", *project["optional-dependencies"][extra]]
