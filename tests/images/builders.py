"""Small files built byte by byte, for the cases that Pillow cannot write."""

import io
import struct
import zlib

import numpy as np
from PIL import Image

# Colorants under D50, one row a primary.
SRGB_XYZ = [(0.4361, 0.2225, 0.0139), (0.3851, 0.7169, 0.0971), (0.1431, 0.0606, 0.7141)]
P3_XYZ = [(0.5151, 0.2412, -0.0011), (0.2920, 0.6922, 0.0419), (0.1571, 0.0666, 0.7841)]
IN_P3, IN_SRGB = (200, 100, 50), (215, 93, 31)  # one colour


def noise(*shape, top=256, seed=0):
    return np.random.default_rng(seed).integers(0, top, shape).astype(np.uint8)


def flat(color, height=4, width=6):
    return np.tile(np.array(color, np.uint8), (height, width, 1))


def rgba(image):
    """Pillow's view of an image or array, with clear pixels zeroed as kmquant does."""
    image = Image.fromarray(image) if isinstance(image, np.ndarray) else image
    pixels = np.array(image.convert("RGBA"))
    pixels[pixels[..., 3] == 0] = 0
    return pixels


def distance(pixels, expected):
    return np.abs(np.asarray(pixels, int) - expected).max()


def saved(image, format, **options):
    image = Image.fromarray(image) if isinstance(image, np.ndarray) else image
    file = io.BytesIO()
    image.save(file, format, **options)
    return file.getvalue()


def animation(frames, format, **options):
    first, *rest = map(Image.fromarray, frames)
    return saved(first, format, save_all=True, append_images=rest, **options)


def chunk(kind, data=b""):
    return struct.pack(">I4s", len(data), kind) + data + struct.pack(">I", zlib.crc32(kind + data))


def scanlines(samples, depth=8):
    samples = np.asarray(samples)
    rows = samples.reshape(len(samples), -1)
    if depth < 8:
        bits = np.unpackbits(rows.astype(np.uint8)[..., None], axis=2)[..., -depth:]
        rows = np.packbits(bits.reshape(len(rows), -1), axis=1)
    rows = rows.astype(">u2" if depth == 16 else np.uint8)
    return zlib.compress(b"".join(b"\0" + row.tobytes() for row in rows))


def png(samples, kind=2, depth=8, before=b"", after=b"", size=None):
    size = size or np.shape(samples)[1::-1]
    header = chunk(b"IHDR", struct.pack(">2I5B", *size, depth, kind, 0, 0, 0))
    pixels = chunk(b"IDAT", scanlines(samples, depth))
    return b"\x89PNG\r\n\x1a\n" + header + before + pixels + after + chunk(b"IEND")


def iccp(profile):
    return chunk(b"iCCP", b"name\0\0" + zlib.compress(profile))


def profile(colorants=None, gamma=None, padding=0, table=None, more=None, space=b"XYZ "):
    """An ICC profile: grey without colorants, and with sRGB's curve without a gamma or a table."""

    def fixed(values):
        return b"".join(struct.pack(">i", round(value * 65536)) for value in values)

    srgb = (2.4, 1 / 1.055, 0.055 / 1.055, 1 / 12.92, 0.04045)
    curve = b"para" + struct.pack(">4xH2x", 0 if gamma else 3) + fixed([gamma] if gamma else srgb)
    if table is not None:
        curve = b"curv" + struct.pack(f">4xI{len(table)}H", len(table), *table)
        curve += bytes(len(curve) % 4)
    white = fixed((0.9642, 1, 0.8249))
    tags = {b"wtpt": b"XYZ \0\0\0\0" + white} | ({} if colorants else {b"kTRC": curve})
    for letter, xyz in zip((b"r", b"g", b"b"), colorants or (), strict=False):
        tags |= {letter + b"XYZ": b"XYZ \0\0\0\0" + fixed(xyz), letter + b"TRC": curve}
    tags |= more or {}
    table, body = struct.pack(">I", len(tags)), b""
    for name, data in tags.items():
        table += struct.pack(">4s2I", name, 132 + 12 * len(tags) + len(body), len(data))
        body += data
    rest = table + body + bytes(padding)
    kinds = b"mntr" + (b"RGB " if colorants else b"GRAY") + space
    header = struct.pack(">I4xI12s12x4s28x12s48x", 128 + len(rest), 4 << 24, kinds, b"acsp", white)
    return header + rest


