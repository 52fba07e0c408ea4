"""The charts of --plot, as SVG, PNG or PDF. The same figures always give the same bytes."""

import io
import os
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from kmquant.arrays import Floats
from kmquant.errors import OptionError
from kmquant.report.text import counted, size_text

if TYPE_CHECKING:
    from matplotlib.figure import Figure

Chart = Callable[["Figure"], None]

INK, ACCENT, FAINT = "#1f5fa8", "#d1491f", "#a9b1bb"
PANEL = 4.4, 3.3  # inches: the text stays legible at a phone's width
STYLE = {
    "axes.spines.right": False,
    "axes.spines.top": False,
    "axes.titlesize": 11,
    "figure.constrained_layout.use": True,
    "legend.frameon": False,
    "svg.hashsalt": "kmquant",  # or the ids are random
}
# For each format, the metadata that would carry a date or a version.
UNSTAMPED: dict[str, dict[str, Any]] = {
    "svg": {"Date": None, "Creator": None},
    "png": {"Software": None},
    "pdf": {"CreationDate": None, "Creator": None, "Producer": None},
}


def chart_format(path: str) -> str:
    format = os.path.splitext(path)[1].lower().removeprefix(".")
    if format not in UNSTAMPED:
        raise OptionError(f"--plot must end in .svg, .png or .pdf, and {path} does not")
    return format


def draw(chart: Chart, format: str = "svg") -> bytes:
    """The file of one of the charts below, whatever the user's matplotlibrc says."""
    from matplotlib import style
    from matplotlib.figure import Figure

    with style.context(["default", STYLE]):
        figure, file = Figure(PANEL), io.BytesIO()
        chart(figure)
        figure.savefig(file, format=format, dpi=150, metadata=UNSTAMPED[format])
    return file.getvalue()


def elbow(
    ks: Sequence[int],
    distortions: Sequence[float],
    sizes: Sequence[int],
    chosen: int,
    knee: bool,
    log: bool = False,
) -> Chart:
    """Distortion and file size against k. `chosen` is the knee, or else the fallback.

    Linear axes show the textbook's elbow. On `log` axes, only a true knee is a bend.
    """

    def chart(figure: "Figure") -> None:
        figure.set_size_inches(2 * PANEL[0], PANEL[1])
        left, right = figure.subplots(1, 2)
        label = f"knee: k = {chosen}" if knee else f"no clear knee; -k auto takes {chosen}"
        for axes, values, title in ((left, distortions, "Distortion"), (right, sizes, "File size")):
            axes.plot(ks, values, ".-", color=INK)
            axes.set(title=title, xlabel="colours, k")
            if log:
                axes.set_xscale("log", base=2)
                axes.xaxis.set_major_formatter("{x:g}")
            else:
                axes.locator_params(axis="x", integer=True, min_n_ticks=1)
            if chosen in ks:
                axes.axvline(chosen, color=ACCENT, linestyle="-" if knee else ":", label=label)
        if log and min(distortions) > 0:
            left.set_yscale("log")
            left.yaxis.set_major_formatter("{x:g}")
        else:
            left.set_ylim(bottom=0)
        left.minorticks_off()
        right.set_ylim(bottom=0)
        right.yaxis.set_major_formatter(lambda size, _: size_text(size))
        if chosen not in ks:
            left.plot([], [], " ", label=label)
        left.legend(loc="upper right", frameon=True, edgecolor="none", framealpha=0.9)

    return chart


def components(retained: Floats, kept: int, pictures: Floats) -> Chart:
    """The variance that 1, 2, … components retain, beside pictures of the leading ones."""

    def chart(figure: "Figure") -> None:
        figure.set_size_inches(2 * PANEL[0], PANEL[1] + 0.6)
        grid = figure.add_gridspec(1, 2)
        left, right = map(figure.add_subfigure, (grid[0], grid[1]))
        axes = left.subplots()
        axes.plot(range(1, len(retained) + 1), retained, color=INK)
        label = f"{counted(kept, 'component')}: {retained[kept - 1]:.2%}"
        axes.plot(kept, retained[kept - 1], "o", color=ACCENT, label=label)
        axes.set(title="Variance retained", xlabel="components", xscale="log")
        axes.xaxis.set_major_formatter("{x:g}")
        axes.minorticks_off()
        axes.yaxis.set_major_formatter(lambda share, _: f"{100 * share:.6g}%")
        axes.legend(loc="lower right")

        right.suptitle("Leading components", fontsize=11)
        side = int(np.ceil(np.sqrt(len(pictures))))
        for number, picture in enumerate(pictures, 1):
            cell = right.add_subplot(-(-len(pictures) // side), side, number)
            cell.imshow(np.broadcast_to(picture, (*picture.shape[:2], 3)), interpolation="nearest")
            cell.set_title(str(number), fontsize=8, pad=2)
            cell.set_axis_off()

    return chart
