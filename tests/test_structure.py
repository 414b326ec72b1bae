"""The boundaries that the import check in `.importlinter` cannot see."""

import ast
import re
from pathlib import Path

import pytest

PACKAGE = Path(__file__).parents[1] / "boltprof"
PRINTS_OR_EXITS = re.compile(
    r"print|exit|quit|SystemExit|sys\.(exit|(__)?std(out|err)(__)?)|os\.(_exit|abort)|warnings\.warn|logging\.\w+"
)
C_PRINTS_OR_EXITS = re.compile(r"\b(v?f?printf|f?puts|perror|_?exit|abort|PyErr_Print|PySys_Write\w+)\(")


def printing_and_exiting(source):
    names = []
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.ImportFrom):
            names += [f"{node.module}.{alias.name}" for alias in node.names]
        elif isinstance(node, ast.Attribute) and isinstance(node.value, ast.Name):
            names.append(f"{node.value.id}.{node.attr}")
        elif isinstance(node, ast.Name):
            names.append(node.id)
    return [name for name in names if PRINTS_OR_EXITS.fullmatch(name)]


def c_files(*folders):
    paths = [path for folder in folders for path in (PACKAGE / "_native" / folder).rglob("*.*")]
    assert paths
    return {path.relative_to(PACKAGE): path.read_text() for path in paths}


@pytest.mark.parametrize("source", ["print(1)", "sys.stderr.write('')", "from sys import exit", "raise SystemExit(2)"])
def test_printing_and_exiting_are_recognized(source):
    assert printing_and_exiting(source)


def test_only_the_command_line_prints_or_exits():
    found = {path.relative_to(PACKAGE) for path in PACKAGE.rglob("*.py") if printing_and_exiting(path.read_text())}
    assert {path.parts[0] for path in found} == {"cli", "__main__.py"}, found


def test_the_extension_never_prints_or_exits():
    assert [path for path, text in c_files("core", "binding").items() if C_PRINTS_OR_EXITS.search(text)] == []


def test_the_core_knows_nothing_of_python():
    includes_python = re.compile(r"#\s*include.*(Python\.h|binding/)")
    assert [path for path, text in c_files("core", "generated").items() if includes_python.search(text)] == []
    assert all(map(includes_python.search, c_files("binding").values()))
