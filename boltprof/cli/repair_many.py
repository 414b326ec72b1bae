"""`boltprof repair` with a folder or an archive on either side."""

import argparse
import os
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, suppress
from typing import TYPE_CHECKING, BinaryIO, cast

from boltprof.binary import Binary
from boltprof.cli import gates, output
from boltprof.cli.many import ANOTHER_FOLDER, Inputs, check_folder, conclude, make_folder, with_place
from boltprof.cli.progress import DelayedProgress
from boltprof.cli.spool import Spool, temporary_space
from boltprof.errors import InputError
from boltprof.files.lines import CHUNK_SIZE
from boltprof.files.paths import spare_counts
from boltprof.files.writing import signals_held, whole_file
from boltprof.formats import spare_what_ran, store_of, write_profile
from boltprof.many.binaries import FoundBinary, binaries_in
from boltprof.many.leftovers import Leftover, warnings_of
from boltprof.many.loop import for_each_pair
from boltprof.many.pairing import Pairer, Partner
from boltprof.many.profiles import FoundProfile
from boltprof.many.repairs import RepairedPair, output_name, repair_from, total_estimate
from boltprof.repairing.result import Repair
from boltprof.reports import many_repairs
from boltprof.reports.repair import is_refused, render_json

if TYPE_CHECKING:
    from boltprof.perf_io.recording import Recording

_Repaired = tuple[FoundProfile, Partner, Repair, str | None]
_BAD_INPUT = 2


def run(options: argparse.Namespace) -> int:
    folder, roots = options.output, (options.profile, options.binary)
    _check_folder(folder, options.profile)
    pairs: list[RepairedPair] = []
    sizes: list[int] = []
    names: set[str] = set()
    warnings: dict[str, None] = {}

    def work(profile: FoundProfile, partner: Partner) -> _Repaired:
        return profile, partner, *repair_from(profile, Binary(partner.program), old, options.bolt_version)

    def recorded_on(recording: "Recording", new: Sequence[FoundBinary]) -> Sequence[FoundBinary]:
        from boltprof.many.recordings import builds_that_ran

        return olds.found if olds else builds_that_ran(recording, new)

    def keep(repaired: _Repaired) -> None:
        (name, source, _), (_, program, paired_by), result, old_path = repaired
        path = os.path.join(folder, output_name(name, names))
        spare_counts(path, source.diagnostics)
        spare_what_ran(path, source)
        with temporary_space():
            start = waiting.tell()
            result.diagnostics += tuple(write_profile(store_of(result.profile), waiting, options.bolt_version))
            waiting.flush()
        sizes.append(waiting.tell() - start)
        figures = is_refused(program), result.summary, result.estimate
        pairs.append(RepairedPair(source.path, program.path, paired_by, old_path, path, *figures))
        warnings.update((with_place(each, source.path), None) for each in result.diagnostics)
        if options.json:
            documents.add(render_json(result, source, program, path, options.bolt_version, ()))

    with ExitStack() as stack:
        documents = stack.enter_context(Spool())
        # The profiles wait here, for the gate, and for the end of an archive that may yet prove damaged.
        with temporary_space(), signals_held():
            waiting = cast(BinaryIO, tempfile.TemporaryFile())  # noqa: SIM115
        stack.callback(_discard, waiting)
        with DelayedProgress("Reading", "Repairing") as progress:
            olds = None if options.old_binary is None else stack.enter_context(binaries_in(options.old_binary))
            old = Pairer(olds.found) if olds else None
            leftovers = for_each_pair(*roots, work, keep, progress, recorded_on).leftovers
        if olds:
            leftovers += tuple(each for each in olds.leftovers if each.kind == "failed" and each not in leftovers)
        failures = list(_failures(pairs, leftovers, options))
        is_unjudged = options.fail_under is not None and any(each.kind == "failed" for each in leftovers)
        if is_written := bool(pairs) and not failures and not is_unjudged:
            kept = [
                *roots,
                *(path for pair in pairs for path in (pair.profile, pair.binary)),
                *(each.path for each in leftovers),
            ]
            inputs = Inputs([*kept, *(each.path for each in (olds.found if olds else ()))])
            for pair in pairs:
                inputs.spare(pair.output)
            _write(folder, pairs, sizes, waiting)

        output.warn((*warnings, *warnings_of(leftovers)))
        if options.json:
            output.write(many_repairs.render_json(pairs, leftovers, is_written, documents))
        else:
            output.show(many_repairs.render_text(pairs, leftovers, roots, folder if is_written else None, options.top))
    if not pairs:
        failures.append("error: no profile was repaired")
    return max(conclude(failures, leftovers), 0 if pairs else _BAD_INPUT)


def _discard(file: BinaryIO) -> None:
    with suppress(OSError):  # what it could not write is not wanted any more
        file.close()


def _check_folder(folder: str, profiles: str) -> None:
    check_folder(folder)
    real = os.path.realpath(folder)
    if os.path.isdir(profiles) and os.path.join(real, "").startswith(os.path.join(os.path.realpath(profiles), "")):
        raise InputError(folder, "the repaired profiles would be among the recorded ones", ANOTHER_FOLDER)


def _write(folder: str, pairs: Sequence[RepairedPair], sizes: Sequence[int], waiting: BinaryIO) -> None:
    make_folder(folder)
    waiting.seek(0)
    for pair, size in zip(pairs, sizes, strict=True):
        with whole_file(pair.output) as stream:
            stream.writelines(waiting.read(min(CHUNK_SIZE, size - at)) for at in range(0, size, CHUNK_SIZE))


def _failures(
    pairs: Sequence[RepairedPair], leftovers: Sequence[Leftover], options: argparse.Namespace
) -> Iterator[str]:
    if options.fail_under is None:
        return
    for pair in pairs:
        weight = pair.summary.after.weight
        if options.each or pair.refused or not weight:
            failure = gates.repair_failure(pair.estimate.expected, weight, pair.refused, options.fail_under)
            yield from [f"{pair.profile} on {pair.binary}: {failure}"] if failure else []
    for each in leftovers:
        if each.kind == "profile" and (options.each or not each.weight):
            yield f"{each.path}: it has no binary, so it fails the gate"
    if not options.each:
        weight = sum(pair.summary.after.weight for pair in pairs)
        if failure := gates.repair_failure(
            total_estimate(pairs, leftovers).expected, weight, False, options.fail_under
        ):
            yield f"in total, {failure}"
