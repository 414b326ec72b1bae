"""A recording and a binary make a profile, with an account of the samples."""

from collections.abc import Collection, Sequence

from boltprof._support.plurals import counted
from boltprof.binary import Program
from boltprof.diagnostics import about
from boltprof.errors import InputError
from boltprof.perf_io.choosing import RECORD_IDS, Wanted, modules_of, no_samples, path_of, why_absent
from boltprof.perf_io.counting import Account, count
from boltprof.perf_io.elsewhere import Elsewhere, elsewhere
from boltprof.perf_io.recording import Module, Recording
from boltprof.perf_io.rewritten import rewritten_from
from boltprof.profile import RecordStore
from boltprof.profile.history import History, thousandths, with_history
from boltprof.profile.samples import SampleAccount, SampledFile


def has_counts(module: Module) -> bool:
    return bool(module.traces.source or module.samples.address)


def profile_of(recording: Recording, program: Program, other_names: Collection[str] = ()) -> RecordStore:
    """Raises InputError if the recording is of another build, or gives this one no counts."""
    wanted = Wanted(program.path, program.build_id, other_names)
    modules = modules_of(recording, wanted)
    if not modules:
        if rewritten := rewritten_from(recording, program.elf):
            return profile_of(recording, Program(rewritten))
        raise why_absent(recording, wanted)
    if not any(map(has_counts, modules)):
        raise no_samples(recording, program.path)
    store, fates = count(recording, modules, program)
    samples = _account(recording, modules, fates, elsewhere(recording, modules, program.elf))
    if not store.branches.counts:
        raise _nothing_counted(recording, program, fates)

    warnings, is_known = list(store.diagnostics), bool(modules[0].build_id)
    if not is_known:
        text = f"{recording.path} has no build id for {program.path}, so it may be of another build"
        advice = RECORD_IDS if modules[0].path else "check that this is the binary that ran"
        warnings.append(about("build-assumed", recording.path, f"{text}; {advice}"))
    build_id = program.build_id if is_known and program.build_id else store.header.build_id
    header = store.header._replace(binary_name=path_of(modules[0]) or program.path, build_id=build_id)
    # Hardware gives a few impossible traces in any recording, which are not worth a warning ever after.
    if 100 * samples.unfit >= samples.checked:
        header = with_history(header, History(unfit=thousandths(samples.unfit, samples.checked)))
    store = store.restated(recording.path, header, warnings)
    store.samples = samples
    return store


def _account(recording: Recording, ours: Sequence[Module], fates: Account, foreign: Elsewhere) -> SampleAccount:
    files = (
        SampledFile(
            path_of(each), each.build_id, each.sample_count - (0 if each.path or each.build_id else foreign.samples)
        )
        for each in recording.modules
    )
    if recording.has_stacks:
        fitting, unfit = fates.traces_counted, fates.traces_mismatching + fates.in_no_function
    else:
        fitting, unfit = fates.counted, fates.in_no_function
    unfit -= foreign.in_no_function
    return SampleAccount(
        total=recording.sample_count,
        in_binary=sum(each.sample_count for each in ours) - foreign.samples,
        in_kernel=recording.kernel_count,
        unmapped=recording.unmapped_count + foreign.samples,
        files=tuple(sorted((each for each in files if each.samples), key=lambda each: -each.samples)),
        checked=fitting + unfit,
        unfit=unfit,
    )


def _nothing_counted(recording: Recording, program: Program, fates: Account) -> InputError:
    if fates.returns and not fates.in_no_function:
        cause = f"its only branches in {program.path} are returns, which a profile does not hold"
        return InputError(recording.path, cause, "record all kinds of branches, with -j any,u")
    lost = counted(fates.in_no_function, *(("branch", "branches") if recording.has_stacks else ("sample",)))
    advice = "give the binary that ran, as it was before it was stripped"
    return InputError(recording.path, f"no function of {program.path} holds any of its {lost}", advice)
