"""Compiles the kernels: once for any processor and, on x86-64, once more for AVX2."""

import platform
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

BUILDS = {"generic": STRICT}
if platform.machine() in ("x86_64", "AMD64") and "universal" not in sysconfig.get_platform():
    BUILDS["avx2"] = STRICT + AVX2

DIRECTIVES = {
    "boundscheck": False,
    "cdivision": True,
    "initializedcheck": False,
    "wraparound": False,
}

# The binaries live in kmquant/kernels/<build>/, so the sources are never imported by mistake.
setup(
    ext_modules=[
        extension
        for build, flags in BUILDS.items()
        for extension in cythonize(
            [
                Extension(
                    f"kmquant.kernels.{build}.{source.stem}",
                    [source.as_posix()],
                    extra_compile_args=flags,
                )
                for source in sorted(Path("kmquant/kernels").glob("[!_]*.py"))
            ],
            build_dir=f"build/{build}",
            compiler_directives=DIRECTIVES,
        )
    ],
    options={"build_ext": {"parallel": 2}},
)
