"""The archive and the one-file studies of release 0.3.0 must work unchanged.

`own-studies-0.3.0.tar.xz` has the files, the journal and a frozen archive of a project that commit
93de7d3 ran. Its studies are `recorded` and the two in that commit's docs/own-study.md. Its model
sometimes refuses or is cut off. Never write it anew.
"""

import tarfile
from pathlib import Path

import pytest

from medsway import api
from tests.formats.test_release_0_3_0 import printed
from tests.pipeline.in_process import InProcess

pytestmark = pytest.mark.slow


@pytest.fixture
def project(tmp_path):
    made = InProcess(tmp_path / "project")
    with tarfile.open(Path(__file__).with_name("own-studies-0.3.0.tar.xz")) as archive:
        archive.extractall(made.root, filter="data")
    made.run("git", "init", "-q")
    return made


def test_its_archive_verifies(project):
    result = printed(project, "audit", "evidence.zip", "--verify")["verification"]
    assert (result["problems"], result["numbers"]) == ([], 157)


def test_once_upgraded_it_makes_the_same_rates_with_no_call(project):
    refused = project.run("medsway", "stage", "identify", check=False)
    assert "run `medsway upgrade`" in refused.stdout
    assert "removes cue_sets.own.wording" in project.run("medsway", "upgrade").stdout
    project.stages()
    assert not project.call_log.exists()
    frozen = printed(project, "audit", "evidence.zip")["numbers"]
    then = {n["id"].partition("@")[0]: n["estimate"] for n in frozen}
    now = api.numbers(project.root)
    now = now.set_index(now["id"].str.partition("@")[0])
    for address in ("first/patchy/first/all/chose-a", "hurry/patchy/accuracy/own/hurried/accuracy"):
        assert list(now.loc[address, ["k", "n"]]) == [then[address]["k"], then[address]["n"]]
