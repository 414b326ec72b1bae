"""Sample profiles without branch stacks, as a machine with no performance counters records them."""

from pathlib import Path

from tools.corpus.recipe import Workload
from tools.corpus.workshop import CorpusError, Workshop
from tools.oracle import RELEASE

ENOUGH = 20_000  # samples inside the binary
_PERF = ("perf", "record", "--no-buildid-cache", "-e", "cpu-clock:u", "-F", "20000", "-o", "perf.data")
_REPEAT = 'runs=$1; shift; for _ in $(seq "$runs"); do ./binary "$@" >/dev/null || exit; done'


def record_samples(workload: Workload, shop: Workshop, output: Path) -> None:
    """Samples the workshop's `binary`, over as many runs of the workload as give enough."""
    partial, runs = shop.folder / "partial.fdata", 1
    while True:
        shop.run(*_PERF, "--", "sh", "-c", _REPEAT, "sh", str(runs), *workload.arguments, env=workload.env)
        shop.run(f"perf2bolt-{RELEASE}", "binary", "-ba", "-p", "perf.data", "-o", partial)
        (shop.folder / "perf.data").unlink()
        count = sum(int(line.split()[-1]) for line in partial.read_text().splitlines()[1:])
        if count >= ENOUGH:
            break
        if not count:
            raise CorpusError(f"perf took no sample in {shop.folder / 'binary'}")
        runs = runs * ENOUGH * 5 // (count * 4) + 1  # a quarter to spare
    partial.replace(output)
