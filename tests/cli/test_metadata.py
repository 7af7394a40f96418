"""Metadata between JPEG and PNG, with no preview left in it."""

import base64
import ctypes
import functools
import json
import signal
import struct
import subprocess
import tempfile
from pathlib import Path

import pytest
from jpeg_files import (
    APP0,
    APP1,
    APP2,
    APP13,
    COM,
    XMP_PREFIX,
    convert,
    jpeg,
    scene,
    segment,
    segments,
    tool,
    with_segments,
)
from PIL import Image, PngImagePlugin
from program import file_bytes, gpufilter, opened, random_pixels

ORIENTATION, DESCRIPTION = 0x112, 0x10E
PREVIEW = jpeg(random_pixels(16, 16, 3))
PROFILE = bytes(16) + b"RGB " + bytes(16) + b"acsp" + random_pixels(500, 300, 1).tobytes()
TAGS = {
    "IFD0:Artist": "Ann",
    "IFD0:Orientation": 6,
    "ExifIFD:LensModel": "A lens",
    "ExifIFD:UserComment": "long " * 40 + "comment",
    "InteropIFD:InteropIndex": "R03",
    "GPS:GPSLatitude": 12.5,
    "XMP-dc:Title": "Größe",
    "IPTC:City": "Oslo",
}
formats = pytest.mark.parametrize("format", ["jpeg", "png"])


@functools.cache
def exiftool():
    """One process for all readings, since it is slow to start. It ends with this one."""
    tool("exiftool", "-ver")
    on_parents_death = 1
    return subprocess.Popen(
        ["exiftool", "-stay_open", "True", "-@", "-"],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        preexec_fn=lambda: ctypes.CDLL(None).prctl(on_parents_death, signal.SIGKILL),
    )


def tags_of(file):
    process, lines = exiftool(), []
    with tempfile.NamedTemporaryFile() as copy:
        Path(copy.name).write_bytes(file)
        process.stdin.write(f"-j\n-n\n-G1\n-a\n--System:all\n{copy.name}\n-execute\n".encode())
        process.stdin.flush()
        while (line := process.stdout.readline()) not in (b"{ready}\n", b""):
            lines.append(line)
    [tags] = json.loads(b"".join(lines))
    assert "ExifTool:Error" not in tags
    del tags["SourceFile"]
    return tags


def tagged(byte_order):
    Path("preview.jpg").write_bytes(PREVIEW)
    settings = [f"-{name}={value}" for name, value in TAGS.items()]
    previews = [
        f"-{name}<=preview.jpg"
        for name in [
            "IFD1:ThumbnailImage",
            "XMP-xmp:ThumbnailImage",
            "Photoshop:PhotoshopThumbnail",
            "IPTC:ObjectPreviewData",
        ]
    ]
    options = ["-n", "-m", f"-ExifByteOrder={byte_order}", *settings, *previews, "-"]
    return tool("exiftool", *options, input=jpeg())


def shows_preview(file):
    return PREVIEW[-99:-9] in file or base64.b64encode(PREVIEW)[:20] in file


@pytest.mark.parametrize("byte_order", ["II", "MM"])
def test_tags_survive_jpeg_png_jpeg_and_previews_do_not(byte_order):
    file = tagged(byte_order)
    assert file.count(PREVIEW) >= 2 and base64.b64encode(PREVIEW)[:20] in file
    for format in "jpeg", "png", "jpeg":
        file = convert(file, "-f", format).stdout
        tags = tags_of(file)
        assert {name: tags.get(name) for name in TAGS} == TAGS
        assert not [name for name in tags if "Thumbnail" in name or "Preview" in name]
        assert "ExifTool:Warning" not in tags and not shows_preview(file)


@formats
def test_segments_of_unknown_kinds_are_left_behind(format):
    extended_xmp = b"http://ns.adobe.com/xmp/extension/\0" + bytes(40) + base64.b64encode(PREVIEW)
    file = with_segments(
        jpeg(),
        segment(APP0, b"JFXX\0\x10" + PREVIEW),
        segment(APP1, extended_xmp),
        segment(
            APP13, b"Photoshop 3.0\x008BIM\4\x0c\0\0" + struct.pack(">I", len(PREVIEW)) + PREVIEW
        ),
        *(segment(marker, b"Maker\0" + PREVIEW) for marker in range(0xE0, 0xF0)),
    )
    assert convert(file + PREVIEW, "-f", format).stdout == convert(jpeg(), "-f", format).stdout


