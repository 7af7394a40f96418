"""What goes into and comes out of TIFF's tags, and WebP's chunks."""

import base64
import itertools
import struct
from pathlib import Path

import numpy as np
import pytest
import tiff_files as t
from jpeg_files import tool
from PIL import Image, ImageCms, ImageOps, PngImagePlugin
from program import (
    check_loss,
    file_bytes,
    gpufilter,
    opened,
    pixels_of,
    random_pixels,
    require_formats,
    written_as,
)
from tiff_files import page, tiff

PIXELS = random_pixels(21, 13, 3)
PROFILE = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
XMP = b'<x:xmpmeta xmlns:x="adobe:ns:meta/"><dc:title>A title</dc:title></x:xmpmeta>'
IPTC = b"\x1c\x02\x5a\0\7Tromsoe"
PREVIEW = b"\xff\xd8\xff" + b"the unfiltered picture" * 9
ARTIST, EXIF, GPS, EXPOSURE, COMMENT, LATITUDE = 315, 0x8769, 0x8825, 0x829A, 0x9286, 2
GEOTIFF = {33550: (t.DOUBLE, [0.5, 0.25, 0]), 34735: (t.SHORT, [1, 1, 0, 0]), 34737: "WGS 84|"}


@pytest.fixture(autouse=True)
def needs_libtiff():
    require_formats("tiff")


def resolution(x, y, unit=2):
    return {282: (t.RATIONAL, x), 283: (t.RATIONAL, y), 296: unit}


def described(**how):
    comment = b"UNICODE\0" + "Grüße".encode("utf-16-be" if how["order"] == ">" else "utf-16-le")
    tags = {34675: PROFILE, 700: XMP, t.ORIENTATION: 6, ARTIST: "Ann"}
    tags |= resolution([300, 1], [150, 1])
    tags[EXIF] = {EXPOSURE: (t.RATIONAL, [1, 250]), COMMENT: comment, 0xA005: {1: "R98"}}
    tags[GPS] = {LATITUDE: (t.RATIONAL, [69, 1, 39, 1, 0, 1])}
    return tiff(page(PIXELS, tags, order=how["order"]), **how)


@pytest.mark.parametrize("middle", ["tiff", "png", "jpeg", "webp"])
@pytest.mark.parametrize(("order", "big"), itertools.product("<>", [False, True]))
def test_metadata_crosses_every_format(middle, order, big):
    require_formats(middle)
    there = written_as(described(order=order, big=big), middle)
    back = written_as(there.stdout, "tiff")
    assert not there.stderr + back.stderr
    for file in there.stdout, back.stdout:
        Path("file").write_bytes(file)
        with Image.open("file") as image:
            exif = image.getexif()
            assert image.info["icc_profile"] == PROFILE and XMP in file
            assert [exif[tag] for tag in (t.ORIENTATION, ARTIST, 282, 283)] == [6, "Ann", 300, 150]
            assert exif.get_ifd(EXIF)[EXPOSURE] == 1 / 250
            assert exif.get_ifd(GPS)[LATITUDE] == (69, 39, 0)
    assert "Grüße".encode("utf-16-le") in back.stdout and b"R98" in back.stdout


def test_exiftool_finds_nothing_missing_or_misplaced():
    tags = {ARTIST: "Ann", **resolution([300, 1], [300, 1])}
    Path("out.tif").write_bytes(written_as(tiff(page(PIXELS, tags)), "tiff").stdout)
    [warning] = tool("exiftool", "-a", "-api", "validate", "-warning", "out.tif").splitlines()
    assert b"Compression" in warning  # deflate is younger than TIFF 6


@pytest.mark.parametrize(
    "tags",
    [
        resolution([204, 1], [391, 4]),
        resolution([1000000, 65], [1000000, 65], unit=3),
        resolution([4000000000, 648213457], [1, 3], unit=1),
    ],
)
def test_a_resolution_is_kept_exactly(tags):
    found = opened(written_as(tiff(page(PIXELS, tags)), "tiff").stdout).tag_v2
    assert found[296] == tags[296]
    for tag in 282, 283:
        assert float(found[tag]) == pytest.approx(tags[tag][1][0] / tags[tag][1][1], rel=1e-13)


