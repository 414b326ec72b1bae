import ast
import re
from pathlib import Path

import boltprof

ROOT = Path(__file__).parents[2]


def test_type_checkers_see_the_names_that_exist():
    tree = ast.parse(Path(boltprof.__file__).read_text())
    imports = [node for node in ast.walk(tree) if isinstance(node, ast.ImportFrom) and "boltprof" in node.module]
    homes = {alias.name: node.module for node in imports for alias in node.names}
    assert sorted(homes) == sorted(boltprof.__all__)
    for name, module in homes.items():
        assert getattr(boltprof, name) is getattr(__import__(module, fromlist=[name]), name)
    assert not hasattr(boltprof, "no_such_name")


def test_every_name_is_documented():
    documented = set(re.findall(r"`(\w+)", (ROOT / "docs/library.md").read_text()))
    assert set(boltprof.__all__) <= documented