@formats
def test_a_preview_under_an_unknown_exif_tag_is_removed(format):
    exif = Image.Exif()
    exif.update({ORIENTATION: 3, 0xC000: PREVIEW, 0xC001: bytes(range(200)), 0xC002: b"short"})
    output = convert(jpeg(exif=exif.tobytes()), "-f", format).stdout
    assert dict(opened(output).getexif()) == {ORIENTATION: 3, 0xC002: b"short"}
    assert not shows_preview(output)


@formats
def test_a_profile_is_joined_from_parts_in_any_order(format):
    parts = segments(jpeg(icc_profile=PROFILE), APP2)
    file = with_segments(jpeg(), *(segment(APP2, part) for part in reversed(parts)))
    assert len(parts) == 3
    assert opened(convert(file, "-f", format).stdout).info["icc_profile"] == PROFILE


def test_a_profile_with_a_part_missing_is_dropped_with_a_warning():
    parts = segments(jpeg(icc_profile=PROFILE), APP2)
    result = convert(with_segments(jpeg(), segment(APP2, parts[0]), segment(APP2, parts[2])))
    assert b"warning" in result.stderr and not segments(result.stdout, APP2)


def test_gray_drops_a_colour_profile():
    assert not segments(convert(jpeg(icc_profile=PROFILE), "--gray").stdout, APP2)


@formats
def test_strip_keeps_only_profile_and_orientation(format):
    exif = Image.Exif()
    exif.update({ORIENTATION: 8, DESCRIPTION: "private"})
    file = jpeg(exif=exif.tobytes(), icc_profile=PROFILE, dpi=(300, 300))
    file = with_segments(file, segment(COM, b"private"), segment(APP1, XMP_PREFIX + b"<private/>"))
    output = convert(file, "--strip", "-f", format).stdout
    assert b"private" not in output and opened(output).info.get("dpi", (72,))[0] == 72
    assert opened(output).info["icc_profile"] == PROFILE
    assert dict(opened(output).getexif()) == {ORIENTATION: 8}


@pytest.mark.parametrize(
    "density", [(1, 72, 72), (1, 300, 150), (1, 127, 127), (2, 118, 118), (0, 2, 1)]
)
def test_resolution_survives_jpeg_png_jpeg(density):
    header = b"JFIF\0\1\1" + struct.pack(">BHH", *density)
    file = jpeg().replace(b"JFIF\0\1\1\0\0\1\0\1", header)
    for format in "jpeg", "png", "jpeg":
        file = convert(file, "-f", format).stdout
    assert header in file


def test_text_becomes_comments_and_back():
    text = PngImagePlugin.PngInfo()
    text.add_text("Title", "A title")
    text.add_itxt("Comment", "Größe €")
    output = convert(file_bytes(scene(), pnginfo=text), "-f", "jpeg").stdout
    assert segments(output, COM) == [b"Title: A title", "Größe €".encode()]
    assert opened(convert(output, "-f", "png").stdout).text["Comment"] == "Größe €"


@pytest.mark.parametrize("has_exif", [False, True])
def test_a_converters_bookkeeping_does_not_bury_the_comment(has_exif):
    exif, text = Image.Exif(), PngImagePlugin.PngInfo()
    exif[DESCRIPTION] = "x"
    for keyword in ["date:create", "JPEG-Quality", "Comment", "exif:Make", "icc:model"]:
        text.add_text(keyword, "x")
    file = file_bytes(scene(), pnginfo=text, exif=exif if has_exif else None)
    comments = segments(convert(file, "-f", "jpeg").stdout, COM)
    assert comments == ([b"x"] if has_exif else [b"x", b"exif:Make: x"])


