"""Holds the commands, their JSON and the library to listing.txt, which says what users may rely on."""

import argparse
import inspect
import json
import os
import subprocess
import sys
import types
import typing
from functools import cached_property
from pathlib import Path

import pytest

import boltprof
from boltprof.cli import build_parser, main
from tests.surface.codes import warning_codes

DEMO = Path(__file__).parents[2] / "fixtures/demo"
EXPORTS = {name: getattr(boltprof, name) for name in boltprof.__all__}
OPEN_MODULES = {"builtins", "collections.abc", "io", "os", "typing"}
OPERATORS = {"__add__", "__radd__", "__contains__", "__getitem__", "__iter__", "__len__", "__setitem__"}

JSON_RUNS = {
    "match": "match v1.yaml v2",
    "repair": "repair v1.yaml v2 -o OUT",
    "merge": "merge v1.yaml words.c --skip-damaged -o OUT",
    "diff": "diff v1.yaml v2.yaml",
    "memory": "memory v1.yaml v1",
    "show": "show v1.yaml v2 insert",
}
STATUS_RUNS = (
    *JSON_RUNS.values(),
    "--version",
    "no-such-command",
    "match v1.yaml v1 --fail-under 100",
    "match v1.yaml v2 --fail-under 100",
    "match missing v2 --fail-under 100",
    "match v1.yaml",
    "show v1.yaml v2 no_such_function",
    "repair v1.fdata v2 -o OUT",
    "merge v1.yaml words.c -o OUT",
    "diff v1.yaml words.c",
    "convert v1.yaml --to fdata --binary v1 -o OUT",
    "convert v1.yaml --to fdata -o OUT",
    "memory missing",
)


def assert_listed(section, found):
    text = Path(__file__).with_name("listing.txt").read_text()
    listed = set(text.partition(f"\n## {section}\n")[2].partition("\n## ")[0].splitlines()) - {""}
    gone, new = sorted(listed - set(found)), sorted(set(found) - listed)
    advice = []
    if gone:
        advice += ["Users were promised these, and no release may remove or change them. Restore them:", *gone, ""]
    if new:
        advice += [f"These are new. Make them private, or document them and list them under '## {section}'."]
        advice += ["Once listed in tests/surface/listing.txt and released, they are kept for ever:", *new]
    if advice:
        pytest.fail("\n".join(advice), pytrace=False)


@pytest.fixture
def run(tmp_path, monkeypatch):
    monkeypatch.chdir(DEMO)

    def status(line):
        try:
            return main([str(tmp_path / "out") if word == "OUT" else word for word in line.split()])
        except SystemExit as exit:
            return exit.code

    return status


def arguments(parser, command):
    for action in parser._actions:
        if isinstance(action, argparse._SubParsersAction):
            for name, subparser in action.choices.items():
                yield from arguments(subparser, f"{command} {name}")
        elif action.dest != "help":
            yield f"{command} {usage(action)}"


def usage(action):
    value = "|".join(map(str, action.choices)) if action.choices else action.metavar
    if not action.option_strings:
        return {None: value, "?": f"[{value}]", "*": f"[{value}...]"}[action.nargs]
    text = "|".join(action.option_strings) + ("" if action.nargs == 0 else f" {value}")
    text = text if action.required else f"[{text}]"
    if isinstance(action, argparse._AppendAction):
        return f"{text}..."
    return f"{text} = {action.default}" if type(action.default) is int else text


def positionals(parser):
    """Their order is a promise too."""
    [commands] = (action for action in parser._actions if isinstance(action, argparse._SubParsersAction))
    for name, subparser in commands.choices.items():
        yield " ".join(["boltprof", name, *(usage(each) for each in subparser._actions if not each.option_strings)])


def test_commands_and_options():
    options = [line for line in arguments(build_parser(), "boltprof") if " -" in line or " [-" in line]
    assert_listed("commands", [*positionals(build_parser()), *options])


def test_exit_statuses(run):
    assert_listed("exit statuses, in fixtures/demo", [f"{run(line)}  boltprof {line}" for line in STATUS_RUNS])


def leaves(value, path=""):
    if isinstance(value, dict):
        for key, inner in value.items():
            yield from leaves(inner, f"{path}.{key}")
    elif isinstance(value, list):
        yield path, "array"
        for inner in value:
            if isinstance(inner, dict):
                yield from leaves(inner, f"{path}[]")
    else:
        yield path, {str: "string", int: "integer", float: "number", bool: "boolean", type(None): None}[type(value)]


def keys(text):
    """Each key, with the type of its values unless they are all null."""
    kinds = {}
    for path, kind in leaves(json.loads(text)):
        kinds.setdefault(path, set()).add(kind)
    return [f"{path}: {' or '.join(sorted(found - {None}))}".removesuffix(": ") for path, found in kinds.items()]


@pytest.mark.parametrize("command", JSON_RUNS)
def test_json_keys(command, run, capsys):
    assert run(f"{JSON_RUNS[command]} --json") == 0
    printed = capsys.readouterr().out
    assert json.loads(printed)["schema_version"] == 1
    assert_listed(f"{command} --json", keys(printed))


def test_json_keys_of_many_matches(run, capsys):
    assert run("match v1.yaml . --json") == 0
    found = keys(capsys.readouterr().out)
    assert_listed("match --json, of many", [key for key in found if not key.startswith((".pairs[]", ".summary."))])


def test_json_keys_of_many_repairs(run, capsys):
    assert run("repair v1.yaml . --old-binary . -o OUT --json") == 0
    found = keys(capsys.readouterr().out)
    assert_listed("repair --json, of many", [key for key in found if not key.startswith(".pairs[]")])


