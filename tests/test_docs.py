"""Runs the manual's examples on the fixtures, and follows its links. docs/testing.md states the rules."""

import configparser
import contextlib
import doctest
import io
import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

import pytest
from ruamel.yaml import YAML

from boltprof.cli import main
from tests.surface.codes import warning_codes
from tools.bench.__main__ import BENCHMARKS
from tools.bench.__main__ import parse as parse_bench_flags

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md")), ROOT / "fixtures/README.md"]
FENCE = re.compile(r"^(<!-- figures vary -->\n)?```(\w*)\n(.*?)^```$", re.MULTILINE | re.DOTALL)
OPTION = re.compile(r"(?<![\w-])--?[a-z][\w-]*")

FILES = {"app": "v2", "profile.yaml": "v2.yaml", "app.old": "v1", "old.yaml": "v1.yaml", "old.fdata": "v1.fdata"}
FILES["perf.data"] = "../sampled/v2.data"
ALIASES = {
    "boltprof": [sys.executable, "-m", "boltprof"],
    "memray": [sys.executable, "-m", "memray"],
    "python": [sys.executable],
    "llvm-bolt": ["llvm-bolt-22"],
}
NEEDS = {
    r"^llvm-bolt |tools\.compare": ["llvm-bolt-22"],
    r"tools\.tables\.\w+_compare": ["llvm-config-22", "g++"],
    r"\| jq ": ["jq"],
    r"\| dot ": ["dot"],
    r"^callgrind_annotate ": ["callgrind_annotate"],
}
# These would change the checkout or the environment, or start this suite again.
REBUILDS = re.compile(r"make |pip install |python -m tools\.(tables|tables\.releases|fixtures|fdata_fixtures)( |$)")


class Block(NamedTuple):
    place: str
    kind: str
    text: str
    varies: bool

    @property
    def rebuilds(self):
        return all(REBUILDS.match(line) for line in self.text.splitlines())


def blocks_of(page):
    text = page.read_text(encoding="utf-8")
    for fence in FENCE.finditer(text):
        line = text.count("\n", 0, fence.start()) + 1
        yield Block(f"{page.name}:{line}", fence[2], fence[3], bool(fence[1]))


BLOCKS = [block for page in PAGES for block in blocks_of(page)]
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))


def each_block(wanted):
    def marks(block):
        tools = [tool for use, tools in NEEDS.items() if re.search(use, block.text, re.MULTILINE) for tool in tools]
        measures = [pytest.mark.unsanitized, pytest.mark.needs(module="memray")] if "--memray " in block.text else []
        return [*measures, pytest.mark.needs(*tools)] if tools else measures

    chosen = [pytest.param(block, id=block.place, marks=marks(block)) for block in BLOCKS if wanted(block)]
    assert chosen
    return pytest.mark.parametrize("block", chosen)


def prose(page):
    return FENCE.sub("", page.read_text(encoding="utf-8"))


@pytest.fixture
def folder(tmp_path, monkeypatch):
    for name, fixture in FILES.items():
        shutil.copy(ROOT / "fixtures/demo" / fixture, tmp_path / name)
    (tmp_path / "fixtures").symlink_to(ROOT / "fixtures")
    monkeypatch.chdir(tmp_path)


def shell(script):
    functions = "".join(f'{name}() {{ {shlex.join(words)} "$@"; }}\n' for name, words in ALIASES.items())
    environment = {name: value for name, value in os.environ.items() if name not in ("COLUMNS", "FORCE_COLOR")}
    done = subprocess.run(
        ["bash", "-c", functions + script],
        env={**environment, "PYTHONPATH": str(ROOT)},
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        encoding="utf-8",
    )
    assert done.returncode == 0, done.stdout
    return done.stdout


def without_figures(text):
    return sorted(re.sub(r"[<\d,.%#]+( (B|KiB|MiB)\b)?", "", line).split() for line in text.splitlines())


def options_of(*command):
    with contextlib.redirect_stdout(io.StringIO()) as shown, contextlib.suppress(SystemExit):
        main([*command, "--help"])
    assert shown.getvalue(), f"no such command: {command}"
    lines = re.findall(r"^  (-\S.*?)(?:  |$)", shown.getvalue(), re.MULTILINE)
    return [set(OPTION.findall(line)) for line in lines if "--help" not in line]


