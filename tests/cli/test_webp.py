"""WebP, in and out. Its metadata is tested with TIFF's."""

import io
import struct
from pathlib import Path

import numpy as np
import pytest
from jpeg_files import scene
from PIL import Image
from program import (
    check_loss,
    failure,
    file_bytes,
    gpufilter,
    opened,
    peak_memory,
    pixels_of,
    random_pixels,
    require_formats,
    written_as,
)

PHOTO = scene(151, 91)


@pytest.fixture(autouse=True)
def needs_libwebp():
    require_formats("webp")


def chunk(name, data):
    return name + struct.pack("<I", len(data)) + data + bytes(len(data) % 2)


def numbers(*values):
    return b"".join(value.to_bytes(3, "little") for value in values)


def extended(width, height, flags, *chunks):
    header = chunk(b"VP8X", struct.pack("<I", flags) + numbers(width - 1, height - 1))
    return chunk(b"RIFF", b"WEBP" + header + b"".join(chunks))


def lossless_chunk(pixels):
    return file_bytes(pixels, "WEBP", lossless=True)[12:]


def is_lossless(file):
    return b"VP8L" in file[:60]


@pytest.mark.parametrize("channels", [3, 4])
@pytest.mark.parametrize("lossless", [False, True])
def test_reading_gives_libwebps_pixels(channels, lossless):
    file = file_bytes(random_pixels(151, 91, channels), "WEBP", lossless=lossless)
    done = written_as(file, "png")
    assert np.array_equal(pixels_of(done.stdout), pixels_of(file)) and not done.stderr


@pytest.mark.parametrize("quality", [None, 1, 55, 100])
def test_lossy_output_is_libwebps(quality):
    output = written_as(file_bytes(PHOTO), "webp", *[f"-q{quality}"] * bool(quality)).stdout
    expected = file_bytes(PHOTO, "WEBP", quality=quality or 80)
    assert not is_lossless(output)
    assert len(output) == pytest.approx(len(expected), rel=0.05)
    assert np.abs(pixels_of(output).astype(int) - pixels_of(expected)).mean() < 3


@pytest.mark.parametrize("channels", [1, 2, 3, 4])
def test_lossless_keeps_even_the_colour_under_transparency(channels):
    pixels = random_pixels(40, 30, channels)
    pixels[:9, :, -1] = 0
    file = file_bytes(pixels)
    output = written_as(file, "webp", "--lossless").stdout
    assert np.array_equal(
        pixels_of(output), opened(file).convert("RGB" if channels % 2 else "RGBA")
    )
    assert written_as(output, "webp").stdout == output
    assert not is_lossless(written_as(output, "webp", "-q90").stdout)


def test_lossy_keeps_alpha_exactly():
    pixels = random_pixels(40, 30, 4)
    output = written_as(file_bytes(pixels), "webp").stdout
    assert np.array_equal(pixels_of(output)[..., 3], pixels[..., 3])


def test_the_level_trades_time_for_size():
    quick, small = (written_as(file_bytes(PHOTO), "webp", "--lossless", z) for z in ("-z0", "-z6"))
    assert len(small.stdout) < len(quick.stdout)
    assert np.array_equal(pixels_of(quick.stdout), PHOTO)


def test_the_bytes_do_not_depend_on_the_threads():
    file = file_bytes(scene(500, 700), "PPM")
    assert len({written_as(file, "webp", "-kgauss5", f"-j{n}").stdout for n in (1, 5)}) == 1


@pytest.mark.parametrize("size", [(16384, 1), (1, 16384)])
def test_the_limit_on_a_side(size):
    file = file_bytes(random_pixels(*size, 1))
    assert "16383" in failure(file, output="out.webp")
    assert max(opened(written_as(file, "webp", "-kfit:16383").stdout).size) == 16383


def test_the_limit_on_pixels_needs_only_the_header():
    for file in extended(16000, 16000, 0, bytes(99)), file_bytes(PHOTO, "WEBP"):
        assert "--max-pixels" in failure(file[:30], "--max-pixels=999")


