"""What no step has to change stays as it was: coefficients, a palette's indices, single bits."""

import struct
import zlib
from pathlib import Path

import numpy as np
import pytest
from gpu_programs import FAKE_GPU, check_same, run_batch, usable, write_files
from PIL import Image
from program import (
    PROGRAM,
    file_bytes,
    files_below,
    gpufilter,
    opened,
    pixels_of,
    random_pixels,
    refusal,
    require_formats,
)

PIXELS = random_pixels(75, 53, 3)
INK = PIXELS[:, :, :1] > 127
PBM = b"P4\n75 53\n" + np.packbits(~INK[:, :, 0], axis=1).tobytes()


def converted(file, *options):
    return gpufilter(*options, "-", "-", input=file).stdout


def described():
    exif = Image.Exif()
    exif[0x10E] = "at home"
    return exif.tobytes()


@pytest.mark.parametrize("option", ["--strip", "--progressive", "--optimize", "-j3"])
@pytest.mark.parametrize("coding", [{}, {"subsampling": 0}, {"progressive": True}])
def test_without_a_step_a_jpeg_is_not_encoded_again(coding, option):
    file = file_bytes(PIXELS, "JPEG", exif=described(), **coding)
    output = converted(file, option)
    assert np.array_equal(pixels_of(output), pixels_of(file))
    assert (b"at home" in output) == (option != "--strip")


@pytest.mark.parametrize("option", ["-q50", "--subsample=444", "--range=0,99", "--gray"])
def test_another_coding_is_made_from_pixels(option):
    file = file_bytes(PIXELS, "JPEG")
    assert converted(file, option) == converted(file, option, "-kidentity")


def test_identity_is_a_step():
    file = file_bytes(PIXELS, "JPEG")
    assert not np.array_equal(pixels_of(converted(file, "-kidentity")), pixels_of(file))


@pytest.mark.parametrize("size", [(75, 53), (1, 1), (700, 900)])
@pytest.mark.parametrize("channels", [3, 4])
def test_without_a_step_a_lossy_webp_is_not_encoded_again(channels, size):
    require_formats("webp")
    file = file_bytes(random_pixels(*size, channels), "WEBP", exif=described())
    carried, stripped = converted(file, "-j3"), converted(file, "--strip")
    assert b"at home" in carried and b"at home" not in stripped and len(stripped) < len(file)
    for output in carried, stripped:
        assert np.array_equal(pixels_of(output), pixels_of(file))


@pytest.mark.parametrize("option", ["-q50", "--lossless", "--range=0,99", "--gray"])
def test_another_webp_is_made_from_pixels(option):
    require_formats("webp")
    file = file_bytes(PIXELS, "WEBP")
    assert converted(file, option) == converted(file, option, "-kidentity")


def chunk(name, data):
    return struct.pack(">I", len(data)) + name + data + struct.pack(">I", zlib.crc32(name + data))


def chunks_of(file):
    found, at = {}, 8
    while at < len(file):
        size, name = struct.unpack_from(">I4s", file, at)
        found.setdefault(name, file[at + 8 : at + 8 + size])
        at += size + 12
    return found


def indexed(bits, interlaced=False, size=(75, 53), before=b""):
    """Indices, and a PNG of them in which every colour is there twice."""
    indices = random_pixels(*size, 1)[:, :, 0] >> (8 - bits)
    adam7 = (0, 0, 8, 8), (4, 0, 8, 8), (0, 4, 4, 8), (2, 0, 4, 4), (0, 2, 2, 4), (1, 0, 2, 2)
    passes = [*adam7, (0, 1, 1, 2)] if interlaced else [(0, 0, 1, 1)]
    rows = (row for x, y, across, down in passes for row in indices[y::down, x::across])
    digits = (np.unpackbits(row[:, None], axis=1)[:, 8 - bits :] for row in rows)
    return indices, b"".join(
        [
            b"\x89PNG\r\n\x1a\n",
            chunk(b"IHDR", struct.pack(">IIBBBBB", *size, bits, 3, 0, 0, interlaced)),
            before,
            chunk(b"PLTE", random_pixels(1 << bits - 1, 1, 3).tobytes() * 2),
            chunk(b"tRNS", b"\x80"),
            chunk(b"IDAT", zlib.compress(b"".join(b"\0" + bytes(np.packbits(d)) for d in digits))),
            chunk(b"IEND", b""),
        ]
    )


