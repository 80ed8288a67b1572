import contextlib
import os

import pytest

from support.needs import sandbox_starts
from support.world import World


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    """CI installs everything, so a skip there means that something went untested by accident."""
    report = yield
    if report.skipped and os.environ.get("CI") == "true":
        report.outcome = "failed"
        report.longrepr = f"skipped under CI=true: {report.longrepr}"
    return report


@pytest.fixture
def world(tmp_path):
    if not sandbox_starts():
        pytest.skip("needs bubblewrap and user namespaces")
    with contextlib.closing(World(tmp_path)) as opened:
        yield opened
    assert opened.model.violations == []
