"""Reduce images to a small palette by k-means.

result = kmquant.quantize("bird.png", k=16)
result.save("out.png")
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from kmquant.errors import InputError, KmquantError, OptionError, OutputError, TargetError

if TYPE_CHECKING:
    from kmquant.analysis.elbow import Elbow, elbow
    from kmquant.animation.result import Animation
    from kmquant.api import animate, load_palette, quantize, remap, shared_palette
    from kmquant.batch.compress import compress
    from kmquant.cluster.fit import Fit
    from kmquant.cluster.kmeans import kmeans
    from kmquant.cluster.pca import PCA, pca
    from kmquant.cluster.ward import hierarchical
    from kmquant.extraction.extract import extract_palette
    from kmquant.palettes import Palette
    from kmquant.report.record import Report
    from kmquant.result import Result

__version__ = "0.2.0"

# Loaded on first use, so that `kmquant --help` does not wait for NumPy.
_HOMES = {
    "Animation": "animation.result",
    "Elbow": "analysis.elbow",
    "Fit": "cluster.fit",
    "PCA": "cluster.pca",
    "Palette": "palettes",
    "Report": "report.record",
    "Result": "result",
    "animate": "api",
    "compress": "batch.compress",
    "elbow": "analysis.elbow",
    "extract_palette": "extraction.extract",
    "hierarchical": "cluster.ward",
    "kmeans": "cluster.kmeans",
    "load_palette": "api",
    "pca": "cluster.pca",
    "quantize": "api",
    "remap": "api",
    "shared_palette": "api",
}

__all__ = [
    "PCA",
    "Animation",
    "Elbow",
    "Fit",
    "InputError",
    "KmquantError",
    "OptionError",
    "OutputError",
    "Palette",
    "Report",
    "Result",
    "TargetError",
    "animate",
    "compress",
    "elbow",
    "extract_palette",
    "hierarchical",
    "kmeans",
    "load_palette",
    "pca",
    "quantize",
    "remap",
    "shared_palette",
]


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'kmquant' has no attribute {name!r}")
    return getattr(import_module(f"kmquant.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