def test_what_no_segment_holds_is_dropped_but_orientation_stays():
    exif, text = Image.Exif(), PngImagePlugin.PngInfo()
    exif.update({ORIENTATION: 5, DESCRIPTION: "x" * 70000})
    text.add_text("Comment", "x" * 65534)
    text.add_text("Comment", "y" * 65533)
    text.add_itxt("XML:com.adobe.xmp", "<a>" + "x" * 70000 + "</a>")
    result = convert(file_bytes(scene(), exif=exif.tobytes(), pnginfo=text), "-f", "jpeg")
    assert result.stderr.count(b"warning") == 3
    assert dict(opened(result.stdout).getexif()) == {ORIENTATION: 5}
    assert segments(result.stdout, COM) == [b"y" * 65533]


def test_long_iptc_runs_through_several_segments():
    records = (b"\x1c\x02\x19\x00\x40" + b"k" * 64) * 1001
    resource = b"8BIM\4\4\0\0" + struct.pack(">I", len(records)) + records + b"\0"
    prefix = b"Photoshop 3.0\0"
    file = with_segments(
        jpeg(), *(segment(APP13, prefix + part) for part in (resource[:40000], resource[40000:]))
    )
    assert (
        b"".join(part[len(prefix) :] for part in segments(convert(file).stdout, APP13)) == resource
    )


def resource(number, data, name=b""):
    padded_name = bytes([len(name)]) + name + bytes(1 - len(name) % 2)
    head = b"8BIM" + struct.pack(">H", number) + padded_name + struct.pack(">I", len(data))
    return head + data + bytes(len(data) % 2)


def photoshop(*resources):
    return segment(APP13, b"Photoshop 3.0\0" + b"".join(resources))


PATH = struct.pack(">H24xH24xHH22xH6i", 6, 8, 0, 1, 1, *[-0x270100] * 6)
PATHS = resource(2000, PATH, b"Outline") + resource(2997, PATH) + resource(2999, b"\7Outline\0\0\0")
CAPTION = resource(0x404, b"\x1c\2x\0\2hi")


@pytest.mark.parametrize("iptc", [b"", CAPTION], ids=["alone", "with IPTC"])
def test_clipping_paths_survive_jpeg_png_jpeg_and_previews_do_not(iptc):
    others = resource(0x40C, PREVIEW) + resource(2001, PREVIEW) + resource(2998, b"odd")
    file = with_segments(jpeg(), photoshop(others, PATHS, iptc))
    assert not segments(convert(file, "--strip").stdout, APP13)
    for format in "jpeg", "png", "jpeg":
        file = convert(file, "-f", format).stdout
    assert segments(file, APP13) == [b"Photoshop 3.0\0" + iptc + PATHS]


def exif_segment(tags):
    exif = Image.Exif()
    exif.update(tags)
    return segment(APP1, exif.tobytes())


BLOCKS = {
    "maker note": (exif_segment({0x8769: {0x927C: b"Nikon\0 and more"}}), True),
    "long unknown tag": (exif_segment({0xC001: bytes(200)}), True),
    "unknown segment": (segment(0xE5, b"Maker"), True),
    "unknown APP0": (segment(APP0, b"Maker"), True),
    "extended XMP": (segment(APP1, b"http://ns.adobe.com/xmp/extension/\0" + bytes(50)), True),
    "Photoshop's guides": (photoshop(resource(0x408, bytes(16))), True),
    "ordinary EXIF": (exif_segment({ORIENTATION: 3}), False),
    "paths and a preview": (photoshop(CAPTION, resource(0x40C, PREVIEW), PATHS), False),
}


@pytest.mark.parametrize("name", BLOCKS)
def test_blocks_that_go_with_replaced_files_are_mentioned_once(name):
    block, is_missed = BLOCKS[name]
    file, names = with_segments(jpeg(), block), ["a.jpg", "b.jpg", "c.jpg"]
    for each in names:
        Path(each).write_bytes(file)
    assert not gpufilter("-k", "gauss5", "-d", "out", *names).stderr
    assert not gpufilter("-k", "gauss5", "--strip", "--in-place", names[0]).stderr
    message = gpufilter("-k", "gauss5", "--in-place", *names).stderr
    assert message.count(b"maker notes") == len(message.splitlines()) == is_missed
    assert all(Path(each).read_bytes() != file for each in names)
