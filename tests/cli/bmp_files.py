"""Makes BMPs byte by byte, in layouts that Pillow does not write."""

import struct

import numpy as np
from tiff_files import packed

ARGB = 0xFF0000, 0xFF00, 0xFF, 0xFF000000


def bmp(values, bits, *, header=40, masks=(), palette=(), top_down=False, profile=b""):
    """`values` has a number for each pixel, and `palette` rows of red, green and blue."""
    height, width = values.shape
    samples = values[..., None] >> [0, 8, 16] & 255 if bits == 24 else values[..., None]
    rows = [packed(row[None], 8 if bits == 24 else bits, "<") for row in samples]
    data = b"".join(row + bytes(-len(row) % 4) for row in rows[:: 1 if top_down else -1])
    colours = b"".join(bytes([*map(int, colour[::-1])] + [0] * (header > 12)) for colour in palette)
    compression = 0 if not masks else 6 if len(masks) == 4 and header == 40 else 3
    sizes = width, -height if top_down else height, 1, bits, compression, len(data)
    info = struct.pack("<IiiHHIIiiII", header, *sizes, 11811, 11811, len(palette), 0)
    info = (info + struct.pack(f"<{len(masks)}I", *masks)).ljust(header, b"\0")
    if header == 12:
        info = struct.pack("<I4H", header, width, height, 1, bits)
    if profile:
        place = struct.pack("<III", header + len(colours) + len(data), len(profile), 0)
        info = info[:56] + b"DEBM" + info[60:112] + place
    start = 14 + len(info) + len(colours)
    return struct.pack("<2sI4xI", b"BM", start + len(data), start) + info + colours + data + profile


def words(pixels):
    """Of RGB or RGBA, under the masks ARGB."""
    return (pixels.astype(np.int64) << [16, 8, 0, 24][: pixels.shape[2]]).sum(axis=2)
