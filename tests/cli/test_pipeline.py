"""Cutting pictures into bands and sharing them among threads changes nothing; nor does the format,
beyond the conversions that it needs."""

import io
import json
import os
import resource
import subprocess
from pathlib import Path

import numpy as np
import pytest
from PIL import Image, ImageOps, PngImagePlugin
from program import PROGRAM, apply, file_bytes, gpufilter, pixels_of, random_pixels

PADDING = {
    "replicate": "edge",
    "reflect": "symmetric",
    "reflect101": "reflect",
    "wrap": "wrap",
    "constant": "constant",
}
WIDE = 20000  # so that a band of RGB is only a few rows high


def through_pnm(pixels, *arguments):
    return pixels_of(gpufilter(*arguments, "-", "-", input=file_bytes(pixels, "PPM")).stdout)


def reach(up, down):
    """A step whose exact result is the pixel `up` rows above less the one `down` rows below."""
    taps = [0] * (2 * max(up, down) + 1)
    taps[len(taps) // 2 - up], taps[len(taps) // 2 + down] = 1, -1
    return ["-k", f"column:{','.join(map(str, taps))},bias=128"]


def reached(pixels, up, down, border):
    height = len(pixels)
    margin = height * (max(up, down) // height + 1)  # numpy 1.24 wraps other margins wrongly
    padded = np.pad(pixels, [(margin, margin), (0, 0), (0, 0)], PADDING[border])
    above, below = padded[margin - up :][:height], padded[margin + down :][:height]
    return np.clip(above.astype(np.int16) - below + 128, 0, 255).astype(np.uint8)


def with_orientation(tag):
    exif = Image.Exif()
    exif[0x112] = tag
    return exif.tobytes()


def displayed(data):
    return np.atleast_3d(ImageOps.exif_transpose(Image.open(io.BytesIO(data))))


def peak_megabytes(*arguments, feed):
    """Of the program alone: the figure from wait() would include the process that started it."""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.DEVNULL}
    with subprocess.Popen([PROGRAM, "--device=cpu", *arguments, "-", "-"], **pipes) as process:
        process.stdin.writelines(feed)
        process.stdin.flush()
        status = Path(f"/proc/{process.pid}/status").read_text()
    assert process.returncode == 0
    if "VmHWM:" not in status:
        pytest.skip("this system does not record peak memory")
    return int(status.split("VmHWM:")[1].split()[0]) / 1024


@pytest.mark.parametrize("border", PADDING)
@pytest.mark.parametrize(
    ("steps", "threads"),
    [([(1, 1)], 1), ([(2, 1), (0, 3)], 4), ([(8, 7)], 16), ([(17, 20)], 3), ([(70, 2)], 2)],
    ids=["small", "chain", "halo-above-band", "whole-picture", "halo-above-height"],
)
def test_bands_join_without_a_seam(border, steps, threads):
    expected = pixels = random_pixels(WIDE, 59, 3)
    arguments = [f"-j{threads}", f"--border={border}"]
    for step in steps:
        arguments += reach(*step)
        expected = reached(expected, *step, border)
    assert np.array_equal(through_pnm(pixels, *arguments), expected)


@pytest.mark.parametrize("height", [1, 2, 4, 5, 6, 8, 9, 10, 11, 16, 17])
def test_a_last_band_of_any_height(height):
    pixels = random_pixels(WIDE, height, 3)
    result = through_pnm(pixels, "-j3", *reach(1, 1))
    assert np.array_equal(result, reached(pixels, 1, 1, "replicate"))


@pytest.mark.parametrize("border", ["reflect", "wrap"])
def test_regions_across_bands(border):
    pixels = random_pixels(WIDE, 59, 3)
    whole, expected = reached(reached(pixels, 2, 1, border), 1, 3, border), pixels.copy()
    arguments = ["-j4", f"--border={border}", *reach(2, 1), *reach(1, 3)]
    for width, height, x, y in (50, 30, 5, 0), (900, 1, 0, 41), (7, 99, 30, 20):
        arguments.append(f"--region={width}x{height}+{x}+{y}")
        expected[y : y + height, x : x + width] = whole[y : y + height, x : x + width]
    assert np.array_equal(through_pnm(pixels, *arguments), expected)


@pytest.mark.parametrize("options", [["-fpng"], ["-fpng", "-z2"], ["-fjpeg", "-q70"], ["-fpnm"]])
def test_bytes_do_not_depend_on_threads(options):
    source = file_bytes(random_pixels(900, 700, 4), compress_level=0)
    arguments = ["-k", "gauss:0.5,12", *options, "-", "-"]
    assert len({gpufilter(f"-j{n}", *arguments, input=source).stdout for n in (1, 3, 16)}) == 1


@pytest.mark.parametrize("orientation", range(1, 9))
@pytest.mark.parametrize("channels", [1, 3])
def test_pnm_is_what_other_formats_display(orientation, channels):
    pixels = random_pixels(1500 // channels, 400, channels)
    source = file_bytes(pixels, exif=with_orientation(orientation), compress_level=0)
    arguments = ["-k", "gauss:1,2", "-k", "emboss", "--region=300x350+9+20", "-", "-"]
    upright = pixels_of(gpufilter("-fpnm", *arguments, input=source).stdout)
    assert np.array_equal(upright, displayed(gpufilter(*arguments, input=source).stdout))


def test_metadata_that_follows_the_pixels_on_a_pipe():
    details = PngImagePlugin.PngInfo()
    details.add(b"tEXt", b"Title\0private")
    source = file_bytes(random_pixels(9, 7, 3), exif=with_orientation(6), pnginfo=details)
    header, pixels, end = 33, source.index(b"IDAT") - 4, source.index(b"IEND") - 4
    source = source[:header] + source[pixels:end] + source[header:pixels] + source[end:]
    kept = gpufilter("-k", "emboss", "-", "-", input=source)
    stripped = gpufilter("-k", "emboss", "--strip", "-", "-", input=source)
    assert b"orientation" in kept.stderr
    assert b"private" in kept.stdout and b"private" not in stripped.stdout
    assert displayed(kept.stdout).shape == displayed(stripped.stdout).shape == (9, 7, 3)


@pytest.mark.parametrize(
    ("channels", "output", "background"),
    [(4, "a.ppm", (255, 128, 0)), (2, "a.ppm", (255, 128, 0)), (2, "a.pgm", (151,))],
)
def test_alpha_is_flattened_after_filtering(channels, output, background):
    pixels = random_pixels(400, 400, channels)
    gpufilter("-k", "gauss3", "--background=#ff8000", "-", output, input=file_bytes(pixels))
    blurred = apply(pixels, "-k", "gauss3").astype(float)
    alpha = blurred[..., -1:] / 255
    expected = blurred[..., :-1] * alpha + np.array(background) * (1 - alpha)
    assert np.array_equal(pixels_of(output), np.round(expected))


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ([], [255]),
        (["--background=#ff0000"], [255, 0, 0]),
        (["--background=#ff0000", "--gray"], [76]),
    ],
)
def test_grey_jpeg_takes_the_colour_of_its_background(options, expected):
    result = apply(np.zeros((16, 16, 2), np.uint8), "-k", "identity", "-fjpeg", *options)
    assert result[8, 8].tolist() == pytest.approx(expected, abs=2)


