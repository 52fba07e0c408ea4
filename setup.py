"""Compiles the kernels: once for any processor and, on x86-64, once more for AVX2."""

import os
import sys
import sysconfig
from pathlib import Path

from Cython.Build import cythonize
from setuptools import Extension, setup

# No fused multiply-add and no fast-math, so that every build gives the same bytes.
if sys.platform == "win32":
    STRICT, AVX2 = ["/O2", "/fp:precise"], ["/arch:AVX2"]
else:
    STRICT = ["-O3", "-g0", "-ffp-contract=off", "-fno-math-errno", "-fno-trapping-math"]
    STRICT, AVX2 = [*STRICT, "-fno-wrapv"], ["-mavx2"]
    # Unless it inlines what is marked so, clang leaves the search's inner loop three times as slow.
    if sys.platform == "darwin" or "clang" in os.environ.get("CC", sysconfig.get_config_var("CC")):
        STRICT.append("-DCYTHON_INLINE=inline __attribute__((always_inline, unused))")

BUILDS = {"generic": STRICT}
if sysconfig.get_platform().endswith(("x86_64", "amd64")):  # the target, in a cross-build too
    BUILDS["avx2"] = STRICT + AVX2

DIRECTIVES = {
    "boundscheck": False,
    "cdivision": True,
    "initializedcheck": False,
    "wraparound": False,
}

KERNELS = Path("kmquant/kernels")
# Cython's support code. Compiled once, rather than into each kernel, it builds in half the time.
SHARED = "kmquant.kernels.runtime"


def compiled(build: str) -> list[Extension]:
    """The kernels under their own names, so that they can cimport each other, but bound for
    kmquant/kernels/<build>/, where `kmquant.kernels` looks for them."""
    (KERNELS / build).mkdir(exist_ok=True)  # for a build in place
    sources = {
        f"kmquant.kernels.{source.stem}": [source.as_posix()]
        for source in sorted(KERNELS.glob("[!_]*.py"))
    }
    extensions = cythonize(
        [
            Extension(name, files, extra_compile_args=BUILDS[build])
            for name, files in {SHARED: [], **sources}.items()
        ],
        shared_utility_qualified_name=SHARED,
        build_dir=f"build/{build}",
        compiler_directives=DIRECTIVES,
    )
    for extension in extensions:
        extension.name = extension.name.replace(".kernels.", f".kernels.{build}.")
    return extensions


setup(
    ext_modules=[extension for build in BUILDS for extension in compiled(build)],
    options={"build_ext": {"parallel": 2}},
)