@pytest.mark.parametrize("format", ["png", "jpeg"])
def test_a_pixels_shape_is_not_rounded(format):
    there = written_as(tiff(page(PIXELS, resolution([3, 2], [1, 1], unit=1))), format).stdout
    found = opened(written_as(there, "tiff").stdout).tag_v2
    assert float(found[282]) / float(found[283]) == pytest.approx(1.5, rel=1e-4)


@pytest.mark.parametrize("format", ["tiff", "webp"])
def test_a_pngs_resolution_and_texts_become_tags(format):
    require_formats(format)
    texts = PngImagePlugin.PngInfo()
    for keyword, text in ("Author", "Ann"), ("Comment", "A note"), ("date:create", "today"):
        texts.add_text(keyword, text)
    done = written_as(file_bytes(PIXELS, dpi=(300, 72), pnginfo=texts), format)
    exif = opened(done.stdout).getexif()
    assert [exif[tag] for tag in (282, 283, ARTIST, t.DESCRIPTION)] == [300, 72, "Ann", "A note"]
    assert not done.stderr
    texts.add_text("parameters", "a prompt")
    assert b"texts are dropped" in written_as(file_bytes(PIXELS, pnginfo=texts), format).stderr


def test_an_unknown_resolution_is_not_stated():
    square = PngImagePlugin.PngInfo()
    square.add(b"pHYs", struct.pack(">IIB", 1, 1, 0))
    files = [file_bytes(PIXELS, format) for format in ("PNG", "JPEG", "PPM")]
    files += [file_bytes(PIXELS, pnginfo=square), tiff(page(PIXELS, resolution([1, 1], [1, 1], 1)))]
    for file in files:
        assert not opened(written_as(file, "tiff").stdout).tag_v2.keys() & {282, 283, 296}


@pytest.mark.parametrize("order", "<>")
@pytest.mark.parametrize("kind", [t.BYTE, t.LONG, *t.SIGNED_INTEGERS, t.LONG8])
def test_an_orientation_may_be_any_integer(kind, order):
    tags, big = {t.ORIENTATION: (kind, [8])}, kind in (t.LONG8, t.SIGNED_INTEGERS[-1])
    files = [tiff(page(PIXELS, tags), order=order, big=big)]
    files += [] if big else [file_bytes(PIXELS, exif=tiff(tags, order=order))]
    for file in files:
        assert np.array_equal(pixels_of(written_as(file, "pnm").stdout), np.rot90(PIXELS))
    assert opened(written_as(files[0], "png").stdout).getexif()[t.ORIENTATION] == 8


def test_a_plain_tiff_gives_no_exif():
    file = tiff(page(PIXELS, {t.ORIENTATION: 1, **resolution([300, 1], [300, 1])}))
    assert opened(written_as(file, "png").stdout).info.keys() == {"dpi"}


@pytest.mark.parametrize("orientation", range(1, 9))
def test_the_orientation_is_heeded(orientation):
    exif = Image.Exif()
    exif[t.ORIENTATION] = orientation
    upright = np.array(ImageOps.exif_transpose(opened(file_bytes(PIXELS, exif=exif.tobytes()))))
    file = tiff(page(PIXELS, {t.ORIENTATION: orientation}))
    assert np.array_equal(pixels_of(written_as(file, "pnm").stdout), upright)
    stripped = written_as(file, "tiff", "--strip").stdout
    assert np.array_equal(pixels_of(written_as(stripped, "pnm").stdout), upright)
    cropped = written_as(file, "tiff", "-kcrop:5x4+1+2").stdout
    assert np.array_equal(pixels_of(cropped), upright[2:6, 1:6])


def test_iptc_is_carried_or_told_of():
    require_formats("webp")
    for order in "<>":  # Photoshop gives it as numbers, but does not swap them
        file = tiff(page(PIXELS, {33723: (t.LONG, struct.unpack(f"{order}3I", IPTC))}), order=order)
        assert IPTC in written_as(written_as(file, "jpeg").stdout, "tiff").stdout
    assert b"IPTC is dropped" in written_as(file, "webp").stderr


