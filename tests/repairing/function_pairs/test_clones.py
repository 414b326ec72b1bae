import pytest

from boltprof.repairing.function_pairs.clones import find_clones
from tests.repairing.function_pairs.builds import CONSTANT, LONGER_LOOP, LOOP, Builds, function

pytestmark = pytest.mark.needs("gcc")


def test_a_new_clone_takes_after_the_heaviest_of_its_kind(tmp_path):
    bodies = {"f.isra.0": LOOP, "f": LONGER_LOOP, "f.isra.1": CONSTANT, "f.part.0": CONSTANT}
    old = "".join(function(*each) for each in bodies.items())
    new = old + "".join(function(name, LOOP) for name in ("f.constprop.0", "f.part.1", "g.constprop.0"))
    found = Builds(tmp_path, old, new, list(bodies))
    clones = find_clones(found.outcome, {entry: pair.function for entry, pair in enumerate(found.result.of_entry)})
    named = {found.outcome.table.primary_name(clone): list(bodies)[entry] for clone, entry in clones.items()}
    assert named == {"f.constprop.0": "f", "f.part.1": "f.part.0"}
