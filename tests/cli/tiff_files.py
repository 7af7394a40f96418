"""Makes TIFFs byte by byte, in layouts that no one library writes."""

import struct
import zlib

import numpy as np

BYTE, ASCII, SHORT, LONG, RATIONAL, UNDEFINED, DOUBLE = 1, 2, 3, 4, 5, 7, 12
CODES = {BYTE: "B", ASCII: "B", SHORT: "H", LONG: "I", RATIONAL: "I", UNDEFINED: "B", DOUBLE: "d"}
LONG8, SIGNED_INTEGERS = 16, (6, 8, 9, 17)
CODES |= {LONG8: "Q", **dict(zip(SIGNED_INTEGERS, "bhiq", strict=True))}
SUBFILE_TYPE, WIDTH, HEIGHT, BITS, COMPRESSION, PHOTOMETRIC = 254, 256, 257, 258, 259, 262
DESCRIPTION, STRIP_OFFSETS, ORIENTATION, SAMPLES, STRIP_ROWS = 270, 273, 274, 277, 278
STRIP_SIZES, PLANAR, PREDICTOR, PALETTE, TILE_WIDTH, TILE_HEIGHT = 279, 284, 317, 320, 322, 323
TILE_OFFSETS, TILE_SIZES, SUB_IFDS, EXTRA_SAMPLES, SAMPLE_FORMAT = 324, 325, 330, 338, 339
WHITE_IS_ZERO, BLACK_IS_ZERO, RGB, INDEXED, CMYK, YCBCR = 0, 1, 2, 3, 5, 6
UNSPECIFIED, PREMULTIPLIED, STRAIGHT = 0, 1, 2
PLAIN, DEFLATE, PACKBITS = 1, 8, 32773


def packed(samples, bits, order):
    """Rows of samples, each padded to a byte."""
    if bits in (8, 16, 32, 64):
        return samples.astype(f"{order}u{bits // 8}").tobytes()
    digits = samples[..., None].astype(np.int64) >> np.arange(bits - 1, -1, -1) & 1
    return np.packbits(digits.reshape(len(samples), -1).astype(np.uint8), axis=1).tobytes()


def compressed(data, compression, row_size):
    if compression == PACKBITS:
        rows = (data[at : at + row_size] for at in range(0, len(data), row_size))
        runs = (row[at : at + 128] for row in rows for at in range(0, row_size, 128))
        return b"".join(bytes([len(run) - 1]) + run for run in runs)
    return zlib.compress(data, 1) if compression == DEFLATE else data


def page(samples, tags=None, *, bits=8, planar=False, tile=None, rows=7, order="<", **coding):
    """Tags, in which a list of bytes stands for their offsets, and a dict for a directory's."""
    height, width, count = samples.shape
    compression, predicts = coding.get("compression", PLAIN), coding.get("predicts", False)
    across, down = tile or (width, rows)
    if tile:
        samples = np.pad(samples, ((0, -height % down), (0, -width % across), (0, 0)))
    pieces = []
    for plane in np.split(samples, count if planar else 1, axis=2):
        for y in range(0, height, down):
            for x in range(0, width, across):
                part = plane[y : y + down, x : x + across].astype(np.int64)
                data = packed(np.diff(part, axis=1, prepend=0) if predicts else part, bits, order)
                pieces.append(compressed(data, compression, len(data) // len(part)))
    sizes = LONG, [len(piece) for piece in pieces]
    return {
        **{WIDTH: width, HEIGHT: height, BITS: (SHORT, [bits] * count), SAMPLES: count},
        **{COMPRESSION: compression, PLANAR: 1 + planar},
        PHOTOMETRIC: RGB if count >= 3 else BLACK_IS_ZERO,
        **({PREDICTOR: 2} if predicts else {}),
        **(
            {TILE_WIDTH: across, TILE_HEIGHT: down, TILE_OFFSETS: pieces, TILE_SIZES: sizes}
            if tile
            else {STRIP_ROWS: rows, STRIP_OFFSETS: pieces, STRIP_SIZES: sizes}
        ),
        **(tags or {}),
    }


def tiff(*pages, order="<", big=False):
    """Each directory comes behind its data. A tag whose value is None is left out."""
    word = "Q" if big else "I"
    word_size = struct.calcsize(word)
    signature = struct.pack(f"{order}HHH", 43, 8, 0) if big else struct.pack(f"{order}H", 42)
    file = bytearray((b"II" if order == "<" else b"MM") + signature + bytes(word_size))

    def append(data):
        file.extend(bytes(len(file) % 2))
        file.extend(data)
        return len(file) - len(data)

    def typed(value):
        if isinstance(value, int):
            return SHORT if value < 1 << 16 else LONG, [value]
        if isinstance(value, str):
            return ASCII, value.encode() + b"\0"
        if isinstance(value, bytes):
            return UNDEFINED, value
        if isinstance(value, dict):
            return LONG, [directory(value)]
        return (LONG, [append(piece) for piece in value]) if isinstance(value, list) else value

    def directory(tags):
        entries = []
        for tag in sorted(tag for tag in tags if tags[tag] is not None):
            kind, values = typed(tags[tag])
            data = struct.pack(f"{order}{len(values)}{CODES[kind]}", *values)
            if len(data) > word_size:
                data = struct.pack(order + word, append(data))
            count = len(values) // (2 if kind == RATIONAL else 1)
            entries.append(struct.pack(f"{order}HH{word}{word_size}s", tag, kind, count, data))
        count = struct.pack(order + ("Q" if big else "H"), len(entries))
        return append(count + b"".join(entries) + bytes(word_size))

    for tags in pages:
        link = len(file) - word_size
        struct.pack_into(order + word, file, link, directory(tags))
    return bytes(file)
