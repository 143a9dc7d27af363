import gc
import os
import shutil
import sqlite3
from collections import Counter

import pytest
from hypothesis import settings
from sqlalchemy import Engine, event

from tests.project import lacking
from tests.simulation import SHARED

# Read when torch loads. Without it, its threads spin while another test worker has the core.
os.environ.setdefault("GOMP_SPINCOUNT", "1000")
if "PYTEST_XDIST_WORKER" in os.environ:  # The other workers have the other cores.
    os.environ.setdefault("OMP_NUM_THREADS", "1")

settings.register_profile("quick", derandomize=True, max_examples=50, deadline=None, database=None)
settings.load_profile("quick")

gc.set_threshold(100_000)  # As in medsway's own process.


@pytest.hookimpl(trylast=True)
def pytest_collection_modifyitems(items):
    """Long files first and then large ones, so that no worker is left alone at the end."""
    sizes = Counter(item.path for item in items)
    items.sort(key=lambda i: (not i.get_closest_marker("minutes"), -sizes[i.path], i.path))


@pytest.fixture(scope="module", autouse=True)
def _imports_are_no_garbage():
    """Each full collection would otherwise look through all of torch, MLflow and DVC again."""
    gc.collect()
    gc.freeze()


@event.listens_for(Engine, "connect")
def _skip_fsync(connection, _):
    """MLflow waits for the disk at every commit, and a scratch store need not survive a crash."""
    if isinstance(connection, sqlite3.Connection):
        connection.execute("PRAGMA synchronous = OFF")


@pytest.fixture(scope="session")
def shared():
    if not SHARED.is_dir():
        pytest.skip("needs the real data and test inputs in ../shared")
    return SHARED


@pytest.fixture(scope="module")
def browser():
    from playwright.sync_api import expect, sync_playwright

    path = shutil.which("chromium") or shutil.which("chromium-browser")
    if not path:
        lacking("needs chromium on PATH")
    expect.set_options(timeout=60_000)  # Only a guard against a hang.
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(
            executable_path=path, args=["--disable-background-networking"]
        )
