"""What all tests share: the fixtures folder, and the `needs` mark for tests that run other programs."""

import os
import shutil
from pathlib import Path

import pytest


def pytest_configure(config):
    config.addinivalue_line(
        "markers", "needs(*programs): skip when a program is not on the path; fail if BOLTPROF_REQUIRE_TOOLS is set"
    )


@pytest.hookimpl(tryfirst=True)
def pytest_runtest_setup(item):
    missing = [program for mark in item.iter_markers("needs") for program in mark.args if not shutil.which(program)]
    if missing:
        reason = "not on the path: " + ", ".join(missing)
        if os.environ.get("BOLTPROF_REQUIRE_TOOLS"):
            pytest.fail(reason, pytrace=False)
        pytest.skip(reason)


@pytest.fixture(scope="session")
def fixtures():
    return Path(__file__).resolve().parent.parent / "fixtures"
