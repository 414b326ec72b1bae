"""The declared dependencies are the ones that the code imports. `make dist` checks the built packages."""

import ast
import re
import sys
import tomllib
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
EXTRAS = PROJECT["optional-dependencies"]

NOT_DEPENDENCIES = {*sys.stdlib_module_names, "compression", "boltprof", "tests", "tools"}  # compression: from 3.14
DISTRIBUTIONS = {
    "backports": "backports.zstd",
    "elftools": "pyelftools",
    "markdown_it": "markdown-it-py",
    "multi_demangle": "multi-demangle",
    "ruamel": "ruamel.yaml",
    "ryml": "rapidyaml",
}


def declared(*lists):
    return {re.match(r"[\w.-]+", requirement)[0] for requirements in lists for requirement in requirements}


def imported(*folders):
    modules = set()
    for path in (path for folder in folders for path in (ROOT / folder).rglob("*.py")):
        for node in ast.walk(ast.parse(path.read_bytes())):
            if isinstance(node, ast.Import):
                modules.update(alias.name for alias in node.names)
            elif isinstance(node, ast.ImportFrom) and not node.level:
                modules.add(node.module)
    packages = {module.partition(".")[0] for module in modules} - NOT_DEPENDENCIES
    return {DISTRIBUTIONS.get(package, package) for package in packages}


def test_the_package_imports_exactly_what_it_declares():
    assert imported("boltprof") | {"ruamel.yaml.clib"} == declared(PROJECT["dependencies"], EXTRAS["memray"])


def test_ruamel_finds_the_c_parser_that_is_declared_for_it():
    from ruamel.yaml import YAML

    assert YAML(typ="safe").Parser.__name__ == "CParser"


def test_the_other_extras_are_exactly_what_tests_and_tools_add():
    for_users = declared(PROJECT["dependencies"], EXTRAS["memray"])
    run_as_commands = declared(EXTRAS["dev"]) | {"coverage", "pytest-xdist"}
    assert imported("tests", "tools") - for_users == declared(*EXTRAS.values()) - for_users - run_as_commands
