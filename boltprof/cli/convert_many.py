"""`boltprof convert` of a recording, with a folder or an archive of binaries."""

import argparse
import os

from boltprof.binary import Binary
from boltprof.cli import output
from boltprof.cli.many import Inputs, check_folder, conclude, make_folder, with_place
from boltprof.cli.progress import DelayedProgress
from boltprof.converting import write_converted
from boltprof.errors import InputError
from boltprof.files.writing import whole_file
from boltprof.formats import content_of, spare_what_ran
from boltprof.many.binaries import binaries_in
from boltprof.many.leftovers import failed
from boltprof.many.profiles import FoundRecording
from boltprof.many.recordings import profiles_of
from boltprof.many.repairs import output_name
from boltprof.profile import Store
from boltprof.reports import samples
from boltprof.reports.wording import percent, printable


def run(options: argparse.Namespace) -> int:
    check_folder(options.output)
    names: set[str] = set()
    warnings: dict[str, None] = {}
    lines: list[str] = []
    with binaries_in(options.binary) as (binaries, others), DelayedProgress("Reading", "Converting") as progress:
        recording = content_of(options.profile)
        if isinstance(recording, Store):
            cause = f"this is a {recording.format} profile, of one binary, and only a recording can be of many"
            raise InputError(recording.path, cause, "give --binary one ELF file")
        leftovers = [each for each in others if each.kind == "failed"]
        inputs = Inputs([recording.path, options.binary, *(each.path for each in binaries)])
        for each in profiles_of(FoundRecording("", recording), binaries):
            if isinstance(each, InputError):
                leftovers.append(failed(each))
                continue
            store, recorded, account = each.store, each.recorded, each.store.samples
            assert recorded and account
            path = os.path.join(options.output, output_name(each.name, names, options.to))
            try:
                inputs.spare(path)
                spare_what_ran(path, store)
                make_folder(options.output)
                with whole_file(path) as stream:
                    found = write_converted(store, stream, options.to, Binary(recorded.program), options.bolt_version)
            except InputError as error:
                leftovers.append(failed(error))
                continue
            warnings.update((with_place(warning, store.path), None) for warning in found)
            lines = lines or [f"{samples.whereabouts(account)}."]
            share, fit = percent(account.in_binary, account.total), samples.fit(account, store.is_sample)
            lines.append(printable(f"Wrote {path}, with {share} of the samples. {fit}."))
            progress(len(names), len(binaries))
    output.warn(warnings)
    output.write(f"{line}\n" for line in lines)
    return conclude((), leftovers)