def text(keyword, value):
    return chunk(b"tEXt", f"{keyword}\0{value}".encode("latin-1"))


def chunks(data):
    """A PNG's chunks, as kind and data."""
    found, at = [], 8
    while at < len(data):
        length, kind = struct.unpack_from(">I4s", data, at)
        found.append((kind, data[at + 8 : at + 8 + length]))
        assert data[at : at + length + 12] == chunk(*found[-1])
        at += length + 12
    return found


def xmp(properties="", attributes=""):
    names = {
        "dc": "http://purl.org/dc/elements/1.1/",
        "exif": "http://ns.adobe.com/exif/1.0/",
        "photoshop": "http://ns.adobe.com/photoshop/1.0/",
        "tiff": "http://ns.adobe.com/tiff/1.0/",
    }
    spaces = " ".join(f'xmlns:{prefix}="{name}"' for prefix, name in names.items())
    return (
        '<x:xmpmeta xmlns:x="adobe:ns:meta/">'
        '<rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#">'
        f"<rdf:Description {spaces} {attributes}>{properties}</rdf:Description>"
        "</rdf:RDF></x:xmpmeta>"
    ).encode()


def iptc(datasets):
    return b"".join(struct.pack(">3BH", 0x1C, 2, n, len(it)) + it for n, it in datasets.items())


def with_iptc(jpeg, datasets):
    records = iptc(datasets)
    block = b"Photoshop 3.0\x008BIM\4\4\0\0" + struct.pack(">I", len(records)) + records
    return jpeg[:2] + b"\xff\xed" + struct.pack(">H", len(block) + 2) + block + jpeg[2:]


def exif(tags):
    block = Image.Exif()
    block.update(tags)
    return block.tobytes()


def tiff(samples, photometric, tags=None, planar=False, order="<"):
    """An uncompressed TIFF of height × width × channels, whose tags are all 16-bit numbers."""
    height, width, channels = samples.shape
    planes = samples.transpose(2, 0, 1) if planar else samples[None]
    data = planes.astype(samples.dtype.newbyteorder(order)).tobytes()
    step = len(data) // len(planes)
    fields = {
        256: [width],
        257: [height],
        258: [8 * samples.itemsize] * channels,
        262: [photometric],
        273: range(8, 8 + len(data), step),
        277: [channels],
        279: [step] * len(planes),
        284: [1 + planar],
        339: [{"u": 1, "i": 2, "f": 3}[samples.dtype.kind]] * channels,
    } | (tags or {})
    directory = struct.pack(order + "H", len(fields))
    for tag, numbers in sorted(fields.items()):
        value = struct.pack(f"{order}{len(numbers)}H", *numbers)
        if len(value) > 4:
            value, data = struct.pack(order + "I", 8 + len(data)), data + value
        directory += struct.pack(order + "2HI4s", tag, 3, len(numbers), value)
    magic = b"II*\0" if order == "<" else b"MM\0*"
    return magic + struct.pack(order + "I", 8 + len(data)) + data + directory + bytes(4)


def tiff_with_iptc(samples, records, order="<"):
    """As Photoshop and ExifTool write it: the bytes are declared to be 32-bit numbers."""
    records += bytes(-len(records) % 4)
    data = tiff(samples, 2, {33723: np.frombuffer(records, f"{order}u2")}, order=order)
    entry = struct.Struct(f"{order}2HI")
    shorts, longs = entry.pack(33723, 3, len(records) // 2), entry.pack(33723, 4, len(records) // 4)
    return data.replace(shorts, longs)
