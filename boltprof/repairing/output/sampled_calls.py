"""A sample profile records no calls. The old binary says where they go, and the samples around them how often."""

import struct

from boltprof._native._core import Note, Task
from boltprof.profile import BlockStore
from boltprof.repairing.function_pairs.former import Former
from boltprof.repairing.output.engine import NONE, Job, Links, View, Witnesses, run_jobs
from boltprof.repairing.output.scaling import amounts

_CALLEE = struct.Struct("=IId")  # a `bp_old_callee`


def with_old_callees(profile: BlockStore, links: Links, view: View, old: View, former: Former) -> Links:
    entries = {function: entry for entry, function in enumerate(links.old_functions) if function != NONE}
    surveys = [Job(Task.SURVEY, 0, entry) for entry in entries.values()]
    run_jobs(surveys, profile, links, view, Witnesses(old))
    calls = amounts(surveys, Note.CALLED)
    callees = calls.keys() | entries.keys()
    found = bytearray(_CALLEE.pack(NONE, NONE, 0)) * (max(callees, default=0) + 1)
    for callee in callees:
        entry = entries.get(callee, NONE)
        function = former.heir(callee) if entry == NONE else links.partners[entry]
        row = NONE if function is None else function, entry, calls.get(callee, 0)
        _CALLEE.pack_into(found, callee * _CALLEE.size, *row)
    return links._replace(old_callees=bytes(found))
