import re
from pathlib import Path

from medsway.studies import pushback

FILES = ("settings.py", "conversations.py", "study.py")


def test_its_conversations_are_built_on_the_public_surface_alone():
    source = "".join((Path(pushback.__file__).parent / name).read_text() for name in FILES)
    imported = set(re.findall(r"(?:from|import) (medsway[\w.]*)", source))
    assert {name for name in imported if ".pushback." not in name} == {"medsway.study"}
