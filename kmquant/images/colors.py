"""What a file's values mean (a profile, colour codes, or a curve and primaries), and the way from
them to sRGB."""

import io
import re
from collections.abc import Callable, Sequence
from functools import cache, lru_cache, partial
from typing import Any, NamedTuple

import numpy as np

from kmquant.arrays import Bytes, Floats
from kmquant.color.spaces import from_linear, to_linear
from kmquant.images.reader import Model, UnconvertibleError, opaque, strips

Curve = Callable[[Floats], Floats]  # stored value to linear light, both 0 to 1
Step = Callable[[Bytes], None]  # works in place on RGBA pixels of any shape

D65, ILLUMINANT_C = (0.3127, 0.3290), (0.310, 0.316)
SRGB_XY = (*D65, 0.64, 0.33, 0.30, 0.60, 0.15, 0.06)  # white, red, green, blue
ADOBE_XY, ADOBE_GAMMA = (*D65, 0.64, 0.33, 0.21, 0.71, 0.15, 0.06), 563 / 256
D50_XYZ = np.array([0.9642, 1.0, 0.8249])
BRADFORD = np.array(
    [[0.8951, 0.2664, -0.1614], [-0.7502, 1.7135, 0.0367], [0.0389, -0.0685, 1.0296]]
)
MATRIX_TOLERANCE = 0.005  # files that mean sRGB round its primaries in many ways
CURVE_TOLERANCE = 1  # in 8-bit levels
STEPS = 65_535  # of linear light; fewer would band the darks

# The code points of ITU-T H.273, used by PNG's cICP chunk, AVIF and HEIC. 2 is "unspecified".
CICP_PRIMARIES = {
    1: SRGB_XY,
    2: SRGB_XY,
    4: (*ILLUMINANT_C, 0.67, 0.33, 0.21, 0.71, 0.14, 0.08),
    5: (*D65, 0.64, 0.33, 0.29, 0.60, 0.15, 0.06),
    6: (*D65, 0.63, 0.34, 0.31, 0.595, 0.155, 0.07),
    7: (*D65, 0.63, 0.34, 0.31, 0.595, 0.155, 0.07),
    8: (*ILLUMINANT_C, 0.681, 0.319, 0.243, 0.692, 0.145, 0.049),
    9: (*D65, 0.708, 0.292, 0.170, 0.797, 0.131, 0.046),
    12: (*D65, 0.68, 0.32, 0.265, 0.69, 0.15, 0.06),
    22: (*D65, 0.63, 0.34, 0.295, 0.605, 0.155, 0.077),
}
# Stills tagged with a video camera's curve are shown with sRGB's, which is None here.
CICP_GAMMAS = {**dict.fromkeys((1, 2, 6, 13, 14, 15)), 4: 2.2, 5: 2.8, 8: 1.0}
CAMERA_TRANSFERS, CAMERA_GAMMA = (1, 6, 14, 15), 1.961  # that curve's codes, and it as a gAMA chunk
WIDE_PRIMARIES = 9, 12  # BT.2020 and Display P3

# A profile is for HDR if its cicp tag or its name says PQ or HLG. Failing both, its curve tells:
# half scale is under level 90 in sRGB for those two, and 106 even for a gamma of 2.8.
HDR_TAG = rb"(?s)cicp\0{4}.[\x10\x12]"
HDR_NAME = r"(?i)(?<![a-z])(pq|hlg|st[ _.]?2084)(?![a-z\d])"
HDR_MIDDLE = 90
# A profile that means sRGB moves none of these colours by more than the tolerance. They stay off
# the darkest levels, which rounded primaries move far.
PROBE_LEVELS, PROBE_TOLERANCE = (96, 160, 224), 2


def srgb_curve(values: Floats) -> Floats:
    return to_linear(255 * values)


def power(gamma: float) -> Curve:
    return lambda values: values**gamma


