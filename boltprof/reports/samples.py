"""What became of a recording's samples, in words."""

from collections.abc import Iterator
from os.path import basename

from boltprof._support.plurals import counted
from boltprof.profile import Store
from boltprof.profile.samples import SampleAccount
from boltprof.reports.wording import percent, printable

_MOST_FILES = 4


def sentences(profile: Store) -> list[str]:
    """None unless it was made from a recording."""
    account = profile.samples
    if account is None:
        return []
    return [f"{whereabouts(account)}.", f"{fit(account, profile.is_sample)}."]


def whereabouts(account: SampleAccount) -> str:
    places = (f"{percent(count, account.total)} in {place}" for place, count in _places(account) if count)
    return f"Of {counted(account.total, 'sample')}: {', '.join(places)}"


def fit(account: SampleAccount, is_sample: bool) -> str:
    what = counted(account.checked, "sample" if is_sample else "trace")
    unfit = f"{percent(account.unfit, account.checked)} do not fit" if account.unfit else "all fit"
    return f"Of the binary's {what}, {unfit} its code" if account.checked else "No trace could be held against the code"


def _places(account: SampleAccount) -> Iterator[tuple[str, int]]:
    names = [basename(each.path) for each in account.files]
    for name, each in zip(names, account.files[:_MOST_FILES], strict=False):
        build = f" (build {each.build_id[:8]})" if each.build_id and (not name or names.count(name) > 1) else ""
        yield printable(name or "an unnamed file") + build, each.samples
    rest = account.files[_MOST_FILES:]
    yield counted(len(rest), "other file"), sum(each.samples for each in rest)
    yield "the kernel", account.in_kernel
    yield "no file", account.unmapped