@pytest.mark.parametrize("format", ["tiff", "png", "jpeg", "webp"])
def test_no_preview_survives(format):
    require_formats(format)
    tags = {
        34377: b"8BIM\4\x0c\0\0" + struct.pack(">I", len(PREVIEW)) + PREVIEW,
        33723: IPTC + b"\x1c\x02\xca" + struct.pack(">H", len(PREVIEW)) + PREVIEW,
        700: XMP.replace(b"<dc:", b"<xmp:Thumbnails>" + PREVIEW[3:] + b"</xmp:Thumbnails><dc:"),
        EXIF: {0x927C: PREVIEW, 0xA999: PREVIEW, EXPOSURE: (t.RATIONAL, [1, 250])},
        37724: PREVIEW,
        65000: PREVIEW,
    }
    assert PREVIEW[3:25] not in written_as(tiff(page(PIXELS, tags)) + PREVIEW, format).stdout


@pytest.mark.parametrize(
    ("tags", "cause"),
    [
        ({65000: b"a microscope's"}, "private"),
        ({t.DESCRIPTION: "ImageJ=1.54\nunit=micron\n"}, "ImageJ"),
        ({50838: (t.LONG, [4]), 50839: b"IJIJ"}, "ImageJ"),
        ({t.DESCRIPTION: '<?xml version="1.0"?><OME xmlns="ome"></OME>'}, "OME"),
        ({t.DESCRIPTION: '{"shape": [13, 21, 3], "axes": "YXS"}'}, "tifffile"),
        ({t.DESCRIPTION: '<image xmlns="http://www.vips.ecs.soton.ac.uk//dzsave"/>'}, "vips"),
        ({EXIF: (t.LONG, [1 << 30])}, "damaged"),
    ],
)
def test_tags_that_cannot_be_carried_are_a_loss(tags, cause):
    file = tiff(page(PIXELS, tags))
    check_loss(file, cause)
    assert not written_as(file, "tiff", "--strip").stderr


@pytest.mark.parametrize("tag", [t.DESCRIPTION, 305])
@pytest.mark.parametrize("encode", [base64.b64encode, base64.encodebytes, base64.b16encode])
def test_no_preview_survives_as_text(tag, encode):
    encoded = encode(PREVIEW)
    file = tiff(page(PIXELS, {tag: f"<Label>{encoded.decode()}</Label>"}))
    check_loss(file, "preview")
    assert encoded[:40] not in Path("in").read_bytes()


@pytest.mark.parametrize("text", ["A word " * 99, "keyword\n" * 99, f"sha512={'5a' * 64}\n" * 9])
def test_a_long_description_is_kept(text):
    done = written_as(tiff(page(PIXELS, {t.DESCRIPTION: text})), "tiff")
    assert (opened(done.stdout).tag_v2[t.DESCRIPTION], done.stderr) == (text, b"")


def test_a_description_is_kept_unless_it_only_repeats_the_shape():
    for text, kept in ("A scan", "A scan"), ('{"shape": [13, 21, 3]}', None):
        done = written_as(tiff(page(PIXELS, {t.DESCRIPTION: text})), "tiff")
        assert (opened(done.stdout).tag_v2.get(t.DESCRIPTION), done.stderr) == (kept, b"")


@pytest.mark.parametrize("order", "<>")
def test_geotiff_is_carried_while_the_pixels_stay_in_place(order):
    file = tiff(page(PIXELS, GEOTIFF), order=order)
    Path("in.tif").write_bytes(file)
    assert not gpufilter("-kgauss3", "--in-place", "in.tif").stderr
    tags = opened(Path("in.tif").read_bytes()).tag_v2
    assert [tags[tag] for tag in GEOTIFF] == [(0.5, 0.25, 0), (1, 1, 0, 0), "WGS 84|"]
    assert b"GeoTIFF" in written_as(file, "png").stderr
    check_loss(file, "GeoTIFF", "-kfit:9")
    check_loss(file, "GeoTIFF", "-kcrop:9x9+0+0")


def test_the_value_for_no_data_goes_with_the_depth():
    done = written_as(
        tiff(page(PIXELS, {**GEOTIFF, 42113: "65535"}, bits=16)), "tiff", "--range=full"
    )
    assert b"65535" not in done.stdout and b"WGS 84" in done.stdout
    assert b"no data" in done.stderr


def test_exif_does_not_say_how_a_tiff_is_stored():
    exif = Image.Exif()
    exif.update({t.WIDTH: 4000, t.COMPRESSION: 6, t.SAMPLE_FORMAT: 3, t.TILE_WIDTH: 16, 271: "A"})
    output = opened(written_as(file_bytes(PIXELS, exif=exif.tobytes()), "tiff").stdout)
    assert np.array_equal(output, PIXELS) and output.tag_v2[271] == "A"
