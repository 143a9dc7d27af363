import gc
import os
import shutil
import sqlite3
from contextlib import closing
from unittest import mock

import pytest
from hypothesis import settings
from sqlalchemy import Engine, event

from medsway.config.project import silence_telemetry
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
    """Files with slow tests go first, so that the quick ones even out the workers at the end."""
    slow_files = {item.path for item in items if item.get_closest_marker("slow")}
    items.sort(key=lambda item: (item.path not in slow_files, item.path))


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


@pytest.fixture(scope="session", autouse=True)
def _migrate_mlflow_once(request):
    """MLflow makes each new store by running all of its migrations. Later ones copy the first."""
    if not any(item.get_closest_marker("slow") for item in request.session.items):
        yield  # A run of quick tests is spared the import.
        return
    silence_telemetry()
    from mlflow.store.db import utils

    migrate, migrated = (
        utils._initialize_tables,
        sqlite3.connect(":memory:", check_same_thread=False),
    )

    def has_tables(database):
        return bool(database.execute("SELECT 1 FROM sqlite_master").fetchall())

    def initialize(engine):
        with engine.connect() as connection:
            store = connection.connection.driver_connection
            if has_tables(store):
                migrate(engine)
            elif has_tables(migrated):
                migrated.backup(store)
            else:
                migrate(engine)
                store.backup(migrated)

    with closing(migrated), mock.patch.object(utils, "_initialize_tables", initialize):
        yield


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
