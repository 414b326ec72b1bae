import tarfile

import pytest

from boltprof import match
from tools.corpus import workshop
from tools.corpus.cases import Corpus
from tools.corpus.recipe import Recipe
from tools.corpus.recipes import GCC, RECIPES
from tools.corpus.workshop import CorpusError, Workshop


def test_a_complete_case_is_read_with_no_tool_installed(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", "")
    (tmp_path / "clang-22").mkdir()
    for name in ("binary", "profile.fdata", "profile.yaml"):
        (tmp_path / "clang-22" / name).write_text(name)
    [case] = Corpus(tmp_path).cases("clang-22")
    assert case.yaml.read_text() == "profile.yaml"


def test_all_that_is_missing_is_named_before_anything_is_built(tmp_path, monkeypatch):
    monkeypatch.setattr(workshop.shutil, "which", lambda program: program == "dpkg-query")
    monkeypatch.setattr(workshop, "_is_installed", lambda package: package not in ("liblua5.3-dev", "libsqlite3-dev"))
    with pytest.raises(CorpusError, match=r"apt-get install liblua5\.3-dev libsqlite3-dev\n.*micromamba"):
        Corpus(tmp_path).cases("lua-5.4", "lua-5.3", "zstd-1.5.7")
    assert not list(tmp_path.iterdir())


@pytest.mark.needs("gcc", "llvm-bolt-22", "dpkg-query")
def test_a_failed_build_is_redone_and_gives_a_profile_that_fits(tmp_path, monkeypatch):
    source = tmp_path / "tiny.c"

    def link(shop):
        shop.run(*GCC, source)

    monkeypatch.setitem(RECIPES, "tiny", Recipe(link))
    with pytest.raises(CorpusError, match=r"gcc failed .*build\.log"):
        Corpus(tmp_path).cases("tiny")
    source.write_text("int main(void) { for (volatile int i = 0; i < 100; i++) {} }\n")
    [case] = Corpus(tmp_path).cases("tiny")
    assert match(case.yaml, case.binary).by_name("main").verdict == "valid"


@pytest.mark.needs("tar")
def test_a_source_is_fetched_once_and_a_failed_fetch_leaves_nothing(tmp_path, monkeypatch):
    (tmp_path / "lib.c").write_text("int x;")
    with tarfile.open(tmp_path / "lib.tgz", "w:gz") as archive:
        archive.add(tmp_path / "lib.c", "package/src/lib.c")
    npm, shop = tmp_path / "npm", Workshop(tmp_path, tmp_path / "packages")
    npm.write_text('#!/bin/sh\ntest "$2" = lib@1 && mv lib.tgz "$4"\n')
    npm.chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path), prepend=":")
    with pytest.raises(CorpusError, match="npm failed"):
        shop.npm("lib", "2")
    assert not list(shop.packages.iterdir())
    assert [(shop.npm("lib", "1") / "src/lib.c").read_text() for _ in range(2)] == ["int x;"] * 2
