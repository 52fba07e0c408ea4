"""Charts as SVG, PNG or PDF. The same figures always give the same bytes."""

import io
import os
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from kmquant.arrays import Bytes, Floats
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


def runs(histories: Sequence[Sequence[float]], winner: int) -> Chart:
    """Distortion after each pass of every run."""

    def chart(figure: "Figure") -> None:
        axes = figure.subplots()
        others = [history for number, history in enumerate(histories) if number != winner]
        for number, history in enumerate(others):
            label = None if number else counted(len(others), "other run")
            axes.plot(_from_one(history), history, ".-", color=FAINT, markevery=[-1], label=label)
        best = histories[winner]
        axes.plot(_from_one(best), best, ".-", color=ACCENT, label=f"winner: run {winner + 1}")
        axes.set(xlabel="pass", ylabel="distortion")
        axes.locator_params(axis="x", integer=True, min_n_ticks=1)
        axes.legend()

    return chart


def cloud(points: Floats, colors: Bytes, centers: Floats, palette: Bytes, shares: Floats) -> Chart:
    """N × 2 points in their RGBA colours, under the centres. `shares` are the axes' variances."""

    def chart(figure: "Figure") -> None:
        axes = figure.subplots()
        axes.set_facecolor("#e4e7eb")  # so that white shows
        axes.scatter(
            points[:, 0], points[:, 1], s=5, c=colors[:, :3] / 255, linewidths=0, rasterized=True
        )
        size = 60 if len(centers) <= 32 else 14
        for scale, edge in ((1.5, "white"), (1, "black")):
            look: dict[str, Any] = {"edgecolors": edge, "linewidths": 0.7}
            axes.scatter(
                centers[:, 0], centers[:, 1], s=scale * size, c=palette[:, :3] / 255, **look
            )
        axes.set_aspect("equal", "datalim")
        axes.set_xlabel(f"first axis: {shares[0]:.0%} of the variance")
        axes.set_ylabel(f"second axis: {shares[1]:.0%}")

    return chart


def elbow(
    ks: Sequence[int], distortions: Sequence[float], sizes: Sequence[int], chosen: int, knee: bool
) -> Chart:
    """Distortion and file size against k. `chosen` is the knee, or else the fallback."""

    def chart(figure: "Figure") -> None:
        figure.set_size_inches(2 * PANEL[0], PANEL[1])
        left, right = figure.subplots(1, 2)
        label = f"knee: k = {chosen}" if knee else f"no clear knee; fallback k = {chosen}"
        for axes, values, title in ((left, distortions, "Distortion"), (right, sizes, "File size")):
            axes.plot(ks, values, ".-", color=INK)
            axes.set(title=title, xlabel="colours, k", xscale="log")
            ticks = [k for k in (1, 2, 4, 8, 16, 32, 64, 128, 256) if ks[0] <= k <= ks[-1]] or ks
            axes.set_xticks(ticks, map(str, ticks))
            if chosen in ks:
                axes.axvline(chosen, color=ACCENT, linestyle="-" if knee else ":", label=label)
        if min(distortions) > 0:  # on log-log axes, only a true knee is a bend
            left.set_yscale("log")
            left.yaxis.set_major_formatter("{x:g}")
        left.minorticks_off()
        right.minorticks_off()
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
        axes.plot(_from_one(retained), retained, color=INK)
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


def _from_one(values: Sequence[float] | Floats) -> range:
    return range(1, len(values) + 1)
