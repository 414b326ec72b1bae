"""The boundaries that the import check in `.importlinter` cannot see."""

import ast
import re
from graphlib import TopologicalSorter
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
    found = [path.name for path, text in c_files("core", "binding").items() if C_PRINTS_OR_EXITS.search(text)]
    assert found == ["stopping.c"]  # the command's signal handler, which the library never installs


def test_the_core_knows_nothing_of_python():
    includes_python = re.compile(r"#\s*include.*(Python\.h|binding/)")
    assert [path for path, text in c_files("core", "generated").items() if includes_python.search(text)] == []
    assert all(map(includes_python.search, c_files("binding").values()))


def test_no_import_cycle_even_through_functions_or_types():
    modules = {
        ".".join(path.relative_to(PACKAGE.parent).with_suffix("").parts).removesuffix(".__init__"): path
        for path in PACKAGE.rglob("*.py")
    }
    graph = {name: set() for name in modules}
    for name, path in modules.items():
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.ImportFrom):
                inner = (f"{node.module}.{alias.name}" for alias in node.names)
                graph[name] |= {each if each in modules else node.module for each in inner}
    assert "boltprof.matching.blocks.producers" in graph["boltprof.matching.blocks.outcome"]
    TopologicalSorter(graph).prepare()


def test_few_exemptions_from_the_rule_on_private_names():
    assert sum(path.read_text().count("SLF001") for path in PACKAGE.rglob("*.py")) <= 15


def test_past_matching_only_writers_know_the_stores_apart():
    asks = re.compile(r"\.format [!=]=|RecordStore|RecordOutcome|isinstance\(\w+, Block")
    folders = ("cli", "comparing", "inspecting", "memory", "merging", "repairing", "reports")
    found = [
        path.name for folder in folders for path in (PACKAGE / folder).rglob("*.py") if asks.search(path.read_text())
    ]
    assert found == ["callgrind.py"]
