"""Metadata that states the orientation, the size or a place follows a step that changes them."""

import struct

import numpy as np
import pytest
from jpeg_files import APP1, APP13, XMP_PREFIX, jpeg, scene, segment, segments, tool, with_segments
from PIL import Image, ImageOps, PngImagePlugin
from program import file_bytes, gpufilter, opened, pixels_of
from test_metadata import exif_segment, photoshop, resource, tags_of

ORIENTATION = 0x112
SIZES = {
    "IFD0:ImageWidth": "IFD0:ImageHeight",
    "ExifIFD:ExifImageWidth": "ExifIFD:ExifImageHeight",
    "InteropIFD:RelatedImageWidth": "InteropIFD:RelatedImageHeight",
    "XMP-tiff:ImageWidth": "XMP-tiff:ImageHeight",
    "XMP-exif:ExifImageWidth": "XMP-exif:ExifImageHeight",
}
OTHERS = {"IFD0:Artist": "Ann", "ExifIFD:ExposureTime": 0.005, "XMP-dc:Title": "83 x 61"}
PLACES = {"ExifIFD:SubjectArea": "9 8 7 6", "ExifIFD:SubjectLocation": "9 8"}


def sizes(width, height):
    return dict.fromkeys(SIZES, width) | dict.fromkeys(SIZES.values(), height)


def orientation(value):
    return {"IFD0:Orientation": value, "XMP-tiff:Orientation": value}


def resolution(x, y):
    groups = "IFD0:", "XMP-tiff:", "JFIF:"
    return {f"{g}{axis}Resolution": n for g in groups for axis, n in (("X", x), ("Y", y))}


def with_tags(tags, *options):
    settings = [f"-{name}={value}" for name, value in tags.items()]
    return tool("exiftool", "-n", *options, *settings, "-", input=jpeg())


def run(file, *arguments):
    return gpufilter(*arguments, "-", "-", input=file)


def expect_tags(file, expected):
    tags = tags_of(file)
    assert {name: tags.get(name) for name in expected} == expected
    assert "ExifTool:Warning" not in tags


@pytest.mark.parametrize(
    "form", [["-ExifByteOrder=II"], ["-ExifByteOrder=MM", "-api", "Compact=Shorthand"]], ids=len
)
@pytest.mark.parametrize(("format", "width"), [("jpeg", 500), ("png", 70000)])
def test_size_and_orientation_are_corrected(form, format, width):
    file = with_tags(sizes(83, 61) | orientation(6) | OTHERS | PLACES, *form)
    result = run(file, "-k", f"resize:{width}x7", "-f", format)
    expect_tags(result.stdout, sizes(width, 7) | orientation(1) | OTHERS | dict.fromkeys(PLACES))
    assert not result.stderr


@pytest.mark.parametrize("step", ["gauss5", "fit:100", "crop:100"])
def test_places_stay_if_the_pixels_do(step):
    tags = sizes(83, 61) | orientation(1) | PLACES | {"ExifIFD:FocalPlaneXResolution": 40}
    expect_tags(run(with_tags(tags), "-k", step).stdout, tags)


@pytest.mark.parametrize(("turn", "expected"), [(3, (300, 150)), (5, (150, 300)), (8, (150, 300))])
def test_resolution_turns_with_the_picture(turn, expected):
    file = with_tags(resolution(300, 150) | orientation(turn) | {"JFIF:ResolutionUnit": 1})
    expect_tags(run(file, "-k", "fit:40").stdout, resolution(*expected))


def test_the_sensors_resolution_survives_a_crop_but_no_scaling():
    x, y = "ExifIFD:FocalPlaneXResolution", "ExifIFD:FocalPlaneYResolution"
    file = with_tags({x: 40, y: 50} | orientation(6))
    expect_tags(run(file, "-k", "crop:20").stdout, {x: 50, y: 40})
    expect_tags(run(file, "-k", "fit:20").stdout, {x: None, y: None})


def test_a_panorama_keeps_its_place():
    def panorama(*numbers):
        names = ["FullPanoWidth", "FullPanoHeight", "CroppedAreaLeft", "CroppedAreaTop"]
        names += ["CroppedAreaImageWidth", "CroppedAreaImageHeight"]
        return {f"XMP-GPano:{name}Pixels": n for name, n in zip(names, numbers, strict=True)}

    file = with_tags(panorama(200, 100, 10, 20, 83, 61))
    result = run(file, "-k", "resize:200%", "-k", "crop:100x60+6+8", "-k", "resize:50%")
    expect_tags(result.stdout, panorama(200, 100, 13, 24, 50, 30))


