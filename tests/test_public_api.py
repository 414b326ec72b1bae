import ast
import doctest
import re
from pathlib import Path

import pytest

import boltprof

ROOT = Path(__file__).parents[1]
PAGES = [page for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))] if "```pycon" in page.read_text()]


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


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_examples(page, monkeypatch):
    monkeypatch.chdir(ROOT)
    text = re.sub(r"^```$", "", page.read_text(), flags=re.MULTILINE)
    examples = doctest.DocTestParser().get_doctest(text, {}, page.name, str(page), 0)
    failed, attempted = doctest.DocTestRunner().run(examples)
    assert attempted and not failed
