"""Pseudo probes in files that perf2bolt wrote, against a YAML library's reading of them."""

import pytest
from ruamel.yaml import YAML

import boltprof


def load(fixtures, release):
    path = fixtures / f"producers/probes.{release}.yaml"
    profile, document = boltprof.load_profile(path), YAML(typ="safe").load(path)
    assert profile.warnings == ()
    blocks = [block for entry in document["functions"] for block in entry.get("blocks", [])]
    return profile._store.columns, document, blocks


def groups(firsts, items):
    items = list(items)
    return [items[firsts[row] : firsts[row + 1]] for row in range(len(firsts) - 1)]


def test_release_19(fixtures):
    columns, document, blocks = load(fixtures, 19)
    rows = zip(columns.flat_probe_guid, columns.flat_probe_id, columns.flat_probe_type, strict=True)
    probes = [dict(zip(("guid", "id", "type"), row, strict=True)) for row in rows]
    assert len(probes) > 5
    assert groups(columns.block_first_flat_probe, probes) == [block.get("pseudo_probes", []) for block in blocks]
    assert list(columns.entry_guid) == [entry.get("guid", 0) for entry in document["functions"]]
    hashes = [entry.get("pseudo_probe_desc_hash", 0) for entry in document["functions"]]
    assert list(columns.entry_descriptor_hash) == hashes


def test_release_22(fixtures):
    columns, document, blocks = load(fixtures, 22)
    ids = groups(columns.probe_first_block, columns.probe_blocks)
    assert any(ids)
    expected = [[probe.get("blk", []) for probe in block.get("probes", [])] for block in blocks]
    assert groups(columns.block_first_probe, ids) == expected
    trees = [[node.get("g", 2**32 - 1) for node in entry.get("inline_tree", [])] for entry in document["functions"]]
    assert groups(columns.entry_first_node, columns.node_guid_index) == trees
    descriptors = columns.descriptor_guids, columns.descriptor_hash_indices, columns.descriptor_hashes
    assert dict(zip(("gs", "gh", "hs"), map(list, descriptors), strict=True)) == document["pseudo_probe_desc"]


@pytest.mark.parametrize("release", [19, 22])
def test_probes_leave_the_verdicts_alone(fixtures, release):
    match = boltprof.match(fixtures / f"producers/probes.{release}.yaml", fixtures / "producers/probes")
    assert match.by_name("leaf").verdict == "valid"
    assert match.by_name("main").verdict == "valid"
