"""Sample profiles without branch stacks, as a machine with no performance counters records them."""

from pathlib import Path

import boltprof
from tools.corpus.recipe import Workload
from tools.corpus.workshop import CorpusError, Workshop

ENOUGH = 20_000  # samples inside the binary
_PERF = ("perf", "record", "--no-buildid-cache", "-e", "cpu-clock:u", "-F", "20000", "-o", "perf.data")
_REPEAT = 'runs=$1; shift; for _ in $(seq "$runs"); do ./binary "$@" >/dev/null || exit; done'


def record_samples(workload: Workload, shop: Workshop, output: Path) -> None:
    """Samples the workshop's `binary`, over as many runs of the workload as give enough."""
    recording, runs = shop.folder / "perf.data", 1
    while True:
        shop.run(*_PERF, "--", "sh", "-c", _REPEAT, "sh", str(runs), *workload.arguments, env=workload.env)
        try:
            profile = boltprof.load_profile(recording, binary=shop.folder / "binary")
        except boltprof.InputError as error:
            raise CorpusError(str(error)) from error
        finally:
            recording.unlink()
        count = sum(entry.weight for entry in profile)
        if count >= ENOUGH:
            break
        runs = runs * ENOUGH * 5 // (count * 4) + 1  # a quarter to spare
    boltprof.save_profile(profile, output)
