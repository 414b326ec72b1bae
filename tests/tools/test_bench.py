"""The benchmarks' machinery. Nothing here asserts a time."""

import importlib.util
from xml.etree import ElementTree

import pytest

from boltprof import load_profile
from tools.bench import __main__ as runner
from tools.bench import end_to_end, loading, page, peer, release, repair
from tools.bench.context import Context
from tools.bench.measure import MIB, PATIENCE, BenchError, Cost, boltprof, measure, python, repeated
from tools.corpus.cases import Corpus
from tools.corpus.recipes import RECIPES


def test_a_peak_is_the_commands_own_and_not_its_parents():
    ballast = b"x" * (100 * MIB)
    assert measure(python("pass")).peak_bytes < len(ballast) / 2
    assert 60 * MIB < measure(python("b'x' * (60 << 20)")).peak_bytes < len(ballast)


def test_a_command_is_stopped_at_its_text_even_if_it_never_flushes():
    cost = measure(python("import time; print('the verdict'); time.sleep(20); print('more')"), until="verdict")
    assert "verdict" in cost.output
    assert "more" not in cost.output


@pytest.mark.parametrize(
    ("command", "until", "message"),
    [
        (python("raise SystemExit('x' * 3)"), "", "failed with status 1:\nxxx"),
        (python("print('other')"), "verdict", "ended without printing 'verdict'"),
        (["./no-such-program"], "", "cannot run ./no-such-program: No such file"),
    ],
)
def test_a_failed_run_gives_no_figure(command, until, message):
    with pytest.raises(BenchError, match=message):
        measure(command, until=until)


def test_repeats_give_the_median_time_and_the_highest_peak():
    costs = iter([Cost(3, 3, 10, ""), Cost(1, 1, 30, ""), Cost(1.5, 1, 20, "")])
    assert repeated(costs.__next__, 3) == Cost(1.5, 1, 30, "", runs=3)
    assert repeated(lambda: Cost(PATIENCE, 1, 1, ""), 3).runs == 1


def test_boltprof_is_measured_to_its_report(fixtures):
    assert "100.0%" in measure(boltprof("match", fixtures / "demo/v1.yaml", fixtures / "demo/v1")).output


@pytest.mark.needs("llvm-bolt-22")
def test_llvm_bolt_is_measured_to_its_verdict(fixtures):
    assert peer.VERDICT in peer.until_verdict(fixtures / "demo/v1", fixtures / "demo/v1.yaml", 1).output
    assert peer.version().startswith("22.")


@pytest.mark.needs(module="ryml")
@pytest.mark.parametrize("loader", loading.LOADERS)
def test_a_loader_must_find_every_entry(loader, fixtures):
    path = fixtures / "demo/v1.yaml"
    entries = len(load_profile(path))
    with pytest.raises(BenchError, match=f"found {entries} entries"):
        loading.load_cost(loader, path, entries + 1, 1)


@pytest.mark.needs(module="matplotlib")
def test_the_plot_names_its_cases_and_is_reproducible(tmp_path):
    from tools.bench import plot

    cases = {"small": (Cost(0.5, 0, MIB, ""), Cost(7, 0, 250 * MIB, ""))}
    for name in ("a.svg", "b.svg"):
        plot.draw(tmp_path / name, ("ours", "theirs"), cases)
    assert {"small", "ours", "theirs", "0.50", "250"} <= set(ElementTree.parse(tmp_path / "a.svg").getroot().itertext())
    assert (tmp_path / "a.svg").read_bytes() == (tmp_path / "b.svg").read_bytes()


def test_only_the_named_region_is_rewritten(tmp_path):
    path = tmp_path / "page.md"
    layout = "top\n<!-- bench:a -->{}<!-- /bench:a -->\nprose\n<!-- bench:ab -->\nkept\n<!-- /bench:ab -->\n"
    path.write_text(layout.format("\nold\n"))
    page.rewrite(path, "a", r"new \1")
    assert path.read_text() == layout.format("\n\nnew \\1\n\n")
    with pytest.raises(BenchError, match="needs one <!-- bench:b -->"):
        page.rewrite(path, "b", "new")


def test_a_busy_machine_is_stated():
    assert page.disturbance(0.05) == ""
    assert "500.0 cores busy" in page.disturbance(500)


@pytest.mark.parametrize("name", runner.BENCHMARKS)
def test_each_benchmark_has_a_module_and_a_region(name):
    assert importlib.util.find_spec(f"tools.bench.{name}")
    page.check(page.PERFORMANCE, name)


@pytest.mark.parametrize(("words", "message"), [(["nothing"], "no benchmark named"), (["--repeat", "0"], "at least 1")])
def test_bad_arguments_are_named(words, message, capsys):
    with pytest.raises(SystemExit):
        runner.parse(words)
    assert message in capsys.readouterr().err


def test_every_pair_has_recipes_and_no_case_is_both_tuned_on_and_held_out():
    pairs = [*repair.SMALL, repair.LARGE]
    tuned, held = ({name for pair in pairs if pair.held_out == role for name in pair[:2]} for role in (False, True))
    assert tuned | held <= RECIPES.keys()
    assert not tuned & held


def test_without_history_the_release_is_left_out(tmp_path, monkeypatch):
    monkeypatch.setattr(release, "COMMIT", "0" * 40)
    context = Context(Corpus(tmp_path), tmp_path, large=False, repeat=1)
    assert "was not timed: this copy has no git history" in end_to_end.against_release([], context)
    assert not any((tmp_path / "releases").iterdir())


def test_the_release_runs_from_its_own_folder(tmp_path):
    (tmp_path / "boltprof").mkdir()
    (tmp_path / "boltprof/__init__.py").touch()
    (tmp_path / "boltprof/__main__.py").write_text("import sys\ndef run(): print('released', *sys.argv[1:])")
    assert measure(release.boltprof(tmp_path, "match")).output == "released match\n"