def test_grey_is_expanded_for_ppm():
    pixels = random_pixels(9, 7, 1)
    gpufilter("-k", "identity", "-", "a.ppm", input=file_bytes(pixels))
    assert np.array_equal(pixels_of("a.ppm"), pixels.repeat(3, axis=2))


def test_colour_needs_gray_for_pgm():
    source = file_bytes(random_pixels(9, 7, 3))
    assert b"--gray" in gpufilter("-k", "identity", "-", "a.pgm", input=source, status=1).stderr
    assert not os.listdir()
    gpufilter("-k", "identity", "--gray", "-", "a.pgm", input=source)
    assert pixels_of("a.pgm").shape == (7, 9, 1)


@pytest.mark.parametrize("border", ["--border=constant", "--border=wrap"])
def test_ink_becomes_light_before_filtering(border):
    Image.frombytes("CMYK", (400, 500), random_pixels(400, 500, 4).tobytes()).save("in.jpg")
    light = 255 - pixels_of("in.jpg").astype(float)
    colours = np.round(light[..., :3] * light[..., 3:] / 255).astype(np.uint8)
    assert b"CMYK" in gpufilter("-k", "emboss", border, "in.jpg", "out.png").stderr
    assert np.array_equal(pixels_of("out.png"), apply(colours, "-k", "emboss", border))


