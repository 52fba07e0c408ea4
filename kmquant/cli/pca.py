"""`kmquant pca`."""

from typing import TYPE_CHECKING, Any

import click

from kmquant.cli import options
from kmquant.cli.options import PATH, option
from kmquant.cli.terminal import Terminal
from kmquant.errors import OptionError
from kmquant.options import Options
from kmquant.report.text import counted, safe

if TYPE_CHECKING:
    from kmquant.analysis.pca import Restoration


@click.command(
    cls=options.Command,
    examples="""
        kmquant pca photo.png -n 12 -o restored.png
        kmquant pca faces/ --variance 0.99 -o restored/ --plot eigenfaces.png
    """,
)
@options.inputs
@option("Components", "-n", "--components", type=int, metavar="N", help="Keep N components.")
@option("Components", "--variance", type=float, metavar="V", help="Or retain this share (0.99).")
@option("Components", "--standardize", is_flag=True, help="Scale each number to unit variance.")
@option("Components", "--tile", type=int, metavar="N", help="The side of a tile (8).")
@options.background
@option("Output", "-o", "--output", type=PATH, metavar="PATH", help="A file, a folder, or -.")
@option("Output", "--plot", type=PATH, metavar="FILE", help="Draw .svg, .png or .pdf.")
@options.force
@options.as_json
@options.quiet
@options.max_pixels
def pca(
    inputs: tuple[str, ...],
    components: int | None,
    variance: float | None,
    standardize: bool,
    tile: int | None,
    output: str | None,
    plot: str | None,
    force: bool,
    as_json: bool,
    quiet: bool,
    **typed: Any,
) -> None:
    """Reduce images to their leading principal components, and restore them.

    The samples are one image's tiles, or each of several images of one size. A restored image
    shows what was lost: it is in full colour, and need be no smaller than the original.
    """
    from kmquant.batch.commands import find_images, restore_images

    chosen = Options.of(**options.library_options(**typed))
    if not inputs:
        raise OptionError("name an image, or several of one size")
    with Terminal(quiet=quiet) as terminal:
        restored, changed = restore_images(
            find_images(inputs, avoid=output),
            output,
            chosen,
            components=components,
            variance=variance,
            standardize=standardize,
            tile=tile,
            plot=plot,
            force=force,
            frontend=terminal,
        )
    status = ("written" if changed else "unchanged") if output else None
    record = {"output": output, "status": status, **_figures(restored)}
    if as_json:
        terminal.print_json(record)
    elif not quiet:
        terminal.print(_summary(record))


def _figures(restored: "Restoration") -> dict[str, Any]:
    samples, dimensions = restored.samples.matrix.shape
    return {
        "images": len(restored.images),
        "samples": samples,
        "dimensions": dimensions,
        "components": restored.components,
        "retained_variance": restored.retained_variance,
        "original_numbers": restored.original_numbers,
        "stored_numbers": restored.stored_numbers,
        "theoretical_ratio": restored.original_numbers / restored.stored_numbers,
        "psnr": restored.psnr(),
    }


def _summary(record: dict[str, Any]) -> str:
    kind = "image" if record["images"] > 1 else "tile"
    size = counted(record["dimensions"], "number")
    psnr, output = record["psnr"], record["output"]
    lines = {
        "samples": f"{counted(record['samples'], kind)} of {size}",
        "components": "{components:,}, which retain {retained_variance:.2%} of the variance",
        "ratio": "{theoretical_ratio:.2f}× in numbers stored ({stored_numbers:,} for "
        "{original_numbers:,}), not in file bytes",
        "PSNR": f"{psnr:.1f} dB" if psnr is not None else "lossless",
    }
    lines = {name: text.format_map(record) for name, text in lines.items()}
    lines["output"] = f"{safe(output)} ({record['status']})" if output else "none; -o writes it"
    return "\n".join(f"{name:<12}{text}" for name, text in lines.items())
