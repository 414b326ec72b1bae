"""What the targets share. Only a step's own input may be refused: what boltprof wrote, it must read."""

import gc
import os
from collections.abc import Callable
from io import BytesIO
from pathlib import Path
from tempfile import mkdtemp
from typing import ParamSpec, TypeVar

import boltprof
from boltprof.formats import store_of, write_profile

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")

FOLDER = Path(mkdtemp(dir=os.environ.get("FUZZ_SCRATCH")))


class Refused(Exception):
    """An InputError where one is allowed."""


def or_refused(call: Callable[Arguments, Result], *arguments: Arguments.args, **options: Arguments.kwargs) -> Result:
    try:
        return call(*arguments, **options)
    except boltprof.InputError:
        raise Refused from None


def loaded(content: bytes, binary: boltprof.Binary) -> boltprof.Profile:
    try:
        return boltprof.load_profile(BytesIO(content), binary=binary)
    except boltprof.InputError:
        raise Refused from None


def text_of(profile: boltprof.Profile, bolt_version: int = 22) -> bytes:
    stream = BytesIO()
    or_refused(write_profile, store_of(profile), stream, bolt_version)
    return stream.getvalue()


def reread(profile: boltprof.Profile) -> boltprof.Profile:
    if not (text := text_of(profile)):
        raise Refused
    return boltprof.load_profile(BytesIO(text))


def weight_of(profile: boltprof.Profile) -> int:
    return sum(store_of(profile).weights)


gc.freeze()  # the host collects after most inputs