class Space(NamedTuple):
    curve: Curve = srgb_curve
    to_xyz: Floats | None = None  # linear RGB to XYZ under D50; None for sRGB's primaries

    def matrix(self) -> Floats:
        """Linear RGB to linear sRGB."""
        if self.to_xyz is not None:
            matrix = np.linalg.inv(primaries(SRGB_XY)) @ self.to_xyz
            if np.abs(matrix - np.eye(3)).max() > MATRIX_TOLERANCE:
                return np.asarray(matrix.round(6))  # the last digits differ between processors
        return np.eye(3)

    def levels(self, count: int) -> Bytes:
        """For each of `count` stored values, the sRGB level that is as light."""
        return np.rint(from_linear(self.curve(np.linspace(0, 1, count)))).astype(np.uint8)

    def curve_error(self) -> int:
        """The furthest that the curve strays from sRGB's, in levels."""
        return int(np.abs(self.levels(256) - np.arange(256)).max())

    def is_srgb(self) -> bool:
        return self.curve_error() <= CURVE_TOLERANCE and np.array_equal(self.matrix(), np.eye(3))

    def convert(self, pixels: Bytes) -> None:
        """Turn RGBA pixels to sRGB in place, clipping what it cannot show."""
        light = (self.curve(np.linspace(0, 1, 256)) * STEPS).astype(np.float32)
        matrix = self.matrix().astype(np.float32)
        for strip in strips(pixels):
            red, green, blue = (light.take(strip[:, channel]) for channel in range(3))
            for channel, row in enumerate(matrix):
                mixed = row[0] * red + row[1] * green + row[2] * blue + 0.5
                strip[:, channel] = level_of_step().take(mixed.astype(np.intp), mode="clip")


@cache
def level_of_step() -> Bytes:
    return Space(power(1)).levels(STEPS + 1)


def primaries(xy: Sequence[float]) -> Floats:
    """Linear RGB to XYZ under D50, from the chromaticities of white, red, green and blue."""
    x, y = np.reshape(xy, (4, 2)).T
    xyz = np.array([x, y, 1 - x - y])
    white = xyz[:, 0] / y[0]
    to_xyz = xyz[:, 1:] * np.linalg.solve(xyz[:, 1:], white)
    gains = np.diag((BRADFORD @ D50_XYZ) / (BRADFORD @ white))
    return np.asarray(np.linalg.inv(BRADFORD) @ gains @ BRADFORD @ to_xyz)


def from_png(gamma: float | None, xy: Sequence[float] | None) -> Space:
    """The space of a gAMA and a cHRM chunk. Nonsense in either is ignored, as by libpng."""
    to_xyz = None
    if xy and len(xy) == 8 and xy[1] > 0 and not np.allclose(xy, SRGB_XY, rtol=0, atol=0.001):
        corners = np.reshape(xy[2:], (3, 2))
        if abs(np.linalg.det(corners[1:] - corners[0])) > 0.001:
            to_xyz = primaries(xy)
    # Programs that mean sRGB write a gamma of 1/2.2, and leave its primaries alone.
    if not gamma or (abs(gamma * 2.2 - 1) < 0.02 and to_xyz is None):
        return Space(srgb_curve, to_xyz)
    return Space(power(1 / gamma), to_xyz)


def adobe_rgb() -> Space:
    return Space(power(ADOBE_GAMMA), primaries(ADOBE_XY))


class Codes(NamedTuple):
    """Colour codes of ITU-T H.273."""

    primaries: int
    transfer: int

    def space(self) -> Space:
        if self.primaries not in CICP_PRIMARIES or self.transfer not in CICP_GAMMAS:
            raise _hdr()
        gamma = CICP_GAMMAS[self.transfer]
        return Space(
            power(gamma) if gamma else srgb_curve, primaries(CICP_PRIMARIES[self.primaries])
        )


PQ = Codes(9, 16)

Colors = Space | Codes | bytes | None  # bytes are an ICC profile, and None is sRGB


class Conversion(NamedTuple):
    step: Step | None = None  # None if the values are sRGB already
    space: Space | None = None  # if a curve and primaries are all there is to it
    notes: tuple[str, ...] = ()


def conversion(colors: Colors, model: Model) -> Conversion:
    """The way to sRGB. Raises UnconvertibleError for HDR."""
    if isinstance(colors, bytes):
        return _from_profile(colors, model)
    if model == "CMYK":
        return Conversion(partial(_through_pillow, "CMYK", lambda strip: strip.convert("RGB")))
    space = colors.space() if isinstance(colors, Codes) else colors
    return Conversion() if space is None or space.is_srgb() else Conversion(space.convert, space)