MOVES = {
    "": lambda image: image,
    "-kcrop:31x20+5+7 -z9": lambda image: image.crop((5, 7, 36, 27)),
    "-kresize:33x21,nearest --linear": lambda image: image.resize((33, 21), Image.NEAREST),
    "-kresize:901x700,nearest -j3": lambda image: image.resize((901, 700), Image.NEAREST),
}


@pytest.mark.parametrize("steps", MOVES)
@pytest.mark.parametrize("interlaced", [False, True])
@pytest.mark.parametrize("bits", [1, 2, 4, 8])
def test_moving_pixels_keeps_a_palette(bits, interlaced, steps):
    indices, file = indexed(bits, interlaced)
    output = converted(file, *steps.split())
    assert np.array_equal(opened(output), MOVES[steps](Image.fromarray(indices)))
    before, after = chunks_of(file), chunks_of(output)
    assert after[b"IHDR"][8:10] == bytes([bits, 3])
    assert (after[b"PLTE"], after[b"tRNS"]) == (before[b"PLTE"], before[b"tRNS"])


def test_a_palette_keeps_its_profile_and_is_turned():
    profile = bytes(16) + b"RGB " + bytes(16) + b"acsp" + bytes(99)
    exif = Image.Exif()
    exif[0x112] = 6
    before = chunk(b"iCCP", b"p\0\0" + zlib.compress(profile)) + chunk(b"eXIf", exif.tobytes()[6:])
    indices, file = indexed(4, before=before)
    output = converted(file, "-kcrop:99")
    assert np.array_equal(opened(output), np.rot90(indices, -1))
    assert opened(output).info["icc_profile"] == profile
    assert output.index(b"iCCP") < output.index(b"PLTE")


@pytest.mark.parametrize("option", ["-kidentity", "-kfit:30", "--gray", "--range=0,99", "-fpnm"])
def test_all_else_works_on_colours(option):
    _, file = indexed(4)
    colours = file_bytes(np.array(opened(file).convert("RGBA")))
    assert converted(file, option) == converted(colours, option)


@pytest.mark.parametrize("steps", [[], ["-kcrop:40"]])
def test_a_gpu_keeps_as_much(steps):
    files = {"a.png": indexed(8)[1], "b.png": indexed(2)[1], "c.jpg": file_bytes(PIXELS, "JPEG")}
    names = write_files({**files, "d.png": file_bytes(PIXELS)})
    gpu = run_batch(usable(FAKE_GPU), "--codec=gpu", *steps, *names)
    check_same(gpu, run_batch(PROGRAM, "--device=cpu", *steps, *names))
    assert opened(gpu.outputs["a.png"]).mode == "P"
    assert any("d.png" in line for line in gpu.lines("on the GPU"))


@pytest.mark.parametrize(
    "steps", ["", "-kmedian:3", "-kfit:30,nearest -kcrop:9", "-kgauss5 -kthreshold:99", "-kfill"]
)
def test_a_pbm_that_stays_black_and_white_stays_a_pbm(steps):
    Path("a.pbm").write_bytes(PBM)
    expected = converted(PBM, *steps.split(), "--bilevel")
    for where in "-dout a.pbm", "a.pbm b.pbm", "--in-place --strip a.pbm":
        assert not gpufilter(*steps.split(), *where.split()).stderr
    assert files_below() == dict.fromkeys(["out/a.pbm", "b.pbm", "a.pbm"], expected)
    assert expected.startswith(b"P4")


@pytest.mark.parametrize("steps", ["-kgauss5", "-kfit:30", "-kerode:3 -bconstant:99"])
def test_one_that_gains_greys_becomes_a_pgm(steps):
    Path("a.pbm").write_bytes(PBM)
    gpufilter(*steps.split(), "-dout", "a.pbm")
    assert files_below("out") == {"a.pgm": converted(PBM, *steps.split())}
    assert "--bilevel" in refusal(*steps.split(), "-fpnm", "a.pbm", "b.pbm")
    assert b"--bilevel" in gpufilter(*steps.split(), "--in-place", "a.pbm", status=1).stderr
    assert Path("a.pbm").read_bytes() == PBM


def test_greys_under_the_name_of_a_pbm_are_neither_lost_nor_passed_on():
    Path("a.pbm").write_bytes(file_bytes(PIXELS[:, :, :1], "PPM"))
    assert b"--bilevel" in gpufilter("-dout", "a.pbm", status=1).stderr
    assert not files_below("out")