def test_an_animation_gives_its_first_frame():
    frames, stream = [Image.fromarray(PHOTO), Image.fromarray(~PHOTO)], io.BytesIO()
    frames[0].save(stream, "WEBP", save_all=True, append_images=frames[1:], lossless=True)
    check_loss(stream.getvalue(), "animated")
    assert np.array_equal(pixels_of("in")[..., :3], PHOTO)
    assert "an animation counts as one" in failure(stream.getvalue(), "--page=2")


def test_a_first_frame_may_cover_part_of_the_canvas():
    patch = random_pixels(5, 3, 3)
    frame = chunk(b"ANMF", numbers(2, 1, 4, 2, 100) + b"\0" + lossless_chunk(patch))
    done = written_as(extended(9, 5, 2, chunk(b"ANIM", bytes(6)), frame), "png")
    expected = np.zeros((5, 9, 4))
    expected[2:, 4:] = np.dstack([patch, np.full((3, 5), 255)])
    assert np.array_equal(pixels_of(done.stdout), expected) and not done.stderr
    assert "corrupt" in failure(extended(8, 5, 2, chunk(b"ANIM", bytes(6)), frame))


def test_a_canvas_has_the_limit_of_a_picture_and_is_not_held():
    frame = chunk(
        b"ANMF", numbers(0, 0, 4, 2, 100) + b"\0" + lossless_chunk(random_pixels(5, 3, 3))
    )
    frames = chunk(b"ANIM", bytes(6)), frame
    for size in (32768, 32768), (16384, 9), (9, 16384):
        assert "limit of 16383" in failure(extended(*size, 2, *frames))
    Path("in").write_bytes(extended(16383, 8000, 2, *frames))
    assert peak_memory("-j1", "-kcrop:9x9+0+7990", "in", "out.png") < 300 << 20


@pytest.mark.parametrize("lossless", [False, True])
def test_every_cut_fails(lossless):
    exif = Image.Exif()
    exif[0x112] = 3
    file = file_bytes(random_pixels(5, 5, 4), "WEBP", lossless=lossless, exif=exif)
    names = [f"{size}.webp" for size in range(len(file))]
    for size, name in enumerate(names):
        Path(name).write_bytes(file[:size])
    assert gpufilter("-kidentity", "-dout", *names, status=1).stderr.count(b"\n") == len(names)
    assert not list(Path().glob("out/*"))


@pytest.mark.parametrize("lossless", [False, True])
def test_data_that_ends_early_fails(lossless):
    file = file_bytes(PHOTO, "WEBP", lossless=lossless)
    assert "corrupt WebP" in failure(chunk(b"RIFF", b"WEBP" + chunk(file[12:16], file[20:-200])))


def test_files_back_to_back_are_a_stream():
    frames = [random_pixels(9, 7, 3, seed) for seed in range(3)]
    stream = b"".join(file_bytes(frame, "WEBP", lossless=True) for frame in frames)
    expected = b"".join(file_bytes(frame, "PPM") for frame in frames)
    assert written_as(written_as(stream, "webp").stdout, "pnm").stdout == expected
    assert b"truncated" in written_as(stream + b"RI", "pnm", status=1).stderr
    check_loss(stream, "further pictures")
    check_loss(file_bytes(PHOTO, "WEBP") + file_bytes(PHOTO), "behind")


def test_unknown_chunks_and_damaged_exif_are_dropped():
    output = written_as(
        extended(151, 91, 0, lossless_chunk(PHOTO), chunk(b"PSAI", b"secret")), "webp"
    )
    assert b"secret" not in output.stdout and np.array_equal(pixels_of(output.stdout), PHOTO)
    check_loss(extended(151, 91, 8, lossless_chunk(PHOTO), chunk(b"EXIF", b"nonsense")), "EXIF")


def test_a_profile_for_grey_does_not_go_with_colour():
    profile = struct.pack(">I12x4s4s12x4s92x", 132, b"GRAY", b"XYZ ", b"acsp")
    done = written_as(file_bytes(scene(9, 9, 1), "JPEG", icc_profile=profile), "webp")
    assert b"ICCP" not in done.stdout and b"ICC profile" in done.stderr
