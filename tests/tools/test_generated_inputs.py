import subprocess

import pytest

import boltprof
from tools.bench.generated_inputs import SHAPES, function_name, giant_function, many_functions


def test_evenly_spaced_functions_have_fresh_entries(tmp_path):
    result = boltprof.match(*many_functions(tmp_path, functions=400, entries=10))
    assert [(found.name, found.verdict) for found in result] == [(function_name(40 * k), "valid") for k in range(10)]
    assert repr(result.binary).endswith("400 functions>")
    for found, entry in zip(result, result.profile, strict=True):
        assert entry.fid == found.function.fid
        assert [block.hash for block in entry.blocks] == [block.hash for block in found.function.blocks]


def test_call_records_name_the_function_that_the_instruction_calls(tmp_path):
    inputs = many_functions(tmp_path, functions=400, entries=10)
    recorded = [found.blocks[1].calls[0] for found in boltprof.match(*inputs)]
    inputs.profile.write_text(inputs.profile.read_text().replace("calls:", "# calls:"))
    decoded = [found.blocks[1].calls[0] for found in boltprof.match(*inputs)]
    assert [call.callee.name for call in recorded] == [call.callee.name for call in decoded]
    assert ({call.call_count for call in recorded}, {call.call_count for call in decoded}) == ({1}, {0})


def test_shifted_ids_differ_only_in_their_high_bits(tmp_path):
    result = boltprof.match(*many_functions(tmp_path, functions=5, entries=5, id_shift=16))
    assert [(found.fid, found.verdict) for found in result] == [(k << 16, "valid") for k in range(1, 6)]


@pytest.mark.parametrize(
    ("shape", "edges", "pads"),
    [
        ("branches", 196, 0),
        ("one jump table", 99, 0),
        ("many jump tables", 99, 0),
        ("jumps through registers", 0, 0),
        ("landing pads", 0, 50),
    ],
)
def test_a_giant_function_has_its_shape_and_a_count_on_every_edge(tmp_path, shape, edges, pads):
    result = boltprof.match(*giant_function(tmp_path, shape, 100))
    (found,) = result
    assert (found.verdict, len(found.blocks)) == ("valid", 100)
    assert [edge.taken_count for block in found.blocks for edge in block.edges] == [1] * edges
    assert sum(map(result.binary._program.code().cfg(0).is_landing_pad, range(100))) == pads


def test_an_edge_to_a_block_outside_a_jump_table_lands_nowhere(tmp_path):
    inputs = giant_function(tmp_path, "one jump table", 10)
    text = inputs.profile.read_text()
    entry = text[text.index("  - name:") : text.rindex("...")]
    stray = entry.replace("{ bid: 1, cnt: 1 }", "{ bid: 0, cnt: 7 }")
    inputs.profile.write_text(text.replace(entry, stray + entry))
    found, _ = boltprof.match(*inputs)
    assert [edge.taken_count for edge in found.blocks[0].edges] == [1] + [2] * 8


@pytest.mark.needs("llvm-bolt-22")
@pytest.mark.parametrize("shape", [None, *SHAPES])
def test_llvm_bolt_finds_the_profiles_fresh(tmp_path, shape):
    inputs = giant_function(tmp_path, shape, 100) if shape else many_functions(tmp_path, 400, 10)
    command = ["llvm-bolt-22", inputs.binary, "-data", inputs.profile, "-o", "/dev/null"]
    output = subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True).stdout
    assert f"INFO: {'1 out of 1' if shape else '10 out of 400'} functions in the binary" in output
    assert "stale" not in output
