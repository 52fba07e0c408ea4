"""`kmquant pca`."""

import os
from typing import TYPE_CHECKING, Any

import click

from kmquant.cli import options
from kmquant.cli.help import Command
from kmquant.cli.options import PATH, option
from kmquant.cli.terminal import check_binary_stdout, receive, safe, say, say_json, send
from kmquant.errors import InputError, OptionError
from kmquant.files import write_file
from kmquant.options import Options, check_count
from kmquant.report.text import counted

if TYPE_CHECKING:
    from kmquant.analysis.pca import Restoration
    from kmquant.batch.inputs import Found

TILE, LARGEST_TILE = 8, 32


@click.command(
    cls=Command,
    examples="""
        kmquant pca photo.png -n 12 -o restored.png
        kmquant pca faces/ --variance 0.99 -o restored/ --plot eigenfaces.png
    """,
)
@options.inputs
@option("Components", "-n", "--components", type=int, metavar="N", help="Keep N components.")
@option("Components", "--variance", type=float, metavar="V", help="Or retain this share (0.99).")
@option("Components", "--standardize", is_flag=True, help="Scale each number to unit variance.")
@option("Components", "--tile", type=int, metavar="N", help=f"The side of a tile ({TILE}).")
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
    from kmquant.analysis.pca import encode, restore
    from kmquant.analysis.samples import set_of, tiles_of
    from kmquant.api import blamed_on
    from kmquant.batch.inputs import STREAM, check_outputs, find_inputs
    from kmquant.cluster.pca import check_request
    from kmquant.report import charts

    chosen = Options.of(**options.library_options(**typed))
    check_request(components, variance)
    found = find_inputs(inputs, avoid=output)
    names = _names(found, tile)
    targets = _targets(found, output) if output else {}
    plot_format = charts.chart_format(plot) if plot else ""
    check_outputs([*targets, plot], names)

    sources = [receive() if name == STREAM else name for name in names]
    samples = set_of(sources, chosen) if sources[1:] else tiles_of(sources[0], tile or TILE, chosen)
    with blamed_on(None):
        restored = restore(samples, components, variance, standardize)
        files = {
            path: encode(image, format, dpi)
            for (path, format), image, dpi in zip(
                targets.items(), restored.images, samples.dpis, strict=bool(targets)
            )
        }
    if plot:
        retained = restored.decomposition.retained
        chart = charts.components(retained, restored.components, restored.pictures())
        files[plot] = charts.draw(chart, plot_format)
    if output == STREAM:
        send(files.pop(STREAM))
    for dry_run in (True, False):  # so that one file in the way stops them all
        changed = [write_file(*file, force=force, dry_run=dry_run) for file in files.items()]

    status = ("written" if any(changed) or output == STREAM else "unchanged") if output else None
    record = {"output": output, "status": status, **_figures(restored)}
    if as_json:
        say_json(record, err=output == STREAM)
    elif not quiet:
        say(_summary(record), err=output == STREAM)


def _names(found: "Found", tile: int | None) -> list[str]:
    if not found.inputs:
        if found.folders:
            raise InputError(f"{found.folders[0]} holds no images; check the path")
        raise OptionError("name an image, or several of one size")
    for input in found.inputs:
        if input.error:
            raise InputError(input.error)
    if tile is not None:
        check_count("tile", tile, most=LARGEST_TILE)
        if len(found.inputs) > 1:
            raise OptionError("--tile is for one image; in a set, each image is one sample")
    return [input.path for input in found.inputs]


def _targets(found: "Found", output: str) -> dict[str, str]:
    """For each input, where its restored image goes and in what format."""
    from kmquant.analysis.pca import SAVING
    from kmquant.batch.inputs import STREAM, suffix_format

    if output == STREAM:
        if len(found.inputs) > 1:
            raise OptionError("-o - takes one image; name a folder for a set")
        check_binary_stdout()
        return {output: "png"}
    if not found.several and not os.path.isdir(output) and (format := suffix_format(output)):
        if format not in SAVING:
            raise OptionError(f"{format.upper()} would add its own loss; end -o with .png")
        return {output: format}
    targets: dict[str, str] = {}
    for path, root, _ in found.inputs:
        name = os.path.relpath(path, root) if root else os.path.basename(path)
        stem = "stdin" if path == STREAM else os.path.splitext(name)[0]
        if (target := os.path.join(output, f"{stem}.png")) in targets:
            raise OptionError(f"two inputs would both become {target}; rename one")
        targets[target] = "png"
    return targets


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
