"""`kmquant palette`: swatches for a person, and hex codes, JSON or a format for a program."""

from __future__ import annotations

import sys
from contextlib import closing
from typing import TYPE_CHECKING, Any

import click

from kmquant.cli import options
from kmquant.cli.terminal import Terminal, columns
from kmquant.errors import OptionError
from kmquant.extraction import DEFAULT_K, SORTS
from kmquant.files import STREAM
from kmquant.options import Options
from kmquant.report.text import Style, safe

if TYPE_CHECKING:
    from kmquant.batch.commands import Extraction
    from kmquant.palettes import Palette

SWATCH_WIDTH = 6
BAR_WIDTH = 24  # for the largest share


@click.command(
    cls=options.Command,
    short_help="Extract the main colours of images, or convert a palette file",
    examples="""
        kmquant palette logo.png -k auto
        kmquant palette logo.png -k 5 -o brand.ase -o brand.css
        kmquant palette photos/ --each -o 'palettes/{name}.gpl'
        kmquant palette brand.ase --format tailwind
        kmquant palette pico8 -o pico8.gpl
    """,
)
@options.inputs
@options.colors(f"How many ({DEFAULT_K}); auto counts a logo's colours.")
@options.option("Colours", "--each", is_flag=True, help="A palette for each input, not one in all.")
@options.option(
    "Colours", "--ignore-background", is_flag=True, help="Leave out a plain background."
)
@options.option(
    "Colours",
    "--sort",
    type=click.Choice(SORTS, case_sensitive=False),
    metavar="BY",
    help="share (default), lightness or hue.",
)
@options.flag("Colours", "--list", "List the named palettes.", "listing")
@options.keep
@options.background
@options.classic
@options.option(
    "Output",
    "-o",
    "--output",
    "outputs",
    multiple=True,
    type=options.PATH,
    metavar="FILE",
    help="Write in the format of the suffix; repeatable. With --each, {name} is the input's.",
)
@options.option(
    "Output",
    "--format",
    metavar="NAME",
    help="Print as gpl, ase, aco, act, pal, txt, hex, swatches, tokens, css, json, scss, "
    "tailwind, png or svg.",
)
@options.force
@options.as_json
@options.quiet
@options.clustering
@options.jobs
@options.max_pixels
def palette(
    inputs: tuple[str, ...],
    outputs: tuple[str, ...],
    each: bool,
    listing: bool,
    sort: str | None,
    ignore_background: bool,
    format: str | None,
    force: bool,
    as_json: bool,
    quiet: bool,
    **typed: Any,
) -> None:
    """Extract the main colours of images, or convert a palette file.

    INPUT is an image, a folder, a pattern, a palette file or name, or - for standard input.
    """
    if listing:
        return _list_named(Terminal(as_json=as_json))
    from kmquant.batch.commands import extract_palettes, find_images
    from kmquant.extraction.extract import Extractor

    chosen = options.library_options(**typed)
    extractor = Extractor(Options.of(**{"k": DEFAULT_K, **chosen}), sort, ignore_background)
    format = format.lower() if format else "hex" if STREAM in outputs else None
    if not inputs:
        raise OptionError("name an image, a folder or a palette file; --help has examples")
    found = find_images(inputs)
    apart = each and found.several
    if apart and format:
        raise OptionError("--format prints one palette; with --each, use -o '{name}.gpl' or --json")
    files = [path for path in outputs if path != STREAM]
    failed = False
    with Terminal(quiet=quiet, as_json=as_json) as terminal:
        if format:
            _check_printable(format, terminal)
        extractions = extract_palettes(
            found, files, extractor, each=each, printed=format, force=force, frontend=terminal
        )
        with closing(extractions):
            for extraction in extractions:
                failed |= bool(extraction.errors)
                for error in extraction.errors:
                    terminal.complain(error)
                if extraction.converted and "k" in chosen:
                    terminal.note("a palette is converted whole, so -k has no effect")
                if as_json:
                    terminal.print_json(_record(extraction, each))
                elif extraction.palette and format:
                    terminal.send(extraction.palette.to_bytes(format))
                elif extraction.palette and not quiet:
                    terminal.print(_text(extraction, extraction.palette, apart, terminal.style))
    if failed:
        sys.exit(1)


def _list_named(terminal: Terminal) -> None:
    from kmquant.palettes.source import NAMED_PALETTES

    for name, (title, source, entries) in NAMED_PALETTES.items():
        if terminal.as_json:
            terminal.print_json(
                {"name": name, "title": title, "size": len(entries), "source": source}
            )
        else:
            terminal.print(f"{name:<8} {len(entries):>3} colours  {title}")


def _check_printable(format: str, terminal: Terminal) -> None:
    from kmquant.palettes import PALETTE_FORMATS

    if format not in PALETTE_FORMATS:
        raise OptionError(f"--format must be one of {', '.join(PALETTE_FORMATS)}, not {format!r}")
    if terminal.as_json:
        raise OptionError("--json and a format would both be printed; write the format with -o")
    if PALETTE_FORMATS[format].binary:
        terminal.claim_stdout()


def _record(extraction: Extraction, each: bool) -> dict[str, Any]:
    import json

    palette = extraction.palette
    return {
        **({"input": extraction.inputs[0]} if each else {"inputs": extraction.inputs}),
        "error": "; ".join(extraction.errors) or None,
        "colors": json.loads(palette.to_bytes("json"))["colors"] if palette else [],
        "outputs": [{"output": path, "status": it} for path, it in _statuses(extraction)],
    }


def _text(extraction: Extraction, palette: Palette, headed: bool, look: Style) -> str:
    heading = [safe(extraction.inputs[0])] if headed else []
    if columns(sys.stdout) is None:
        return "\n".join([f"; {name}" for name in heading] + palette.entries)
    lines = [look.paint(name, "bold") for name in heading] + _table(palette, look)
    lines += [f"{status} {safe(path)}" for path, status in _statuses(extraction)]
    return "\n".join(lines + [""] * headed)


def _statuses(extraction: Extraction) -> list[tuple[str, str]]:
    written = extraction.written or {}
    return [(path, "written" if new else "unchanged") for path, new in written.items()]


def _table(palette: Palette, look: Style) -> list[str]:
    codes, names = palette.entries, [safe(name) for name in palette.names]
    code_width, name_width = max(map(len, codes)), max(map(len, names))
    lines = [
        f"{look.swatch(code, SWATCH_WIDTH)}  {code:{code_width}}  {name:{name_width}}"
        for code, name in zip(codes, names, strict=True)
    ]
    if palette.shares is None:
        return [line.rstrip() for line in lines]
    taken = SWATCH_WIDTH + code_width + name_width + len("      100.0%  ")
    scale = min(BAR_WIDTH, look.width - taken) / (palette.shares.max() or 1)
    for row, share in enumerate(palette.shares.tolist()):
        figure = "<0.1%" if 0 < share < 0.0005 else f"{share:.1%}"
        bar = ("━" if look.unicode else "=") * round(share * scale)
        lines[row] += f"  {figure:>6}  {look.paint(bar, 'dim')}".rstrip()
    return lines
