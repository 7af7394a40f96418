"""JPEG in and out: every coding, damage, limits, and what an output inherits."""

import io
import re
import struct
from pathlib import Path

import numpy as np
import pytest
from jpeg_files import (
    APP1,
    APP2,
    COM,
    DQT,
    EOI,
    SOF0,
    XMP_PREFIX,
    convert,
    jpeg,
    scene,
    segment,
    segments,
    tool,
    with_segments,
)
from PIL import Image
from program import check_loss, file_bytes, gpufilter, opened, pixels_of, random_pixels

SCAN, DNL = b"\xff\xda", 0xDC


def cjpeg(options):
    Path("apart").write_text("0;1;2;")
    return tool("cjpeg", *options.split(), input=file_bytes(scene(), "PPM"))


def decoded(file):
    return pixels_of(convert(file, "-f", "pnm").stdout)


def sampling(file):
    return ",".join(f"{across}x{down}" for _, across, down, _ in opened(file).layer)


def distance(a, b):
    return np.abs(a.astype(int) - b).mean()


@pytest.mark.parametrize(
    "options",
    [
        "-progressive",
        "-arithmetic",
        "-arithmetic -progressive",
        "-restart 3B",
        "-rgb",
        "-grayscale -sample 2x2",
        "-sample 4x1",
        "-sample 3x2",
        "-sample 1x1,2x2,1x2",
        "-scans apart -qslots 0,1,1",
        "-quality 3",
    ],
)
def test_coding_is_read_and_inherited(options):
    file = cjpeg(options)
    assert np.array_equal(decoded(file), pixels_of(tool("djpeg", input=file)))
    output = convert(file).stdout
    assert distance(pixels_of(output), decoded(file)) < 3
    assert sampling(output) == ("1x1" if "gray" in options else sampling(file))
    assert (
        opened(output).quantization
        == opened(cjpeg(options.replace("-scans apart", ""))).quantization
    )


def test_sampling_that_no_single_scan_holds_becomes_full():
    file = cjpeg("-scans apart -sample 4x4")
    assert sampling(convert(file).stdout) == "1x1,1x1,1x1"


@pytest.mark.parametrize("quality, expected", [(None, "1x1"), (90, "1x1"), (89, "2x2")])
def test_other_input_gets_standard_tables(quality, expected):
    output = convert(file_bytes(scene()), "-f", "jpeg", *[f"-q{quality}"] * bool(quality)).stdout
    assert opened(output).quantization == opened(jpeg(quality=quality or 90)).quantization
    assert sampling(output) == f"{expected},1x1,1x1"


def test_quality_replaces_the_tables_but_not_the_sampling():
    output = convert(jpeg(quality=40, subsampling=1), "-q", "97").stdout
    assert opened(output).quantization == opened(jpeg(quality=97)).quantization
    assert sampling(output) == "2x1,1x1,1x1"


def test_gray_keeps_the_luma_table():
    file = jpeg(quality=61)
    output = convert(file, "--gray").stdout
    assert opened(output).quantization == {0: opened(file).quantization[0]}
    assert sampling(output) == "1x1"


@pytest.mark.parametrize("step", [0, 8192, 65535])
def test_extreme_steps_do_not_break_the_encoder(step):
    file = jpeg(scene(channels=1))
    table = segment(DQT, b"\x10" + struct.pack(">H", step) * 64)
    output = convert(file.replace(SCAN, table + SCAN)).stdout
    assert pixels_of(output).shape == (61, 83, 1)


