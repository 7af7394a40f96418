"""From JPEG to JPEG, the MCUs that no region touches keep their coefficients."""

import re
import struct
from pathlib import Path

import numpy as np
import pytest
from jpeg_files import DQT, EOI, SOF0, cmyk_jpeg, convert, jpeg, scene, segment, segments, tool
from PIL import Image
from program import file_bytes, gpufilter, opened, pixels_of, random_pixels

SCAN = b"\xff\xda"
BOXES = [(20, 9, 30, 17), (40, 20, 9, 30), (70, 55, 13, 6)]
PIXELS = scene() // 2 + random_pixels(83, 61, 3) // 2


def cjpeg(options, pixels=PIXELS):
    Path("apart").write_text("0;1;2;")
    return tool("cjpeg", *options.split(), input=file_bytes(pixels, "PPM"))


def mcu_size(file):
    layers = opened(file).layer
    return [8 * max(layer[i] for layer in layers) if layers[1:] else 8 for i in (1, 2)]


def mcus(file):
    """The coefficients of each MCU by row and column, coded apart with the standard tables."""
    file = tool("jpegtran", "-copy", "none", "-restart", "1B", input=file)
    scan = file[file.index(SCAN) + 2 : -2]
    units = re.split(rb"\xff[\xd0-\xd7]", scan[int.from_bytes(scan[:2], "big") :])
    return np.array(units, object).reshape(-1, -(-opened(file).width // mcu_size(file)[0]))


def touched(file, boxes):
    across, down = mcu_size(file)
    width, height = opened(file).size
    marks = np.zeros((-(-height // down), -(-width // across)), bool)
    for x, y, w, h in boxes:
        marks[y // down : -(-(y + h) // down), x // across : -(-(x + w) // across)] = True
    return marks


def redact(file, boxes, *options, status=0):
    regions = [f"--region={w}x{h}+{x}+{y}" for x, y, w, h in boxes]
    return gpufilter(*options, *regions, "-", "-", input=file, status=status)


def coded_anew(file, boxes, *options):
    """A step that might change the size has the whole picture made from pixels."""
    return redact(file, boxes, *options, "-k", "crop:{}x{}+0+0".format(*opened(file).size)).stdout


def check(file, boxes, *options):
    output = redact(file, boxes, *options).stdout
    anew = mcus(coded_anew(file, boxes, *options))
    assert np.array_equal(mcus(output), np.where(touched(file, boxes), anew, mcus(file)))
    assert opened(output).quantization == opened(convert(file).stdout).quantization
    return output


@pytest.mark.parametrize(
    "coding",
    [
        "-quality 100 -sample 1x1",
        "-optimize -sample 2x1",
        "-sample 1x2",
        "-sample 4x1",
        "-sample 3x2",
        "-sample 1x1,2x2,1x2",
        "-grayscale",
        "-grayscale -sample 2x2",
        "-grayscale -sample 3x4 -progressive",
        "-rgb",
        "-progressive",
        "-scans apart",
        "-restart 3B",
        "-arithmetic",
        "-arithmetic -progressive",
        "-quality 3",
    ],
)
def test_every_coding(coding):
    check(cjpeg(coding), BOXES, "-k", "sobel")


@pytest.mark.parametrize("transform", [0, 2], ids=["cmyk", "ycck"])
def test_ink(transform):
    file = cmyk_jpeg(PIXELS, subsampling=2)
    at = file.index(b"Adobe") + 11
    check(file[:at] + bytes([transform]) + file[at + 1 :], BOXES, "-k", "gauss:2")


@pytest.mark.parametrize(
    "options", ["--progressive", "--optimize", "--strip", "--subsample=420", "--quality=75"]
)
def test_options_that_leave_the_coding(options):
    output = check(jpeg(PIXELS), BOXES, "-k", "gauss:2", options)
    assert ("progressive" in opened(output).info) == (options == "--progressive")


@pytest.mark.parametrize("options", ["--quality=74", "--subsample=422", "--gray"])
def test_another_coding_is_made_from_pixels(options):
    arguments = jpeg(PIXELS), BOXES, "-k", "gauss:2", options
    assert redact(*arguments).stdout == coded_anew(*arguments)


def test_so_is_a_coding_that_cannot_be_written():
    table = segment(DQT, b"\x10" + struct.pack(">H", 9000) * 64)
    for file in cjpeg("-scans apart -sample 4x4"), jpeg(PIXELS).replace(SCAN, table + SCAN):
        assert redact(file, BOXES, "-kgauss5").stdout == coded_anew(file, BOXES, "-kgauss5")


@pytest.mark.parametrize(
    "options",
    [
        "-kgauss5",
        "-kgauss:25",
        "-kfill:#c04020",
        "-kpixelate:50",
        "-kpixelate:30% -kgauss:45%",
        "-kmedian:5 -kbox:3,61",
        "-kgauss:3 --border=wrap",
        "-kemboss --optimize",
    ],
)
def test_many_bands(options):
    file = jpeg(random_pixels(701, 903, 3), quality=30)
    boxes = [(0, 0, 40, 1), (16, 112, 32, 32), (650, 100, 51, 700), (5, 890, 300, 13)]
    boxes += [(20 * i, 300 + 23 * i, 60, 60) for i in range(12)]
    output = check(file, boxes, "-j1", *options.split())
    assert redact(file, boxes, "-j5", *options.split()).stdout == output


@pytest.mark.parametrize("orientation", range(2, 9))
def test_regions_follow_the_displayed_picture(orientation):
    exif = Image.Exif()
    exif[0x112] = orientation
    file = jpeg(PIXELS, exif=exif.tobytes())
    output = redact(file, [(3, 5, 20, 9)], "-k", "fill").stdout
    x, y, w, h = (5, 3, 9, 20) if orientation > 4 else (3, 5, 20, 9)
    x = 83 - x - w if orientation in (2, 3, 7, 8) else x
    y = 61 - y - h if orientation in (3, 4, 6, 7) else y
    assert np.array_equal(mcus(output) != mcus(file), touched(file, [(x, y, w, h)]))
    assert opened(output).getexif()[0x112] == orientation


def with_size(file, width, height):
    [header] = segments(file, SOF0)
    return file.replace(header, header[:1] + struct.pack(">HH", height, width) + header[5:])


@pytest.mark.parametrize("options", [[], ["--optimize"]])
def test_nothing_survives_beyond_the_edges(options):
    """As after a lossless crop, the last MCUs hold more of the scene than is shown."""
    file = with_size(jpeg(random_pixels(64, 64, 3), quality=95), 51, 53)
    output = redact(file, [(32, 32, 19, 21)], "-k", "fill", *options).stdout
    assert pixels_of(with_size(file, 64, 64))[33:, 33:].max() > 200
    assert pixels_of(with_size(output, 64, 64))[33:, 33:].max() == 0


def test_coefficients_without_a_standard_code_are_clamped():
    """One block of 16384, 8192 and zeros, under codes of its own."""
    codes = b"\x00\x01" + bytes(15) + b"\x0f\x10\x00\x02" + bytes(14) + b"\x0e\x00"
    bits = f"0{16384:b}00{8192:b}01" + "0" + f"{32767 - 16384:015b}" + "01" + "1111"
    file = jpeg(np.zeros((8, 16, 1), np.uint8), quality=100)
    header, scan = file.split(SCAN)
    data = int(bits, 2).to_bytes(len(bits) // 8, "big").replace(b"\xff", b"\xff\0")
    file = header + segment(0xC4, codes) + SCAN + scan[:8] + data + EOI
    output = redact(file, [(8, 0, 8, 8)], "-kidentity").stdout
    row = pixels_of(convert(output, "-fpnm").stdout)[0, :8, 0]
    expected = 128 + 1023 / 8 + 1023 / 32**0.5 * np.cos((np.arange(8) + 0.5) * np.pi / 8)
    assert np.abs(row - expected.clip(0, 255)).max() <= 1


def test_each_frame_of_a_stream():
    frames = [cjpeg(coding) for coding in ("-sample 2x1", "-progressive", "-grayscale")]
    expected = b"".join(redact(frame, BOXES, "-kgauss5").stdout for frame in frames)
    assert redact(b"".join(frames), BOXES, "-kgauss5", "-j3").stdout == expected


@pytest.mark.parametrize("coding", ["-baseline", "-progressive", "-arithmetic"])
def test_damage_far_from_the_regions_has_its_usual_verdict(coding):
    whole = cjpeg(coding)
    for file, status in (whole[:-40], 1), (whole[:-2], int(coding == "-arithmetic")):
        Path("in.jpg").write_bytes(file)
        usual = gpufilter("-kgauss5", "in.jpg", "usual.jpg", status=status)
        result = gpufilter("-kgauss5", "--region=4x4+0+0", "in.jpg", "out.jpg", status=status)
        assert result.stderr == usual.stderr != b""
        assert Path("out.jpg").exists() == (status == 0)


@pytest.mark.parametrize("subsampling", ["4:4:4", "4:2:2", "4:2:0"])
def test_what_was_painted_over_leaves_no_trace(subsampling):
    other = PIXELS.copy()
    other[16:, 48:] = random_pixels(35, 45, 3, seed=1)
    files = [jpeg(pixels, subsampling=subsampling) for pixels in (PIXELS, other)]
    outputs = {redact(file, [(48, 16, 35, 45)], "-kfill").stdout for file in files}
    assert len(set(files)) == 2 and len(outputs) == 1


@pytest.mark.parametrize("coding", ["-baseline", "-progressive"])
def test_boxes_from_a_table_and_a_picture_without_any(coding):
    file = cjpeg(coding)
    for name in "a.jpg", "b.jpg":
        Path(name).write_bytes(file)
    rows = ["a.jpg,{},{},{},{}\n".format(*box) for box in BOXES]
    Path("boxes.csv").write_text("".join(["file,x,y,w,h\n", *rows]))
    gpufilter("-kpixelate:20%", "--regions=boxes.csv", "-dout", "a.jpg", "b.jpg")
    assert Path("out/a.jpg").read_bytes() == check(file, BOXES, "-kpixelate:20%")
    assert np.array_equal(mcus(Path("out/b.jpg").read_bytes()), mcus(file))
