"""The compiled loops: arrays in, arrays out, no policy, and the GIL released.

Each `.py` file here is Cython source. `from kmquant.kernels import centers` gives the fastest
binary of `centers.py` that this processor runs; all of them compute the same bits.
"""

import os
from importlib import import_module
from importlib.util import find_spec
from types import ModuleType

from numpy._core._multiarray_umath import __cpu_features__  # type: ignore[import-not-found]

from kmquant.errors import NotBuiltError


def __getattr__(name: str) -> ModuleType:
    if name.startswith("__") or name in ("avx2", "generic"):
        raise AttributeError(name)
    wide = __cpu_features__.get("AVX2") and not os.environ.get("KMQUANT_NO_AVX2")
    for build in ("avx2", "generic") if wide else ("generic",):
        if find_spec(module := f"{__name__}.{build}.{name}"):
            return import_module(module)
    raise NotBuiltError(
        "the compiled kernels are missing; with a C compiler installed, "
        "run `make setup` or `pip install -e .` in the kmquant checkout"
    )
