"""Makes ICC profiles byte by byte, and asks lcms2, through Pillow, what they mean."""

import io
import struct

import numpy as np
from PIL import Image, ImageCms

D50 = 0.9642, 1, 0.8249
# The X, Y and Z of red, green and blue, under D50.
SRGB = (0.43607, 0.22249, 0.01392), (0.38515, 0.71687, 0.09708), (0.14307, 0.06061, 0.7141)
P3 = (0.51512, 0.2412, -0.00105), (0.29198, 0.69225, 0.04189), (0.1571, 0.06657, 0.78407)
ADOBE = (0.60974, 0.31111, 0.01947), (0.20528, 0.62567, 0.06087), (0.14919, 0.06322, 0.74457)
PROPHOTO = (0.79767, 0.28804, 0), (0.13519, 0.71188, 0), (0.03134, 0.00009, 0.82491)


def fixed(*numbers):
    return struct.pack(f">{len(numbers)}i", *(round(number * 65536) for number in numbers))


def power(gamma):
    return b"para" + bytes(8) + fixed(gamma)


def table(values):
    points = np.round(np.asarray(values) * 65535).astype(">u2")
    return b"curv" + struct.pack(">4xI", len(points)) + points.tobytes()


SRGB_CURVE = b"para\0\0\0\0\0\3\0\0" + fixed(2.4, 1 / 1.055, 0.055 / 1.055, 1 / 12.92, 0.04045)


def profile(space, tags, kind=b"mntr", connection=b"XYZ ", version=2):
    tags = {b"wtpt": b"XYZ \0\0\0\0" + fixed(*D50), **tags}
    start, entries, data = 132 + 12 * len(tags), b"", b""
    for name, value in tags.items():
        entries += struct.pack(">4sII", name, start + len(data), len(value))
        data += value + bytes(-len(value) % 4)
    fields = start + len(data), version, kind + space + connection, b"acsp", fixed(*D50), len(tags)
    return struct.pack(">I4xB3x12s12x4s28x12s48xI", *fields) + entries + data


def rgb_profile(primaries, *curves, version=2):
    tags = {}
    for name, xyz, curve in zip(b"rgb", primaries, (curves * 3)[:3], strict=True):
        tags |= {b"%cXYZ" % name: b"XYZ \0\0\0\0" + fixed(*xyz), b"%cTRC" % name: curve}
    return profile(b"RGB ", tags, version=version)


def gray_profile(curve):
    return profile(b"GRAY", {b"kTRC": curve})


def grid_profile(space, channels, lab_of, kind):
    """`lab_of` gives L, a and b for an array of colours whose samples go from 0 to 1."""
    side = 5
    lab = lab_of(np.indices([side] * channels).reshape(channels, -1).T / (side - 1))
    points = np.round(lab * [2.55, 1, 1] + [0, 128, 128]).clip(0, 255).astype(np.uint8)
    ramp = bytes(range(256))
    head = b"mft1\0\0\0\0" + bytes([channels, 3, side, 0]) + fixed(*np.eye(3).flat)
    lut = head + ramp * channels + points.tobytes() + ramp * 3
    return profile(space, {b"A2B0": lut}, kind, b"Lab ")


def scanner_lab(rgb):
    return rgb**0.8 @ [[30, 60, 35], [58, -70, 55], [12, 10, -90]]


def press_lab(inks):
    left = np.prod(1 - inks * [0.42, 0.5, 0.1, 0.85], axis=1, keepdims=True)
    tint = inks[:, :3] @ [[-35, -45], [70, -5], [-5, 85]] * (1 - inks[:, 3:])
    return np.hstack([100 * left, tint])


DISPLAY_P3 = rgb_profile(P3, SRGB_CURVE, version=4)
SCANNER = grid_profile(b"RGB ", 3, scanner_lab, b"scnr")
PRESS = grid_profile(b"CMYK", 4, press_lab, b"prtr")


def in_srgb(image, icc):
    result = ImageCms.profileToProfile(
        image, io.BytesIO(icc), ImageCms.createProfile("sRGB"), outputMode="RGB"
    )
    return np.asarray(result).astype(int)


def as_seen(file):
    """In sRGB, as a viewer shows it that heeds profiles and nothing else."""
    image = Image.open(io.BytesIO(file))
    icc = image.info.get("icc_profile")
    return in_srgb(image, icc) if icc else np.asarray(image.convert("RGB")).astype(int)


def srgb_levels(light):
    light = np.clip(light, 0, 1)
    return 255 * np.where(light < 0.0031308, 12.92 * light, 1.055 * light ** (1 / 2.4) - 0.055)
