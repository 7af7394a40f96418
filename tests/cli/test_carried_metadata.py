"""--metadata, its default where steps hide something, and orientations that put boxes in doubt."""

import functools
import struct
import zlib
from pathlib import Path

import pytest
from gpu_programs import FAKE_GPU, compare_codecs, usable
from jpeg_files import APP1, XMP_PREFIX, jpeg, segment, tool, with_segments
from PIL import Image, PngImagePlugin
from program import file_bytes, gpufilter, opened, random_pixels, refusal, require_formats
from test_metadata import tags_of

FORMATS = "jpeg", "png", "tiff", "webp"
PIXELS = random_pixels(40, 30, 3)
REGION = "--region=9x9+0+0"
VIEWING = {
    "IFD0:Orientation": 6,
    "ExifIFD:ColorSpace": 65535,
    "ExifIFD:Gamma": 2.2,
    "InteropIFD:InteropIndex": "R03",
}
RIGHTS = {
    "IFD0:Artist": "Ann",
    "IFD0:Copyright": "Ann, 2026",
    "IFD0:XPAuthor": "Bo",
    "XMP-dc:Creator": "Åsa & Co",
    "XMP-dc:Rights": "Some",
    "XMP-dc:Rights-de": "Einige",
    "XMP-xmpRights:UsageTerms": "Ask",
}
IPTC_RIGHTS = {"IPTC:By-line": "Di", "IPTC:CopyrightNotice": "Di, 2026"}
SECRETS = [
    *("IFD0:ImageDescription", "IFD0:Model", "ExifIFD:SerialNumber", "ExifIFD:OwnerName"),
    *("GPS:GPSMapDatum", "InteropIFD:RelatedImageFileFormat", "IPTC:City", "Comment"),
    *("XMP-dc:Title", "XMP-iptcCore:CreatorAddress", "XMP-iptcExt:PersonInImage"),
]


@functools.cache
def tagged(format):
    tags = {**VIEWING, **RIGHTS, **IPTC_RIGHTS, **dict.fromkeys(SECRETS, "secret")}
    settings = [f"-{name}={value}" for name, value in tags.items()]
    return tool("exiftool", "-n", "-m", *settings, "-", input=file_bytes(PIXELS, format))


def converted(file, *options, status=0):
    return gpufilter(*options, "-", "-", input=file, status=status)


def described(properties, attributes=""):
    packet = (
        "<x:xmpmeta xmlns:x='adobe:ns:meta/'>"
        "<rdf:RDF xmlns:rdf='http://www.w3.org/1999/02/22-rdf-syntax-ns#'>"
        f"<rdf:Description xmlns:d='http://purl.org/dc/elements/1.1/' {attributes}>{properties}"
        "</rdf:Description></rdf:RDF></x:xmpmeta>"
    )
    return segment(APP1, XMP_PREFIX + packet.encode())


@pytest.mark.parametrize("choice", ["rights", "none"])
@pytest.mark.parametrize("output", FORMATS)
@pytest.mark.parametrize("format", FORMATS)
def test_only_what_is_chosen_is_carried(format, output, choice):
    require_formats(format, output)
    assert b"secret" in tagged(format)
    file = converted(tagged(format), f"--metadata={choice}", "-f", output).stdout
    tags = tags_of(file)
    rights = RIGHTS | ({} if "webp" in (format, output) else IPTC_RIGHTS)
    expected = VIEWING | (rights if choice == "rights" else {})
    assert {name: tags[name] for name in VIEWING | rights if name in tags} == expected
    assert b"secret" not in file and "secret" not in tags.values()
    assert "ExifTool:Warning" not in tags


def test_xmp_keeps_only_the_pictures_own_rights():
    properties = (
        "<o:Sources xmlns:o='other'><rdf:Description d:rights='secret'>"
        "<d:creator>secret</d:creator></rdf:Description></o:Sources>"
        "<dc:creator xmlns:dc='other'>secret</dc:creator>"
        "<d:creator o:note='secret'><rdf:Seq><rdf:li>Ann</rdf:li>"
        "<rdf:li rdf:parseType='Resource' o:phone='secret'><rdf:value>Bo</rdf:value>"
        "<o:home>secret</o:home></rdf:li></rdf:Seq></d:creator>"
    )
    file = with_segments(jpeg(), described(properties, "d:rights='A &amp; B' d:title='secret'"))
    output = converted(file, "--metadata=rights").stdout
    tags = tags_of(output)
    assert (tags["XMP-dc:Creator"], tags["XMP-dc:Rights"]) == (["Ann", "Bo"], "A & B")
    assert b"secret" not in output


@pytest.mark.parametrize("format", FORMATS)
def test_texts_keep_their_rights_through_a_jpeg(format):
    require_formats(format)
    texts = PngImagePlugin.PngInfo()
    for keyword, text in ("Author", "Ann"), ("copyright", "Bo's"), ("Title", "secret"):
        texts.add_text(keyword, text)
    file = file_bytes(PIXELS, pnginfo=texts)
    for source in file, converted(file, "-fjpeg").stdout:
        output = converted(source, "--metadata=rights", "-f", format).stdout
        assert b"Ann" in output and b"Bo's" in output and b"secret" not in output