def is_video(colors: Colors) -> bool:
    """Whether these are what ffmpeg writes in a frame of ordinary video, which plays as sRGB."""
    if isinstance(colors, Codes):
        return colors.transfer in CAMERA_TRANSFERS and colors.primaries not in WIDE_PRIMARIES
    half = np.array(0.5)
    return isinstance(colors, Space) and abs(colors.curve(half) - half**CAMERA_GAMMA) < 0.001


def space_of(colors: Colors, model: Model) -> Space | None:
    """The curve and primaries of colours that are so simple, and are not sRGB."""
    try:
        return conversion(colors, model).space
    except UnconvertibleError:
        return None


def _hdr() -> UnconvertibleError:
    return UnconvertibleError("cannot convert HDR or cinema colours; export the image as sRGB")


@lru_cache(maxsize=8)  # a folder of photos shares a few profiles
def _from_profile(data: bytes, model: Model) -> Conversion:
    from PIL import ImageCms

    note = "ignored a colour profile that is damaged or does not suit the pixels"
    ignored = conversion(None, model)._replace(notes=(note,))
    try:
        profile = ImageCms.ImageCmsProfile(io.BytesIO(data))
        if re.search(HDR_TAG, data) or re.search(
            HDR_NAME, profile.profile.profile_description or ""
        ):
            raise _hdr()
        own_model = profile.profile.xcolor_space.strip()
        found = _through_lcms(profile, own_model)
    except (OSError, KeyError, ImageCms.PyCMSError):
        return ignored
    if own_model == model or (found.step is None and model != "CMYK"):
        return found
    return ignored


def _through_lcms(profile: Any, model: str) -> Conversion:
    from PIL import ImageCms

    def step(mode: str, flags: ImageCms.Flags = ImageCms.Flags.NONE) -> Step:
        srgb, target = ImageCms.createProfile("sRGB"), "RGBA" if mode == "RGBA" else "RGB"
        transform = ImageCms.buildTransform(profile, srgb, mode, target, flags=flags)
        return partial(_through_pillow, mode, transform.apply)

    mode = {"RGB": "RGBA", "GRAY": "L", "CMYK": "CMYK"}[model]
    if model == "CMYK":
        return Conversion(step(mode))
    ramp = np.arange(256, dtype=np.uint8)
    mixed = np.stack(np.meshgrid(*[PROBE_LEVELS] * 3), axis=-1).reshape(-1, 3)
    before = np.concatenate([opaque(ramp[:, None]), opaque(mixed)])
    after = before.copy()
    step(mode, ImageCms.Flags.NOOPTIMIZE)(after)  # its shortcuts are coarse in the darks
    if after[128, 1] < HDR_MIDDLE:
        raise _hdr()
    moved = np.abs(after.astype(int) - before)
    same_primaries = model == "GRAY" or moved[256:].max() <= PROBE_TOLERANCE
    if moved[:256].max() <= CURVE_TOLERANCE and same_primaries:
        return Conversion()
    light = to_linear(after[:256, 1])

    def curve(values: Floats) -> Floats:
        return np.interp(values, ramp / 255, light)

    if model == "GRAY":
        return Conversion(Space(curve).convert, Space(curve))
    facts = profile.profile
    if not facts.is_matrix_shaper:
        return Conversion(step(mode))
    to_xyz = np.transpose([facts.red_colorant[0], facts.green_colorant[0], facts.blue_colorant[0]])
    if not moved[:256].any():  # sRGB's curve, as in every phone's Display P3: twice as fast as lcms
        return Conversion(Space(to_xyz=to_xyz).convert, Space(to_xyz=to_xyz))
    return Conversion(step(mode), Space(curve, to_xyz))


def _through_pillow(mode: str, change: Callable[[Any], Any], pixels: Bytes) -> None:
    from PIL import Image

    for strip in strips(pixels):
        values = strip[:, 0].copy() if mode == "L" else strip
        image = change(Image.frombuffer(mode, (len(strip), 1), values))
        strip[:] = np.asarray(image.convert("RGBA"))[0]
