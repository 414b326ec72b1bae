"""What the core shows to Python: its enums, its releases and its architectures."""

import ast
import pickle
from enum import EnumType
from inspect import getmembers
from pathlib import Path

import pytest

from boltprof import releases
from boltprof._native import _core


def test_the_stub_lists_every_member_of_every_enum():
    stub = ast.parse(Path(_core.__file__).with_name("_core.pyi").read_text())
    listed = {
        node.name: [member.targets[0].id for member in node.body]
        for node in stub.body
        if isinstance(node, ast.ClassDef) and [base.id for base in node.bases] == ["IntEnum"]
    }
    assert listed == {name: list(each.__members__) for name, each in getmembers(_core) if isinstance(each, EnumType)}


def test_members_count_up_unless_given_a_value():
    assert list(_core.Spot) == [0, 1, 2]
    assert list(_core.BlockFlag) == [1, 2, 4, 8, 16]
    assert pickle.loads(pickle.dumps(_core.Obstacle(255))) is _core.Obstacle.NO_DECODER


def test_release_16_is_tried_only_for_its_own_scheme():
    assert releases.releases_for(True, "std-hash") == [22, 19, 16]
    assert releases.releases_for(False, "std-hash") == releases.releases_for(True, "xxh3") == [22, 19]


@pytest.mark.parametrize("machine", [3, 21])
def test_another_machine_has_no_decoder(machine):
    assert _core.architecture(machine) == (None, False, False)
    with pytest.raises(ValueError, match="no decoder"):
        _core.decode(machine, bytes(4))
