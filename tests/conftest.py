import os
from contextlib import ExitStack

import pytest
from hypothesis import settings

from harness.processes import Backend, ClickHouseServer, Collector, Sidecar
from spansieve.redact.config import RedactionConfig
from spansieve.redact.setup import RedactorSetup

os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"
settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


def pytest_collection_modifyitems(items):
    for item in items:
        if {"launch", "launch_shared"} & set(item.fixturenames):
            item.add_marker(pytest.mark.slow)


class Launcher:
    """Starts processes, and stops them when its scope ends."""

    def __init__(self, folders, stack):
        self._folders = folders
        self._stack = stack

    def _owned(self, process):
        self._stack.callback(process.kill)
        return process

    def sidecar(self, start=True, **config):
        sidecar = self._owned(Sidecar(self._folders.mktemp("sidecar"), **config))
        return sidecar.start() if start else sidecar

    def collector(self, *configs, **env):
        return self._owned(Collector(self._folders.mktemp("collector"), *configs, **env))

    def clickhouse(self, **options):
        return self._owned(ClickHouseServer(self._folders.mktemp("clickhouse"), **options))

    def backend(self):
        backend = Backend()
        self._stack.callback(backend.stop)
        return backend


def _launcher(tmp_path_factory):
    with ExitStack() as stack:
        yield Launcher(tmp_path_factory, stack)


launch = pytest.fixture(_launcher, name="launch")
launch_shared = pytest.fixture(_launcher, name="launch_shared", scope="module")


@pytest.fixture(scope="session")
def make_redactor(tmp_path_factory):
    data_dir = tmp_path_factory.mktemp("key")
    return lambda **config: RedactorSetup.prepare(RedactionConfig(**config), data_dir).build()


@pytest.fixture(scope="session")
def redactor(make_redactor):
    return make_redactor()