@each_block(lambda block: block.kind == "sh" and not block.rebuilds)
def test_commands_succeed(block, folder):
    shell("set -e -o pipefail\n" + block.text)


@each_block(lambda block: block.kind == "console")
def test_sessions_print_what_is_shown(block, folder):
    printed = shell("\n".join(re.findall(r"^\$ (.*)", block.text, re.MULTILINE)))
    shown = re.sub(r"^\$ .*\n|(?<=\n)\n(?=\$ )", "", block.text, flags=re.MULTILINE)
    if block.varies:
        printed, shown = without_figures(printed), without_figures(shown)
    assert printed == shown


@pytest.mark.parametrize(
    "page", [page for page in PAGES if "```pycon" in page.read_text("utf-8")], ids=lambda p: p.name
)
def test_python_examples(page, folder):
    text = "\n".join(block.text for block in blocks_of(page) if block.kind == "pycon")
    failed, attempted = doctest.DocTestRunner().run(doctest.DocTestParser().get_doctest(text, {}, page.name, None, 0))
    assert attempted and not failed


@pytest.mark.needs("make")
@each_block(lambda block: block.kind == "sh" and block.rebuilds)
def test_commands_that_rebuild_name_what_exists(block):
    for line in block.text.splitlines():
        match shlex.split(line, comments=True):
            case ["make", *words]:
                subprocess.run(["make", "--dry-run", *words], cwd=ROOT, check=True, capture_output=True)
                for flags in re.findall(r'BENCH_FLAGS="(.*?)"', line):
                    parse_bench_flags(flags.split())
            case ["pip", "install", target]:
                assert re.fullmatch(r"\.(\[\w+\])?", target)
                assert all(
                    f"\n{extra} = [" in (ROOT / "pyproject.toml").read_text() for extra in re.findall(r"\w+", target)
                )
            case ["python", "-m", module, *_]:
                path = ROOT / module.replace(".", "/")
                source = (path / "__main__.py" if path.is_dir() else path.with_suffix(".py")).read_text("utf-8")
                assert all(f'"{option}"' in source for option in OPTION.findall(line.partition(module)[2]))
            case _:
                pytest.fail(f"nothing checks: {line}")


@pytest.mark.parametrize(
    "block", [b for b in BLOCKS if b.kind == "text" and "boltprof" in b.text], ids=lambda b: b.place
)
def test_a_synopsis_has_the_real_options(block):
    program, command, first, *_ = block.text.split()
    assert program == "boltprof" and first.strip("[").isupper(), "an example belongs in a block that is run"
    shown = set(OPTION.findall(block.text))
    if "STAGE" in block.text:
        shown |= set(re.findall(r"`(--[\w-]+)", prose(ROOT / "docs/verdicts.md").partition("## Optional stages")[2]))
    real = options_of(command)
    assert shown <= set().union(*real)
    assert [spellings for spellings in real if not spellings & shown] == []


@pytest.mark.needs("make")
@each_block(lambda block: block.kind == "yaml")
def test_a_workflow_passes_and_fails_as_its_commits_do(block, folder):
    """Plays the runner: a cache that outlives the job, the steps' conditions, and a build that copies a fixture."""
    [job] = YAML(typ="safe").load(block.text)["jobs"].values()
    shutil.copy("old.yaml", "profile.yaml")
    cache = {}

    def run(event, build):
        for name in ("app", "baseline.json", "match.json", "match.html", "summary.md"):
            Path(name).unlink(missing_ok=True)
        Path("Makefile").write_text(f"app:\n\tcp fixtures/demo/{build} app\n")
        conditions = {None: None, "${{ !cancelled() }}": True}
        conditions["${{ !cancelled() && github.event_name == 'push' }}"] = event == "push"
        status = 0
        for step in job["steps"]:
            wanted, action = conditions[step.get("if")], step.get("uses", "")
            if wanted is False or (wanted is None and status) or step.get("run", "").startswith("pip install"):
                continue
            if "run" in step:
                script = f"export GITHUB_STEP_SUMMARY=summary.md\n(set -e\n{step['run']}\n)\necho $?"
                status = max(status, int(shell(script).split()[-1]))
            elif action.startswith("actions/cache/restore") and cache:
                Path(step["with"]["path"]).write_bytes(cache[step["with"]["path"]])
            elif action.startswith("actions/cache/save"):
                cache[step["with"]["path"]] = Path(step["with"]["path"]).read_bytes()
            elif action.startswith("actions/upload-artifact"):
                assert Path(step["with"]["path"]).stat().st_size
        return status, Path("summary.md").read_text()

    status, summary = run("push", "v1")
    assert status == 0 and "100.0%" in summary and "baseline" not in summary
    for event in ("pull_request", "push"):
        status, summary = run(event, "v2")
        assert status == 1 and "Down 26.20 points" in summary and "`insert`" in summary
    status, summary = run("pull_request", "v2")
    assert status == 0 and "the same as in the baseline" in summary