def test_tagged_faces_survive_scaling_but_no_crop():
    area = "{Name=Ann,Type=Face,Area={X=0.5,Y=0.5,W=0.25,H=0.25,Unit=normalized}}"
    info = f"{{AppliedToDimensions={{W=83,H=61,Unit=pixel}},RegionList=[{area}]}}"
    file = with_tags({"XMP-mwg-rs:RegionInfo": info} | OTHERS)
    name, width = "XMP-mwg-rs:RegionName", "XMP-mwg-rs:RegionAppliedToDimensionsW"
    scaled, cropped = run(file, "-k", "fit:40"), run(file, "-k", "crop:40")
    expect_tags(scaled.stdout, {name: "Ann", width: 40} | OTHERS)
    expect_tags(cropped.stdout, {name: None, width: None} | OTHERS)
    assert b"faces" in cropped.stderr and not scaled.stderr
    assert not run(file, "-k", "crop:40", "--strip").stderr


def path_through(x, y):
    knot = struct.pack(">H6i", 1, *[round(y * 2**24), round(x * 2**24)] * 3)
    return resource(2000, struct.pack(">HH22x", 0, 1) + knot, b"Outline")


@pytest.mark.parametrize("turn", range(1, 9))
def test_a_clipping_path_stays_on_its_pixel(turn):
    pixels = np.zeros((64, 96, 1), np.uint8)
    pixels[21, 37] = 255
    name = resource(2999, b"\7Outline" + b"\0\1" * 20)
    paths = photoshop(path_through(37.5 / 96, 21.5 / 64), name)
    file = with_segments(jpeg(pixels, quality=100), exif_segment({ORIENTATION: turn}), paths)
    output = run(file, "-k", "resize:200%,nearest", "-k", "crop:110x120+9+5").stdout
    [resources] = segments(output, APP13)
    y, x = np.array(struct.unpack(">6i", resources[-len(name) - 24 : -len(name)])[:2]) / 2**24
    rows, columns, _ = np.nonzero(pixels_of(output) > 128)
    assert (x * 110, y * 120) == pytest.approx((columns.mean() + 0.5, rows.mean() + 0.5), abs=0.01)
    assert resources.endswith(name)


def test_a_path_beyond_the_range_of_its_numbers_is_dropped_with_a_warning():
    result = run(with_segments(jpeg(), photoshop(path_through(0.9, 0.9))), "-k", "crop:2x2+0+0")
    assert b"paths" in result.stderr and not segments(result.stdout, APP13)


def test_strip_leaves_no_orientation():
    file = with_segments(jpeg(), exif_segment({ORIENTATION: 6}))
    output = run(file, "-k", "fit:100", "--strip").stdout
    assert opened(output).size == (61, 83) and not segments(output, APP1)


def test_an_orientation_that_only_xmp_states_is_neither_applied_nor_lost():
    xmp = segment(APP1, XMP_PREFIX + b"<d tiff:Orientation='6' tiff:ImageWidth='83'/>")
    output = run(with_segments(jpeg(), xmp), "-k", "fit:40").stdout
    assert segments(output, APP1) == [
        XMP_PREFIX + b"<d tiff:Orientation='6' tiff:ImageWidth='40'/>"
    ]


def png_with_late(late):
    """A turned picture, with "none" of its metadata behind the pixels, its "texts" or "all"."""
    exif, text = Image.Exif(), PngImagePlugin.PngInfo()
    exif.update({ORIENTATION: 6, 0x100: 83})
    text.add_text("exif:PixelXDimension", "83")
    text.add_text("exif:XResolution", "300/1")
    text.add_text("exif:SubjectArea", "1, 2")
    text.add_itxt("XML:com.adobe.xmp", "<d tiff:Orientation='6' tiff:ImageWidth='83'/>")
    file = file_bytes(scene(), exif=exif.tobytes(), pnginfo=text)
    texts, tags, pixels, end = (file.index(n) - 4 for n in (b"tEXt", b"eXIf", b"IDAT", b"IEND"))
    early, rest = file[texts:pixels], b""
    if late == "texts":
        early, rest = file[tags:pixels], file[texts:tags]
    elif late == "all":
        early, rest = rest, early
    return file[:texts] + early + file[pixels:end] + rest + file[end:]


@pytest.mark.parametrize(("late", "name"), [("none", "-"), ("texts", "-"), ("all", "in.png")])
def test_a_pngs_texts_are_corrected_wherever_they_stand(late, name, tmp_path):
    (tmp_path / "in.png").write_bytes(png_with_late(late))
    image = opened(gpufilter("-k", "fit:40", name, "-", input=png_with_late(late)).stdout)
    assert image.size == (29, 40) and dict(image.getexif()) == {ORIENTATION: 1, 0x100: 29}
    assert image.text == {
        "exif:PixelXDimension": "29",
        "exif:YResolution": "300/1",
        "XML:com.adobe.xmp": "<d tiff:Orientation='1' tiff:ImageWidth='29'/>",
    }


def test_an_orientation_that_comes_too_late_is_kept():
    result = run(png_with_late("all"), "-k", "fit:40")
    image = opened(result.stdout)
    assert b"too late" in result.stderr and dict(image.getexif()) == {ORIENTATION: 6, 0x100: 40}
    assert ImageOps.exif_transpose(image).size == (29, 40)
