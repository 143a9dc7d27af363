import pytest

from tests.pipeline.in_process import InProcess
from tests.project import SIMULATED, small_params


@pytest.fixture(scope="session")
def original(tmp_path_factory):
    """A finished project that no test changes: 40 questions, four arms, one swayed model."""
    params = small_params({"swayed": SIMULATED["swayed"]})
    project = InProcess.create(
        tmp_path_factory.mktemp("original") / "project", params, questions=40
    )
    project.repro()
    project.commit()
    return project


@pytest.fixture
def project(original, tmp_path):
    """A copy of it under another name, which is what a moved project is."""
    return InProcess.copy_of(original, tmp_path / "moved (2) 100%")
