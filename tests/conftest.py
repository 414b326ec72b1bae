"""What all tests share: the fixtures folder, and the `needs` and `unsanitized` marks."""

import os
import shutil
import sys
from importlib.util import find_spec
from pathlib import Path

import pytest

SANITIZED_PYTHON = os.environ.get("BOLTPROF_SANITIZED_PYTHON")  # set by `make sanitize`
REQUIRE_TOOLS = os.environ.get("BOLTPROF_REQUIRE_TOOLS")  # set by .ci/run


def pytest_configure(config):
    config.addinivalue_line(
        "markers", "needs(*programs, module=None): a live test, skipped when a program or the module is not installed"
    )
    config.addinivalue_line(
        "markers", "unsanitized: left out under ASan, which replaces malloc and reserves terabytes of address space"
    )
    if SANITIZED_PYTHON:  # Python children get the sanitizers too, but compilers and llvm-bolt do not
        sys.executable = SANITIZED_PYTHON
        del os.environ["LD_PRELOAD"]


@pytest.hookimpl(tryfirst=True)
def pytest_runtest_setup(item):
    for mark in item.iter_markers("needs"):
        if missing := [program for program in mark.args if not shutil.which(program)]:
            pytest.skip("not on the path: " + ", ".join(missing))
        if (module := mark.kwargs.get("module")) and not find_spec(module):
            pytest.skip(f"not installed: {module}")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    return refuse_skip((yield))


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report():
    return refuse_skip((yield))


def refuse_skip(report):
    is_refusable = report.skipped and not hasattr(report, "wasxfail")
    if REQUIRE_TOOLS and is_refusable and "the kernel forbids" not in report.longrepr[2]:  # no package mends that
        report.outcome, report.longrepr = "failed", f"BOLTPROF_REQUIRE_TOOLS allows no skip. {report.longrepr[2]}"
    return report


@pytest.fixture(scope="session")
def fixtures():
    return Path(__file__).resolve().parent.parent / "fixtures"
