"""What all tests share: the fixtures folder, and the `needs` and `unsanitized` marks."""

import os
import shutil
import sys
from pathlib import Path

import pytest

SANITIZED_PYTHON = os.environ.get("BOLTPROF_SANITIZED_PYTHON")  # set by `make sanitize`


def pytest_configure(config):
    config.addinivalue_line(
        "markers", "needs(*programs): skip when a program is not on the path; fail if BOLTPROF_REQUIRE_TOOLS is set"
    )
    config.addinivalue_line(
        "markers", "unsanitized: skip under ASan, which replaces malloc and reserves terabytes of address space"
    )
    if SANITIZED_PYTHON:  # Python children get the sanitizers too, but compilers and llvm-bolt do not
        sys.executable = SANITIZED_PYTHON
        del os.environ["LD_PRELOAD"]


@pytest.hookimpl(tryfirst=True)
def pytest_runtest_setup(item):
    if SANITIZED_PYTHON and item.get_closest_marker("unsanitized"):
        pytest.skip("it caps or measures memory, which ASan disturbs")
    missing = [program for mark in item.iter_markers("needs") for program in mark.args if not shutil.which(program)]
    if missing:
        reason = "not on the path: " + ", ".join(missing)
        if os.environ.get("BOLTPROF_REQUIRE_TOOLS"):
            pytest.fail(reason, pytrace=False)
        pytest.skip(reason)


@pytest.fixture(scope="session")
def fixtures():
    return Path(__file__).resolve().parent.parent / "fixtures"
