"""Taking JPEG files apart, and making unusual ones."""

import io
import shutil
import struct
import subprocess

import numpy as np
import pytest
from PIL import Image
from program import file_bytes, gpufilter

SOF0, DHT, SOS, DQT, APP0, APP1, APP2, APP13, COM = b"\xc0\xc4\xda\xdb\xe0\xe1\xe2\xed\xfe"
EOI = b"\xff\xd9"
XMP_PREFIX = b"http://ns.adobe.com/xap/1.0/\0"


def scene(width=83, height=61, channels=3):
    """Smooth waves with a little noise, which JPEG treats as it does a photograph."""
    y, x, c = np.ogrid[:height, :width, :channels]
    waves = 128 + 90 * np.sin(x / 9 + c) * np.cos(y / 7 - c)
    return (waves + np.random.default_rng(0).normal(0, 2, waves.shape)).astype(np.uint8)


def jpeg(pixels=None, **options):
    return file_bytes(scene() if pixels is None else pixels, "JPEG", **options)


def cmyk_jpeg(pixels, **options):
    stream = io.BytesIO()
    Image.fromarray(pixels).convert("CMYK").save(stream, "JPEG", **options)
    return stream.getvalue()


def segment(marker, content):
    return struct.pack(">BBH", 0xFF, marker, len(content) + 2) + content


def with_segments(file, *added):
    return file[:2] + b"".join(added) + file[2:]


def segments(file, wanted):
    """The content of each segment with the marker `wanted`, up to the first scan."""
    found, at = [], 2
    while file[at + 1] != SOS:
        end = at + 2 + int.from_bytes(file[at + 2 : at + 4], "big")
        found += [file[at + 4 : end]] * (file[at + 1] == wanted)
        at = end
    return found


def tool(name, *arguments, input=b""):
    """The output of an outside program, without which the test is skipped."""
    if not shutil.which(name):
        pytest.skip(f"{name} is not installed")
    return subprocess.run([name, *arguments], input=input, capture_output=True, check=True).stdout


def convert(file, *arguments, status=0):
    """Passes a file through pipes, unfiltered."""
    return gpufilter("-k", "identity", *arguments, "-", "-", input=file, status=status)
