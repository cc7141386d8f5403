import logging
import os
import shutil
import subprocess
import sys
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread

import numpy as np
import pytest
from distributed import Client
from hypothesis import settings

from mmdtl import pairs
from mmdtl.datasets import cache

settings.register_profile("quick", max_examples=30, deadline=None, derandomize=True, database=None)
settings.load_profile("quick")

# No test may reach the network.
os.environ["MMDTL_OFFLINE"] = "1"


class QuietHandler(SimpleHTTPRequestHandler):
    def log_message(self, *arguments):
        pass


def _lacking(item):
    if item.get_closest_marker("benchmark_data"):
        folder = cache.cache_folder()
        if not all((folder / name).exists() for name in cache.registry()):
            return "the benchmark files are not in the cache (set MMDTL_DATA)"
    if item.get_closest_marker("browser") and not _chromium():
        return "Chromium is not on the PATH"
    return None


def _chromium():
    return next(
        filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None
    )


def pytest_runtest_setup(item):
    if reason := _lacking(item):
        (pytest.fail if os.environ.get("MMDTL_NO_SKIPS") else pytest.skip)(reason)


@pytest.fixture(scope="session")
def chromium():
    return _chromium()


@pytest.fixture
def serve():
    """A function that serves a folder on loopback, and returns its address."""
    servers = []

    def start(folder):
        handler = partial(QuietHandler, directory=folder)
        servers.append(server := ThreadingHTTPServer(("127.0.0.1", 0), handler))
        Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        return f"http://127.0.0.1:{server.server_port}"

    yield start
    for server in servers:
        server.shutdown()
        server.server_close()


@pytest.fixture
def cluster(tmp_path):
    """A client of a real Dask scheduler, and its two worker processes, all on loopback."""

    def start(*arguments):
        common = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
        command = [sys.executable, "-m", "dask", *arguments, *common, "--scheduler-file", contact]
        return subprocess.Popen(command, cwd=folder, stderr=subprocess.DEVNULL)

    (folder := tmp_path / "cluster").mkdir()
    contact = folder / "scheduler.json"
    processes = [start("scheduler", "--port", "0")]
    processes += [start("worker", "--nthreads", "1", "--no-nanny") for _ in range(2)]
    try:
        with Client(scheduler_file=contact, timeout=60, set_as_default=False) as client:
            client.wait_for_workers(2, timeout=60)
            yield client, processes[1:]
    finally:
        for process in processes:
            process.kill()
            process.wait()


@pytest.fixture(autouse=True)
def logging_restored():
    """An interrupted command turns logging off, as its process is about to end."""
    yield
    logging.disable(logging.NOTSET)


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture
def small_blocks(monkeypatch):
    """Make small samples span several blocks and tiles, the last one ragged."""
    monkeypatch.setattr(pairs, "BLOCK_SIZE", 7)
    monkeypatch.setattr(pairs, "TILE_SIZE", 17)


@pytest.fixture
def shifted_blobs(rng):
    """Three overlapping classes, and a target with a gain and an offset in each column."""
    centres = 1.5 * rng.normal(size=(3, 4))
    y, y_target = rng.integers(3, size=90), rng.integers(3, size=70)
    X, X_target = (centres[labels] + rng.normal(size=(len(labels), 4)) for labels in (y, y_target))
    return X, y, X_target * [1, 2, 3, 0.5] + [4, -3, 0, 2], y_target