def test_webp_gets_the_rights_of_iptc_in_exif():
    require_formats("webp")
    settings = "-IPTC:By-line=Ann", "-IPTC:By-line=Bo", "-IPTC:CopyrightNotice=Ours"
    file = tool("exiftool", *settings, "-", input=jpeg())
    tags = tags_of(converted(file, "--metadata=rights", "-fwebp").stdout)
    assert (tags["IFD0:Artist"], tags["IFD0:Copyright"]) == ("Ann; Bo", "Ours")


def test_without_rights_or_colour_nothing_is_left():
    settings = "-ColorSpace=sRGB", "-IPTC:City=Oslo", "-XMP:Title=Home", "-Comment=Hello"
    file = tool("exiftool", *settings, "-", input=jpeg())
    assert converted(file, "--metadata=rights").stdout == converted(jpeg()).stdout


def test_pnm_cannot_state_adobe_rgb():
    assert b"colours will look different" in converted(tagged("jpeg"), "-fpnm").stderr


@pytest.mark.parametrize(
    ("steps", "hides"),
    [
        ("-kfill", True),
        ("-kfit:20 -kpixelate:4", True),
        ("-kgauss3 --regions=boxes.csv", True),
        (f"-kpixelate:20% {REGION}", True),
        (f"-kgauss:20% {REGION}", True),
        (f"-kgauss:8 {REGION}", True),
        (f"-kbox:11 {REGION}", True),
        (f"-kmedian:11 {REGION}", True),
        (f"-kbilateral:10,100 {REGION}", True),
        (f"-kadaptive:31 {REGION}", True),
        (f"-kgauss9 -kgauss9 {REGION}", True),
        (f"-kgauss5 -kgauss5 {REGION}", False),
        (f"-kgauss9 {REGION}", False),
        (f"-kunsharp:8 {REGION}", False),
        ("-kgauss:8", False),
    ],
)
def test_hiding_drops_metadata_and_in_place_must_say_so(steps, hides):
    Path("a.jpg").write_bytes(tagged("jpeg"))
    Path("boxes.csv").write_text("file,x,y,w,h\na.jpg,0,0,9,9\n")
    steps = steps.split()
    for options, carries in ([], not hides), (["--metadata=all"], True):
        gpufilter(*steps, *options, "-dout", "a.jpg")
        assert (b"secret" in Path("out/a.jpg").read_bytes()) == carries
    if hides:
        assert "--metadata" in refusal(*steps, "--force", "--in-place", "a.jpg")
        assert b"--metadata" in gpufilter(*steps, "a.jpg", "a.jpg", status=1).stderr
        assert Path("a.jpg").read_bytes() == tagged("jpeg")
    gpufilter(*steps, *["--metadata=all"] * hides, "--in-place", "a.jpg")
    assert Path("a.jpg").read_bytes() == Path("out/a.jpg").read_bytes()


def test_bad_choices():
    assert "all, rights or none" in refusal("--metadata=some", "a.png", "b.png")
    assert "conflicts" in refusal("--metadata=all", "--strip", "a.png", "b.png")


def oriented(tag):
    exif = Image.Exif()
    exif[0x112] = tag
    return exif.tobytes()


TURNED = [
    described("", "tiff:Orientation = '6'"),
    described("<tiff:Orientation>\n3</tiff:Orientation>"),
]


@pytest.mark.parametrize("xmp", TURNED, ids=["attribute", "element"])
def test_boxes_fail_where_only_xmp_turns_the_picture(xmp):
    files = {
        "a.jpg": with_segments(jpeg(), xmp),
        "b.jpg": with_segments(jpeg(exif=oriented(6)), xmp),
        "c.jpg": with_segments(jpeg(), xmp),
    }
    Path("boxes.csv").write_text("file,x,y,w,h\na.jpg,0,0,9,9\nb.jpg,0,0,9,9\n")
    batch = compare_codecs(usable(FAKE_GPU), files, "--regions=boxes.csv", "-q80")
    assert batch.named("failed") == {"a.jpg"} and "XMP" in batch.report["a.jpg"]["error"]
    assert tags_of(batch.outputs["c.jpg"])["XMP-tiff:Orientation"] in (3, 6)
    assert b"XMP" in converted(files["a.jpg"], "-kfill", REGION, status=1).stderr


def test_boxes_fail_where_the_orientation_comes_too_late():
    plain, body = file_bytes(PIXELS), b"eXIf" + oriented(6)[6:]
    chunk = struct.pack(">I", len(body) - 4) + body + struct.pack(">I", zlib.crc32(body))
    file = plain[:-12] + chunk + plain[-12:]
    assert b"too late" in gpufilter("-kfill", REGION, "-", "a.png", input=file, status=1).stderr
    assert not Path("a.png").exists()


@pytest.mark.parametrize("choice", ["rights", "none"])
def test_a_gpu_carries_the_same(choice):
    files = {"a.jpg": tagged("jpeg"), "b.png": tagged("png")}
    batch = compare_codecs(usable(FAKE_GPU), files, f"--metadata={choice}")
    assert len(batch.lines("on the GPU")) == 2
    for output in batch.outputs.values():
        assert (0x13B in opened(output).getexif()) == (choice == "rights")
