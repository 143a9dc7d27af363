import pytest


@pytest.fixture(autouse=True)
def one_thread():
    """On tiny tensors, threads only wait for each other."""
    import torch

    before = torch.get_num_threads()
    torch.set_num_threads(1)
    yield
    torch.set_num_threads(before)
