import boltprof
from boltprof.repairing.output.named_functions import NamedFunctions
from tests.matching.editing import FIXTURES
from tests.repairing.plain import entries


def test_a_function_whose_cfg_the_final_names_change_is_drafted_again(monkeypatch):
    profile, binary = FIXTURES / "demo/v1.yaml", boltprof.open_binary(FIXTURES / "demo/v2")
    expected = boltprof.repair(profile, binary)
    # The first drafts see no function decoded; only the final names give the true CFGs.
    codes, true_code = [binary._program.code(bytes(len(binary._program.table)))], NamedFunctions.code
    monkeypatch.setattr(NamedFunctions, "code", lambda roster: codes.pop() if codes else true_code(roster))
    result = boltprof.repair(profile, binary)
    assert not codes
    assert (entries(result.profile), result.functions) == (entries(expected.profile), expected.functions)
