"""The compiled loops: typed arrays and numbers in, arrays out, no tuning, and the GIL released.

Each `.py` file here is Cython source, and a `.pxd` beside it declares what other kernels may
cimport. The package's path is the folder of the fastest binaries that this processor runs, so a
source is never imported in place of its binary. All builds compute the same bits.
"""

import os
from importlib.util import find_spec

import numpy as np

from kmquant.errors import NotBuiltError


def _has_avx2() -> bool:
    features = np.show_config(mode="dicts")["SIMD Extensions"]
    names = {*features.get("baseline", ()), *features.get("found", ())}
    return bool(names & {"AVX2", "X86_V3"})  # NumPy 2.4 names it by its group


_builds = ["avx2"] if _has_avx2() and not os.environ.get("KMQUANT_NO_AVX2") else []
__path__ = [os.path.join(os.path.dirname(__file__), build) for build in [*_builds, "generic"]]

if not find_spec(f"{__name__}.nearest"):
    raise NotBuiltError(
        "the compiled kernels are missing; with a C compiler installed, "
        "run `make setup` or `pip install -e .` in the kmquant checkout"
    )