@each_page
def test_no_block_escapes_the_tests(page):
    for block in blocks_of(page):
        assert block.kind in ("sh", "console", "pycon", "text", "yaml"), block.place
        assert block.kind != "text" or not re.search(r"^(\$|>>>|make|python|llvm-bolt) ", block.text, re.MULTILINE)
        assert block.kind != "sh" or block.rebuilds or not any(map(REBUILDS.match, block.text.splitlines()))
    assert not re.findall(r"\n\n {4}.*|```|~~~", prose(page)), "an indented or unclosed block"


@each_page
def test_commands_within_sentences_exist(page):
    for command, rest in re.findall(r"`boltprof ([a-z]+)([^`]*)`", prose(page)):
        assert set(OPTION.findall(rest)) <= set().union(*options_of(command))


@each_page
def test_links_and_paths_resolve(page):
    for link in re.findall(r"\]\((?!https://)([^)]*)\)", prose(page)):
        name, _, anchor = link.partition("#")
        target = page.parent / name if name else page
        assert target.exists(), link
        if anchor:
            headings = re.findall(r"^#+ (.*)", prose(target), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in headings], link
    paths = re.findall(r"`((?:boltprof|tools|tests)/[\w./]*)`", prose(page))
    assert [path for path in paths if not (ROOT / path).exists()] == []


def test_the_readme_lists_every_page():
    assert [page.name for page in ROOT.glob("docs/*.md") if f"](docs/{page.name}) |" not in prose(PAGES[0])] == []


def test_the_way_to_run_benchmarks_names_each():
    section = prose(ROOT / "docs/performance.md").partition("## Running them")[2].partition("###")[0]
    assert [name for name in BENCHMARKS if f"`{name}`" not in section] == []


def test_the_architecture_names_every_package_and_c_folder():
    packages = [path.parent.name for path in ROOT.glob("boltprof/*/__init__.py")]
    folders = {path.parent.relative_to(ROOT / "boltprof/_native") for path in ROOT.glob("boltprof/_native/**/*.h")}
    text = prose(ROOT / "docs/architecture.md")
    assert [name for name in [*packages, *folders] if f"`{name}/`" not in text] == []


def test_the_stated_layers_are_the_checked_ones():
    contract = configparser.ConfigParser()
    contract.read(ROOT / ".importlinter")
    checked = contract["importlinter:contract:layers"]["layers"].strip().splitlines()
    table = prose(ROOT / "docs/architecture.md").partition("## Layers")[2].partition("## The C core")[0]
    stated = [re.findall(r"`(\w+)", cell) for cell in re.findall(r"^\| (`.*?) \|", table, re.MULTILINE)]
    assert [["__main__"], *stated] == [layer.split(" | ") for layer in checked]


def test_every_warning_code_is_listed_once():
    listed = re.findall(r"^\| `([a-z0-9]+(?:-[a-z0-9]+)+)` \|", prose(ROOT / "docs/warnings.md"), re.MULTILINE)
    assert sorted(listed) == sorted(warning_codes())


def test_the_architecture_names_files_that_exist():
    paths = re.findall(r"`([\w/]+/\w+\.(?:py|c|h))`", prose(ROOT / "docs/architecture.md"))
    assert len(paths) > 20
    assert [path for path in paths if not any((root / path).exists() for root in (ROOT, ROOT / "boltprof"))] == []
