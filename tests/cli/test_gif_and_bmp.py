"""GIF and BMP, which are read and become PNG."""

import io
import struct
from pathlib import Path

import numpy as np
import pytest
from bmp_files import ARGB, bmp, words
from PIL import Image
from profile_files import DISPLAY_P3
from program import (
    failure,
    file_bytes,
    files_below,
    gpufilter,
    opened,
    peak_memory,
    pixels_of,
    random_pixels,
    refusal,
    require_formats,
    written_as,
)

RGBA = random_pixels(19, 21, 4)
RGB = RGBA[..., :3]
INDEXED = Image.fromarray(RGB).quantize(50)
COLOURS = np.asarray(INDEXED.convert("RGB"))


def read(file):
    result = written_as(file, "png")
    assert not result.stderr
    return pixels_of(result.stdout)


def gif(image=INDEXED, **options):
    require_formats("gif")
    stream = io.BytesIO()
    image.save(stream, "GIF", **options)
    return stream.getvalue()


def placed(file, canvas, corner):
    at = file.index(b"," + struct.pack("<4H", 0, 0, *INDEXED.size)) + 1
    return (
        file[:6]
        + struct.pack("<2H", *canvas)
        + file[10:at]
        + struct.pack("<2H", *corner)
        + file[at + 4 :]
    )


@pytest.mark.parametrize("interlace", [False, True])
def test_gif(interlace):
    assert np.array_equal(read(gif(interlace=interlace)), COLOURS)
    file = gif(interlace=interlace, transparency=3)
    assert np.array_equal(read(file), opened(file).convert("RGBA"))


@pytest.mark.parametrize(("canvas", "size"), [((30, 40), (30, 40)), ((0, 0), (23, 26))])
@pytest.mark.parametrize("interlace", [False, True])
def test_a_first_frame_lies_on_a_transparent_canvas_that_holds_it(canvas, size, interlace):
    expected = Image.new("RGBA", size)
    expected.paste(INDEXED.convert("RGBA"), (4, 5))
    assert np.array_equal(read(placed(gif(interlace=interlace), canvas, (4, 5))), expected)


def with_application(data):
    file = gif()
    at = file.index(b"," + struct.pack("<4H", 0, 0, *INDEXED.size))
    return file[:at] + b"!\xff\x0b" + data + b"\0" + file[at:]


@pytest.mark.parametrize("title", ["", "Harbour " * 99], ids=["short", "long"])
def test_a_gifs_xmp_is_carried(title):
    xmp = f'<x:xmpmeta><d dc:title="{title}"/></x:xmpmeta>'
    file = with_application(b"XMP DataXMP" + xmp.encode() + b"\1" + bytes(range(255, -1, -1)))
    assert opened(written_as(file, "png").stdout).text == {"XML:com.adobe.xmp": xmp}
    assert np.array_equal(read(file), COLOURS)


def test_an_animated_gif_gives_its_first_frame():
    file = gif(save_all=True, append_images=[INDEXED.rotate(90)], loop=0)
    result = written_as(file, "png")
    assert b"first frame" in result.stderr
    assert np.array_equal(pixels_of(result.stdout)[..., :3], COLOURS)
    assert "animation counts as one" in failure(file, "--page=2")


def test_a_gifs_comment_and_profile_are_carried():
    data = b"".join(
        bytes([len(part)]) + part
        for part in (b"ICCRGBG1012", DISPLAY_P3[:255], DISPLAY_P3[255:], b"")
    )
    file = gif(comment=b"Hello").replace(b"!\xfe\5Hello", b"!\xff" + data + b"!\xfe\5Hello")
    info = opened(written_as(file, "png").stdout).info
    assert (info["Comment"], info["icc_profile"]) == ("Hello", DISPLAY_P3)


def test_what_follows_a_gifs_pixels():
    assert b"end of the file is missing" in written_as(gif()[:-1], "png").stderr
    assert b"behind the picture's end" in written_as(gif() + b"more", "png").stderr
    assert written_as(gif() * 2, "pnm").stdout == written_as(gif(), "pnm").stdout * 2


def test_a_damaged_gif_fails():
    file = gif()
    for size in 8, 20, len(file) // 2, len(file) - 3:
        assert "truncated" in failure(file[:size])
    assert "corrupt GIF" in failure(file[:-300] + b"\xff" * 30 + file[-270:])
    assert "--max-pixels" in failure(placed(file, (65535, 65535), (0, 0)))


@pytest.mark.parametrize("mode", ["1", "L", "P", "RGB"])
def test_bmp_from_pillow(mode):
    stream = io.BytesIO()
    image = Image.fromarray(RGB).convert(mode)
    image.save(stream, "BMP")
    expected = image.convert("L" if mode in "1L" else "RGB")
    assert np.array_equal(read(stream.getvalue()).squeeze(), expected)