def test_memory_does_not_grow_with_height():
    def peak(height):
        rows = [bytes(4000)] * (height - 1)
        feed = [b"P5 4000 %d 255\n" % height, *rows, bytes(4000)]
        return peak_megabytes("-j2", "-k", "gauss3", feed=feed)

    assert peak(20000) < peak(2000) + 36  # half of what the added rows hold


def test_memory_does_not_grow_with_the_height_of_a_jpeg_that_keeps_blocks():
    def peak(height):
        file = file_bytes(np.zeros((height, 4000, 1), np.uint8), "JPEG")
        feed = [file, bytes(1 << 20)]  # more padding than a pipe holds, so that all has been read
        return peak_megabytes("-j2", "-k", "gauss3", f"--region=9x{height}+9+0", feed=feed)

    assert peak(10000) < peak(1000) + 36  # half of the added rows' coefficients


@pytest.mark.parametrize("step", ["resize:10%", "fit:300", "resize:200x3,box", "crop:9x9+5+5"])
def test_memory_does_not_grow_with_the_height_of_what_is_shrunk(step):
    def peak(height):
        feed = [b"P5 4000 %d 255\n" % height, *[bytes(4000)] * height]
        return peak_megabytes("-j2", "-k", step, feed=feed)

    assert peak(20000) < peak(2000) + 36  # half of what the added rows hold


def test_memory_does_not_grow_with_frames_that_are_held_whole():
    def peak(frames):
        feed = [bytes(2000 * 1500)] * frames
        return peak_megabytes("-j2", "-k", "gauss3", "-bwrap", "--raw=2000x1500:gray", feed=feed)

    assert peak(30) < peak(4) + 20


def test_a_batch_of_mixed_sizes_equals_single_runs():
    sizes = [(900, 700, 3), (1, 1, 1), (40, 30, 4), (3000, 300, 1), (5, 900, 2)]
    sources = [file_bytes(random_pixels(*size), compress_level=0) for size in sizes]
    names = [f"{i}.png" for i in range(20)]
    for i, name in enumerate(names):
        Path(name).write_bytes(sources[i % 5])
    Path("cut.png").write_bytes(sources[0][:-9999])
    gpufilter("-j6", "-k", "gauss5", "-d", "out", "--report=log", "cut.png", *names, status=1)
    singles = [gpufilter("-k", "gauss5", "-", "-", input=source).stdout for source in sources]
    assert [Path("out", name).read_bytes() for name in names] == singles * 4
    rows = [json.loads(line) for line in Path("log").read_text().splitlines()]
    reported = sorted((row["input"], row["status"]) for row in rows)
    assert reported == sorted([("cut.png", "failed"), *((name, "ok") for name in names)])


def test_more_threads_than_descriptors():
    def limit():
        resource.setrlimit(resource.RLIMIT_NOFILE, (32, 32))

    names = [f"{i}.ppm" for i in range(100)]
    for name in names:
        Path(name).write_bytes(file_bytes(random_pixels(200, 200, 3), "PPM"))
    gpufilter("-j64", "--device=cpu", "-k", "gauss5", "--in-place", *names, preexec_fn=limit)
