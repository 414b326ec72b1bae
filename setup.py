"""Builds the C extension. Everything else is declared in pyproject.toml."""

import os
from glob import glob

from setuptools import Extension, setup

NATIVE = "boltprof/_native"
FLAGS = ["-std=c11", "-O2", "-fvisibility=hidden", "-Wall", "-Wextra", "-Wshadow", "-Wvla", "-Wstrict-prototypes"]
if os.environ.get("BOLTPROF_WERROR"):  # off for users: a newer compiler's warning must not stop an install
    FLAGS.append("-Werror")
SANITIZERS = []
if os.environ.get("BOLTPROF_SANITIZE"):  # for `make sanitize`
    SANITIZERS = ["-fsanitize=address,undefined", "-fno-sanitize-recover=all"]
    FLAGS += [*SANITIZERS, "-O1", "-g", "-fno-omit-frame-pointer", "-fno-wrapv"]  # Python's -fwrapv hides overflows

setup(
    ext_modules=[
        Extension(
            "boltprof._native._core",
            sources=sorted(glob(f"{NATIVE}/**/*.c", recursive=True)),
            depends=sorted(glob(f"{NATIVE}/**/*.h", recursive=True) + glob(f"{NATIVE}/**/*.inc", recursive=True)),
            include_dirs=[NATIVE],
            define_macros=[("Py_LIMITED_API", "0x030B0000"), ("_DEFAULT_SOURCE", "1")],
            libraries=["m"],
            extra_compile_args=FLAGS,
            extra_link_args=SANITIZERS,
            py_limited_api=True,
        )
    ],
    options={"bdist_wheel": {"py_limited_api": "cp311"}},
)