def test_json_keys_of_samples(run, capsys):
    assert run("match ../sampled/v1.data v1 --json") == 0
    found = keys(capsys.readouterr().out)
    assert_listed("match --json, of a recording", [key for key in found if key.startswith(".samples")])


def test_json_keys_of_an_overlap(run, capsys):
    assert run("diff v1.yaml v2.yaml --binary v2 --json") == 0
    found = keys(capsys.readouterr().out)
    assert_listed("diff --json --binary", [key for key in found if key.startswith((".summary.overlap", ".differing"))])


def test_json_keys_of_a_function_with_counts_and_lines(run, capsys):
    assert run("show ../lines/clang-4.yaml ../lines/clang-4 steps --json") == 0
    found = keys(capsys.readouterr().out)
    assert run("show ../lines/clang-4.yaml ../lines/clang-4 main --json") == 0
    found += keys(capsys.readouterr().out)
    assert_listed("show --json, with DWARF", [key for key in found if key.startswith((".blocks", ".callers", ".func"))])


def test_json_keys_of_a_change(run, capsys):
    assert run("match v2.yaml v1 --baseline ../baselines/d06ba0a.json --json") == 0
    found = keys(capsys.readouterr().out)
    assert_listed("match --json --baseline", [key for key in found if key.startswith(".baseline")])


def test_every_command_with_json_is_listed():
    assert {line.split()[1] for line in arguments(build_parser(), "boltprof") if "--json" in line} == set(JSON_RUNS)


@pytest.mark.unsanitized
@pytest.mark.needs(module="memray")
def test_json_keys_of_a_recording(tmp_path):
    command = [sys.executable, "-m", "boltprof", "memory", DEMO / "v1.yaml", "--json", "--memray", tmp_path / "capture"]
    printed = subprocess.check_output(command, cwd=DEMO.parents[1])
    assert_listed("memory --json --memray", [key for key in keys(printed) if key.startswith(".memray")])


def members(union):
    return typing.get_args(union) if typing.get_origin(union) in (typing.Union, types.UnionType) else (union,)


def spelled(hint):
    """A type as a user would write it, alike on every Python. A type that a user cannot import is refused."""
    origin, parts = typing.get_origin(hint), typing.get_args(hint)
    if hint in (None, type(None), ...):
        return "..." if hint is ... else "None"
    if isinstance(hint, list):
        return f"[{', '.join(map(spelled, hint))}]"
    if origin is typing.Literal:
        aliases = [name for name, value in EXPORTS.items() if value == hint]
        return aliases[0] if aliases else f"Literal[{', '.join(map(repr, parts))}]"
    if len(members(hint)) > 1:
        # Python caches equal unions, so their order depends on what was imported first.
        return " | ".join(sorted(map(spelled, parts), key=lambda name: (name == "None", name)))
    if origin:
        return f"{spelled(origin)}[{', '.join(map(spelled, parts))}]"
    assert hint.__module__ in OPEN_MODULES or EXPORTS.get(hint.__name__) is hint, (
        f"{hint} is reachable but not exported"
    )
    return hint.__name__


def hints(owner):
    """The second part of the scope stands for the aliases that are imported for type checkers only."""
    return typing.get_type_hints(owner, localns={**EXPORTS, "GivenBinary": boltprof.Binary | str | os.PathLike[str]})


def signature(name, function):
    """One line for the call, and one for each keyword, so that a new keyword changes no line."""
    known, leading = hints(function), []
    for parameter in inspect.signature(function).parameters.values():
        if parameter.name != "self":
            default = "" if parameter.default is parameter.empty else f" = {parameter.default!r}"
            text = f"{parameter.name}: {spelled(known[parameter.name])}{default}"
            if parameter.kind is parameter.KEYWORD_ONLY:
                yield f"{name}(*, {text})"
            else:
                leading.append(f"{text}, /" if parameter.kind is parameter.POSITIONAL_ONLY else text)
    yield f"{name}({', '.join(leading)}) -> {spelled(known['return'])}"


def attributes(name, kind):
    bases = [
        spelled(base) for base in vars(kind).get("__orig_bases__", kind.__bases__) if base is not typing.NamedTuple
    ]
    bases = [base for base in bases if base not in ("object", "tuple")]
    yield f"class {name}({', '.join(bases)})".removesuffix("()")
    fields = hints(kind)
    yield from (f"{name}.{field}: {spelled(hint)}" for field, hint in fields.items() if not field.startswith("_"))
    shown = OPERATORS | ({"__init__"} if name in ("IdMap", "InputError") else set())
    for member, value in vars(kind).items():
        if member in fields or (member.startswith("_") and member not in shown):
            continue
        if isinstance(value, property | cached_property):
            getter = value.fget if isinstance(value, property) else value.func
            yield f"{name}.{member}: {spelled(hints(getter)['return'])}"
        else:
            yield from signature(f"{name}.{member}", value)


def library():
    for name, value in EXPORTS.items():
        if inspect.isclass(value):
            yield from attributes(name, value)
        elif inspect.isfunction(value):
            for form in typing.get_overloads(value) or [value]:
                yield from signature(name, form)
        elif typing.get_origin(value) is typing.Literal:
            yield from (f"{name} may be {each!r}" for each in typing.get_args(value))
        else:
            yield f"{name}: {spelled(type(value))}"


def test_warning_codes():
    assert_listed("warning codes", warning_codes())


def test_library():
    assert_listed("import boltprof", list(library()))


def test_objects_have_no_attribute_that_their_class_does_not_declare():
    matched, repaired = (call(DEMO / "v1.yaml", DEMO / "v2") for call in (boltprof.match, boltprof.repair))
    for made in (matched, matched.binary, repaired, boltprof.InputError("path", "cause", "advice")):
        declared = {*dir(type(made)), *hints(type(made))}
        assert [name for name in vars(made) if not name.startswith("_") and name not in declared] == []
