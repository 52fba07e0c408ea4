"""The options that `compress` and `remap` share."""

from kmquant.cli import options
from kmquant.cli.options import PATH, choice, option, together

look = together(
    choice("Look and size", "dither", "auto (default), none, diffusion or ordered."),
    option(
        "Look and size", "--dither-strength", type=float, metavar="0..1", help="How much to dither."
    ),
    option(
        "Look and size",
        "--quality",
        type=float,
        metavar="0..100",
        help="The smallest file that reaches this quality.",
    ),
    option(
        "Look and size",
        "--max-size",
        metavar="SIZE",
        help="The best-looking file within SIZE, such as 80KB.",
    ),
)
output = together(
    option(
        "Output",
        "-o",
        "--output",
        type=PATH,
        metavar="PATH",
        help="A file, a folder, or - for standard output.",
    ),
    choice("Output", "format", "png, gif, webp, tiff or bmp."),
    option("Output", "--export-palette", type=PATH, metavar="FILE", help="Also write the palette."),
    options.force,
    option("Output", "--in-place", is_flag=True, help="Replace each input, if that shrinks it."),
    option("Output", "--skip-existing", is_flag=True, help="Skip inputs whose output exists."),
    option("Output", "--dry-run", is_flag=True, help="Do the work, and write nothing."),
    options.as_json,
    option("Reports", "--report", type=PATH, metavar="FILE", help="Write .html, .json or .csv."),
    options.quiet,
)
resources = together(
    option(
        "Resources",
        "--files-from",
        type=PATH,
        metavar="FILE",
        help="More inputs: one a line, or NUL-separated.",
    ),
    options.jobs,
    option("Resources", "--scheduler", metavar="ADDRESS", help="Run on a Dask cluster."),
    options.max_pixels,
)