@pytest.mark.parametrize("transform", [0, 2], ids=["cmyk", "ycck"])
def test_ink_keeps_its_meaning_and_colour_space(transform):
    stream = io.BytesIO()
    Image.frombytes("CMYK", (83, 61), (scene(channels=4) // 2 + 64).tobytes()).save(
        stream, "JPEG", quality=95
    )
    adobe = b"Adobe\0\x64\0\0\0\0"
    file = stream.getvalue().replace(adobe + b"\0", adobe + bytes([transform]))
    output = convert(file).stdout
    assert adobe + bytes([transform]) in output
    assert distance(pixels_of(output), pixels_of(file)) < 2
    paper = 1 - pixels_of(file) / 255
    assert distance(decoded(file), 255 * paper[..., :3] * paper[..., 3:]) < 0.5


def test_bytes_do_not_depend_on_threads():
    file = jpeg(scene(1500, 1100))
    assert convert(file, "-j1").stdout == convert(file, "-j5").stdout


def damaged_files():
    plain, progressive = jpeg(random_pixels(96, 96, 3)), jpeg(progressive=True)
    middle = len(plain) // 2
    shorter = plain.replace(struct.pack(">BHH", 8, 96, 96), struct.pack(">BHH", 8, 80, 96))
    restarts = convert(plain).stdout
    return {
        "cut and closed": plain[:middle] + EOI,
        "cut and followed by another": plain[:middle] + plain,
        "cut and filled with zeros": plain[:middle] + bytes(99999),
        "cut and filled with text": plain[:middle] + b"some text " * 9999,
        "a hole": plain[:middle] + plain[middle + 900 :],
        "data left over": shorter,
        "a wrong restart": restarts.replace(b"\xff\xd2", b"\xff\xd5"),
        "cut between scans and closed": progressive[: progressive.rindex(SCAN)] + EOI,
        "cut inside the last scan and closed": progressive[:-40] + EOI,
    }


def test_damage_fails_and_leaves_no_output():
    for name, file in damaged_files().items():
        message = gpufilter("-k", "gauss5", "-", "out.jpg", input=file, status=1).stderr
        assert b"truncated" in message or b"corrupt" in message, name
        assert not list(Path().iterdir())


def test_an_invalid_code_fails_however_much_data_follows():
    file = jpeg(scene(400, 300), quality=95)
    for at in range(1000, 9000, 1000):
        damaged = file[:at] + b"\xfe" + b"\xff\0" * 5 + file[at + 11 :]
        assert b"bad Huffman code" in convert(damaged, status=1).stderr


def test_a_component_without_a_scan_fails():
    file = cjpeg("-scans apart")
    assert b"scans are missing" in convert(file[: file.rindex(SCAN)] + EOI, status=1).stderr


@pytest.mark.parametrize("progressive", [False, True])
def test_harmless_oddities_change_nothing(progressive):
    file = jpeg(progressive=progressive)
    for odd in [
        file.replace(b"\xff\xdb", bytes(range(255)) + b"\xff\xdb", 1),
        file.replace(SCAN, b"\xff\xff" + SCAN),
        file[:-2] + bytes(200000) + EOI,
        file[:-2] + bytes(20) + EOI,
        file.replace(b"JFIF\0\1", b"JFIF\0\7"),
        file.replace(b"\x03\x11\0\x3f\0", b"\x03\x11\0\0\0"),
        with_segments(
            file, b"\xff\xe1\0\0", segment(APP1, b"Exif\0\0junk"), segment(APP2, b"MPF\0")
        ),
        file + bytes(999),
    ]:
        result = convert(odd, "-f", "pnm")
        assert np.array_equal(pixels_of(result.stdout), pixels_of(file)) and not result.stderr


@pytest.mark.parametrize("progressive", [False, True])
@pytest.mark.parametrize(
    "stray", [b"stray text " * 9, b"\xde\xad\xbe\xef" * 50, b"text" * 9 + bytes(200000)], ids=len
)
def test_stray_bytes_that_may_be_damage_get_a_warning(progressive, stray):
    file = jpeg(progressive=progressive)
    result = convert(file[:-2] + stray + EOI, "-f", "pnm")
    assert np.array_equal(pixels_of(result.stdout), pixels_of(file))
    assert b"may be damaged" in result.stderr


@pytest.mark.parametrize("optimize", [False, True])
@pytest.mark.parametrize("channels", [1, 3])
def test_flat_units_left_over_do_not_pass_for_padding(optimize, channels):
    file = jpeg(np.full((640, 640, channels), 128, np.uint8), optimize=optimize)
    shorter = file.replace(struct.pack(">BHH", 8, 640, 640), struct.pack(">BHH", 8, 320, 640))
    assert b"may be damaged" in convert(shorter).stderr


CODINGS = ["-baseline", "-optimize -gray", "-restart 2B", "-progressive", "-progressive -restart 1"]


@pytest.mark.parametrize("options", [*CODINGS, "-scans apart"])
def test_only_the_ending_may_be_missing(options):
    file = cjpeg(options)
    expected = convert(file).stdout
    endings = [b"", b"\xff", segment(COM, b"a comment")[:-3], b"\xff\xfe\0"]
    if options != "-scans apart":  # in a scan of colour alone, zeros could be flat blocks
        endings.append(bytes(30))
    for ending in endings:
        Path("in.jpg").write_bytes(file[:-2] + ending)
        for name in "-", "in.jpg":
            result = gpufilter("-k", "identity", name, "-", input=file[:-2] + ending)
            assert result.stdout == expected and b"end of the file is missing" in result.stderr
    markers = [found.start() for found in re.finditer(rb"\xff[\xd0-\xd7\xc4\xda]", file)]
    for size in [len(file) - 3, len(file) - 4, *markers[-3:], markers[-1] + 2]:
        assert b"truncated" in convert(file[:size], status=1).stderr


PHONE_DATA = b"\0\0\x01\x0a\x0e\0\0\0Image_UTC_Data1500000000000"


@pytest.mark.parametrize("options", [*CODINGS, "-scans apart"])
def test_a_trailer_may_stand_in_the_place_of_the_ending(options):
    file, rest = cjpeg(options), random_pixels(99, 9, 3).tobytes()
    files = {"plain.jpg": file[:-2] + PHONE_DATA}
    for marker in sorted(set(range(1, 255)) - {EOI[1], 0xD8}):
        for size in 0, 8, len(PHONE_DATA):
            files[f"{marker}-{size}.jpg"] = (
                file[:-2] + PHONE_DATA[:size] + bytes([255, marker]) + rest
            )
    for name, content in files.items():
        Path(name).write_bytes(content)
    assert gpufilter("-kidentity", "-dout", *files).stderr.count(b"warning") == len(files)
    assert {path.read_bytes() for path in Path("out").iterdir()} == {convert(file).stdout}
    piped = convert(files["89-8.jpg"], "--region=9x9+0+0")
    assert piped.stdout == convert(file, "--region=9x9+0+0").stdout
    # In a scan of colour alone, a few bytes of any kind can stand for many blocks.
    for size in len(file) // 2, len(file) - (300 if options == "-scans apart" else 60):
        for trailer in PHONE_DATA[:8] + b"\xff\x59" + rest, PHONE_DATA * 999 + b"\xff\x59":
            convert(file[:size] + trailer, status=1)


@pytest.mark.parametrize("progressive", [False, True])
def test_a_video_in_the_place_of_the_ending_is_a_loss(progressive):
    video = b"\0\0\x30\x0a\x10\0\0\0MotionPhoto_Data\0\0\0\x18ftypmp42\xff\x59 and so on"
    check_loss(jpeg(progressive=progressive)[:-2] + video, "video")


@pytest.mark.parametrize("options", CODINGS)
def test_frames_without_endings_are_a_stream(options):
    file = cjpeg(options)
    result = convert(file[:-2] * 3)
    assert result.stdout == convert(file).stdout * 3 and result.stderr.count(b"warning") == 1


@pytest.mark.parametrize("options", ["-arithmetic", "-arithmetic -progressive"])
def test_a_cut_in_arithmetic_coding_is_never_taken_for_its_end(options):
    file = cjpeg(options)
    for cut in file[:-4], file[:-40], file[:-40] + file:
        convert(cut, status=1)


@pytest.mark.parametrize("options", [*CODINGS, "-arithmetic"])
@pytest.mark.parametrize("height", [0, 65535])
def test_the_height_may_follow_the_first_scan(options, height):
    file = cjpeg(options)
    end = re.compile(rb"\xff[\xc4\xd9\xda]").search(file, file.index(SCAN) + 2).start()
    late = resized(file[:end], 83, height) + segment(DNL, b"\0\x3d") + file[end:]
    result = convert(late * 2)
    assert result.stdout == convert(file).stdout * 2 and not result.stderr


def test_a_height_that_a_dnl_marker_contradicts_is_named():
    file = resized(jpeg(), 83, 999)[:-2] + segment(DNL, b"\0\x3d") + EOI
    assert b"DNL" in convert(file, status=1).stderr


@pytest.mark.parametrize("restarts", [False, True])
def test_a_few_units_left_over_are_damage(restarts):
    flat = np.full((8, 800, 1), 128, np.uint8) + (np.arange(800) // 8 % 2 * 99)[:, None].astype(
        np.uint8
    )
    file = jpeg(np.vstack([flat] * 2 if restarts else [flat]), quality=100)
    if restarts:
        file = tool("jpegtran", "-restart", "96B", input=file)
        file = file.replace(b"\xff\xdd\0\4\0\x60", b"\xff\xdd\0\4\0\x58")
    else:
        file = file.replace(struct.pack(">BHH", 8, 8, 800), struct.pack(">BHH", 8, 8, 736))
    assert b"left over" in convert(file, status=1).stderr


def test_padding_before_restart_markers_is_harmless():
    file = convert(jpeg(scene(200, 900))).stdout
    random = np.random.default_rng(0)
    padded = re.sub(rb"\xff[\xd0-\xd7]", lambda marker: bytes(random.integers(4)) + marker[0], file)
    assert np.array_equal(decoded(padded), decoded(file))


def test_binary_padding_after_a_sequential_scan_is_harmless():
    file = jpeg()
    assert np.array_equal(decoded(file[:-2] + bytes(range(254, 99, -1)) + EOI), decoded(file))


def test_a_comment_after_the_scan_is_carried():
    output = convert(jpeg()[:-2] + segment(COM, b"late") + EOI).stdout
    assert output.endswith(segment(COM, b"late") + EOI)


def resized(file, width, height):
    return file.replace(struct.pack(">BHH", 8, 61, 83), struct.pack(">BHH", 8, height, width))


def test_limits_are_named():
    progressive = jpeg(progressive=True)
    large = resized(progressive, 30000, 30000)
    filler = segment(APP2, bytes(65533))
    for file, cause in [
        (resized(jpeg(), 65501, 8), b"65500"),
        (resized(progressive, 65500, 65500), b"--max-pixels"),
        (large[:-2] + large[large.rindex(SCAN) : -2] * 2000 + EOI, b"too many scans"),
        (large[: large.rindex(SCAN)], b"truncated"),
        (with_segments(jpeg(), filler * 1025), b"64 MiB"),
        (with_segments(jpeg(), segment(COM, b"") * 1000000), b"64 MiB"),
    ]:
        assert cause in convert(file, status=1).stderr


def test_too_wide_an_output_names_the_limit():
    assert b"65500" in convert(b"P5 65501 1 255\n" + bytes(65501), "-f", "jpeg", status=1).stderr


def test_unreadable_kinds_are_named():
    file = jpeg()
    frame = segment(SOF0, segments(file, SOF0)[0])
    for kind, marker in {b"hierarchical": 0xC5, b"JPEG-LS": 0xF7}.items():
        assert kind in convert(file.replace(frame, segment(marker, frame[4:])), status=1).stderr
    assert b"DNL" in convert(resized(file, 83, 0), status=1).stderr


def picture_index(kind):
    entries = struct.pack(">IIIHH", 0x30000, 0, 0, 0, 0) + struct.pack(">IIIHH", kind, 0, 0, 0, 0)
    directory = struct.pack(">HHHIII", 1, 0xB002, 7, len(entries), 26, 0)
    return segment(APP2, b"MPF\0MM\0*\0\0\0\x08" + directory + entries)


SMALL = jpeg(scene(16, 12))
CAMERA = segment(APP1, b"Exif\0\0MM\0*" + struct.pack(">IHHHIII", 8, 1, 0x112, 3, 1, 1 << 16, 0))
VIDEO = b"\0\0\0\x18ftypmp42" + bytes(99)
ATTACHMENTS = {
    "indexed gain map": (picture_index(0x50000), SMALL, b"gain map"),
    "indexed unknown picture": (picture_index(0), SMALL, b"further pictures"),
    "gain map in XMP": (
        segment(APP1, XMP_PREFIX + b"<d hdrgm:Version='1.0'/>"),
        SMALL,
        b"gain map",
    ),
    "depth map in XMP": (segment(APP1, XMP_PREFIX + b"<d GDepth:Data='AAAA'/>"), b"", b"depth map"),
    "video": (b"", VIDEO, b"video"),
    "video far behind": (b"", bytes(300000) + VIDEO, b"video"),
    "picture inside other data": (b"", b"Original" + jpeg(), b"further pictures"),
    "indexed preview": (picture_index(0x10002), jpeg(), None),
    "indexed preview behind a gap": (picture_index(0x10002), b"gap" + jpeg(), None),
    "trailing preview": (b"", SMALL, None),
    "large preview of a photo": (CAMERA, jpeg(scene(80, 60)), None),
}


@pytest.mark.parametrize("name", ATTACHMENTS)
def test_only_more_than_a_preview_guards_the_input(name):
    header, trailer, loss = ATTACHMENTS[name]
    file = with_segments(jpeg(), header) + trailer
    result = convert(file)
    assert loss in result.stderr if loss else not result.stderr
    assert result.stdout.count(EOI) == 1 and result.stdout.endswith(EOI)
    Path("a.jpg").write_bytes(file)
    gpufilter("-k", "gauss5", "--in-place", "a.jpg", status=1 if loss else 0)
    assert (Path("a.jpg").read_bytes() == file) == bool(loss)


@pytest.mark.parametrize(
    "name", ["indexed gain map", "gain map in XMP", "indexed preview", "large preview of a photo"]
)
def test_attachments_in_a_stream_are_not_frames(name):
    header, trailer, loss = ATTACHMENTS[name]
    file = with_segments(jpeg(), header) + trailer
    result = convert(file * 3)
    assert result.stdout == convert(file).stdout * 3
    assert result.stderr.count(b"warning") == bool(loss)


def test_several_unlisted_previews_are_not_dropped_from_a_stream_in_silence():
    photo = with_segments(jpeg(), CAMERA)
    result = convert(photo + SMALL * 2)
    assert result.stdout == convert(photo).stdout and b"further pictures" in result.stderr
