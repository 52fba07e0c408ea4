"""Paint.NET palettes. They are read as a kind of hex list."""

from kmquant.palettes.palette import Palette


def write(palette: Palette) -> str:
    header = [
        "; Paint.NET Palette File",
        f"; Palette Name: {palette.title}",
        "; Colors are AARRGGBB",
    ]
    colors = [f"{a:02X}{r:02X}{g:02X}{b:02X}" for r, g, b, a in palette.rgba.tolist()]
    return "".join(f"{line}\r\n" for line in header + colors)
