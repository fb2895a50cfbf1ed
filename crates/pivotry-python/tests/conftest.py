"""What the tests share."""

import subprocess
import sys
import textwrap
from pathlib import Path

import pyarrow as pa
import pytest
from harness.local_cluster import local_cluster


@pytest.fixture(scope="session")
def root():
    return Path(__file__).parents[3]


@pytest.fixture
def sales():
    return pa.table(
        {"store": ["Quay", "Mill", "Quay", "Quay"], "month": ["jan", "jan", "feb", "jan"], "amount": [7, 15, 40, 3]}
    )


@pytest.fixture
def python():
    """Runs a script in a process of its own, and gives what it printed."""

    def run(script):
        done = subprocess.run(
            [sys.executable, "-c", textwrap.dedent(script)], capture_output=True, text=True, timeout=120, check=False
        )
        assert done.returncode == 0, done.stderr
        return done.stdout.strip()

    return run


@pytest.fixture(scope="session")
def spark():
    with local_cluster() as session:
        yield session