@pytest.mark.parametrize("header", [12, 40, 64, 108, 124])
@pytest.mark.parametrize("bits", [2, 4, 24])
def test_each_header_of_bmp(header, bits):
    palette = RGB[0, : 1 << bits] if bits < 8 else ()
    values = RGB[..., 0] % len(palette) if bits < 8 else words(RGB)
    expected = palette[values] if bits < 8 else RGB
    assert np.array_equal(read(bmp(values, bits, header=header, palette=palette)), expected)


@pytest.mark.parametrize("top_down", [False, True])
def test_a_bmp_of_several_bands_in_either_order(top_down):
    pixels = random_pixels(701, 400, 3)
    Path("in.bmp").write_bytes(bmp(words(pixels), 24, top_down=top_down))
    gpufilter("in.bmp", "out.ppm")
    assert np.array_equal(pixels_of("out.ppm"), pixels)


def test_a_fourth_byte_is_alpha_only_under_a_mask_and_if_it_is_used():
    for options in {}, {"header": 124}, {"masks": ARGB[:3]}:
        assert np.array_equal(read(bmp(words(RGBA), 32, **options)), RGB)
    for header in 40, 56, 124:
        assert np.array_equal(read(bmp(words(RGBA), 32, header=header, masks=ARGB)), RGBA)
    assert np.array_equal(read(bmp(words(RGB), 32, header=124, masks=ARGB)), RGB)


@pytest.mark.parametrize(("bits", "widths"), [(16, (5, 5, 5)), (16, (5, 6, 5)), (32, (10, 10, 10))])
def test_narrow_and_deep_fields_fill_the_range(bits, widths):
    highest, shifts = (1 << np.array(widths)) - 1, np.array([sum(widths[1:]), widths[2], 0])
    samples = RGB.astype(int) * 5 & highest
    masks = () if widths == (5, 5, 5) else tuple(highest << shifts)
    result = written_as(bmp((samples << shifts).sum(axis=2), bits, masks=masks), "png")
    assert np.array_equal(pixels_of(result.stdout), np.round(samples * 255 / highest))
    assert (b"rounded to 8" in result.stderr) == (bits == 32)


def test_a_bmps_profile_and_resolution_are_carried():
    result = written_as(bmp(words(RGB), 24, header=124, profile=DISPLAY_P3), "png")
    info = opened(result.stdout).info
    assert (info["icc_profile"], round(info["dpi"][0]), result.stderr) == (DISPLAY_P3, 300, b"")


def test_a_damaged_or_compressed_bmp_fails():
    file = bmp(words(RGB), 24)
    for size in 12, 30, 60, len(file) - 4:
        assert "truncated" in failure(file[:size])
    assert "compressed BMP" in failure(file[:30] + b"\1" + file[31:])
    assert "corrupt BMP" in failure(bmp(words(RGB), 32, masks=(5, 2, 8)))
    assert "--max-pixels" in failure(file, "--max-pixels=100")
    assert b"behind the picture's end" in written_as(file + b"more", "png").stderr


def test_a_bmp_is_not_held_whole():
    file = bytearray(bmp(np.zeros((1, 4000), int), 24))
    file[22:26] = struct.pack("<i", 8000)
    with Path("in.bmp").open("wb") as sparse:
        sparse.write(file)
        sparse.truncate(54 + 4000 * 8000 * 3)
    Path("small.bmp").write_bytes(bmp(words(RGB), 24))
    small, large = (
        peak_memory("-j2", "-kcrop:9x9+0+0", name, "-o", "out.png")
        for name in ("small.bmp", "in.bmp")
    )
    assert large - small < 48 << 20


def test_a_batch_makes_png_of_them_whatever_their_names_say():
    Path("in").mkdir()
    files = {"a.GIF": gif(), "b.bmp": file_bytes(RGB, "BMP"), "c.jpg": gif()}
    for name, file in files.items():
        Path("in", name).write_bytes(file)
    gpufilter("-r", "-d", "out", "in")
    formats = {name: opened(file).format for name, file in files_below("out").items()}
    assert formats == {"a.png": "PNG", "b.png": "PNG", "c.jpg": "JPEG"}
    gpufilter("-r", "--types=bmp", "-d", "some", "in")
    assert list(files_below("some")) == ["b.png"]
    assert opened(gpufilter("-", "-", input=gif()).stdout).format == "PNG"
    refused = gpufilter("-kgauss3", "-r", "--types=all", "--in-place", "--force", "in", status=1)
    assert refused.stderr.count(b"are only read") == 3 and files_below("in") == files


@pytest.mark.parametrize("format", ["gif", "bmp", "heic"])
def test_they_are_not_written(format):
    Path("in.png").write_bytes(file_bytes(RGB))
    assert "cannot write" in refusal("in.png", f"out.{format}")
    assert "avif" in refusal("-f", format, "in.png", "out")
