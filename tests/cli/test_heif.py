"""HEIC and AVIF, as heif-enc and avifenc write them and as avifdec reads ours."""

import os
import shutil
import struct
import subprocess
from pathlib import Path

import numpy as np
import profile_files as p
import pytest
from PIL import Image, ImageOps
from profile_files import DISPLAY_P3, as_seen, in_srgb
from program import (
    failure,
    file_bytes,
    files_below,
    gpufilter,
    opened,
    pixels_of,
    random_pixels,
    require_formats,
    written_as,
)

XMP = b'<x:xmpmeta><d tiff:Orientation="6" dc:title="Harbour"/></x:xmpmeta>'


@pytest.fixture(autouse=True)
def needs_libheif():
    require_formats("avif", "icc")


def scene(width=64, height=48, channels=3):
    """Smooth, so that subsampling costs little, and unlike itself in every other orientation."""
    y, x = np.mgrid[0 : 1 : height * 1j, 0 : 1 : width * 1j]
    planes = 10 + 235 * x, 240 - 220 * y, 30 + 200 * x * y, 255 - 190 * x
    return np.dstack(planes[:channels]).round().astype(np.uint8)


def tool(*command):
    if not shutil.which(command[0]):
        pytest.skip(f"needs {command[0]}")
    return subprocess.run(command, check=True, capture_output=True).stdout.decode()


def avifenc(pixels, *options):
    Path("plain.png").write_bytes(file_bytes(pixels))
    tool("avifenc", "-s", "10", "--min", "0", "--max", "0", *options, "plain.png", "made.avif")
    return Path("made.avif").read_bytes()


def heif_enc(file, *options):
    source = Path("plain.jpg" if file.startswith(b"\xff") else "plain.png")
    source.write_bytes(file)
    tool("heif-enc", "-q90", "-p", "preset=ultrafast", *options, source, "-o", "made.heic")
    return Path("made.heic").read_bytes()


def avifdec(file):
    """The pixels as they are stored, and what it says of the file."""
    Path("ours.avif").write_bytes(file)
    said = tool("avifdec", "-d", "8", "ours.avif", "theirs.png")
    return pixels_of("theirs.png"), " ".join(said.split())


def read(file, *options):
    return pixels_of(written_as(file, "png", *options).stdout)


def distance(one, other):
    one, other = np.asarray(one, int), np.asarray(other, int)
    assert one.shape == other.shape
    return np.abs(one - other).mean()


def exif_for(orientation):
    exif = Image.Exif()
    exif.update({274: orientation, 315: "Ann"})
    return exif.tobytes()


@pytest.mark.parametrize("size", [(64, 48), (67, 45), (9, 7)], ids=str)
@pytest.mark.parametrize("channels", [1, 3, 4])
def test_heic(size, channels):
    pixels = scene(67, 48, channels)[: size[1], : size[0]]
    result = written_as(heif_enc(file_bytes(pixels), "-t", "8"), "png")
    assert distance(pixels_of(result.stdout), pixels) < 2 and not result.stderr


@pytest.mark.parametrize("depth", ["8", "10", "12"])
@pytest.mark.parametrize("range", ["full", "limited"])
@pytest.mark.parametrize(("chroma", "matrix"), [("420", 1), ("420", 6), ("422", 9), ("444", 1)])
def test_each_coding_of_colours(chroma, matrix, range, depth):
    pixels = scene(131, 97)
    file = avifenc(pixels, "-y", chroma, "-d", depth, "-r", range, "--cicp", f"1/13/{matrix}")
    result = written_as(file, "png")
    assert distance(pixels_of(result.stdout), pixels) < (1 if chroma == "444" else 1.5)
    assert (b"rounded to 8" in result.stderr) == (depth != "8")


@pytest.mark.parametrize("depth", ["8", "10"])
@pytest.mark.parametrize("range", ["full", "limited"])
@pytest.mark.parametrize(("grid", "channels"), [("1x1", 1), ("1x1", 2), ("2x1", 1)])
def test_gray(grid, channels, range, depth):
    pixels = scene(128, 64, channels)
    file = avifenc(pixels, "-y", "400", "-d", depth, "-r", range, "-g", grid)
    assert distance(read(file), pixels) < 0.6


@pytest.mark.parametrize(
    "options", ["-y 420", "-y 444 -r limited --cicp 1/13/1", "--irot 1", "-d 10"]
)
def test_a_grid_of_tiles(options):
    pixels = scene(192, 128, 4)
    result = read(avifenc(pixels, "-g", "3x2", *options.split()))
    assert distance(result, np.rot90(pixels, "irot" in options)) < 1


@pytest.mark.parametrize("depth", ["8", "10"])
def test_premultiplied_alpha_is_made_straight(depth):
    pixels = scene(channels=4)
    assert distance(read(avifenc(pixels, "-p", "-d", depth)), pixels) < 1


def test_dark_deep_samples_need_no_range_and_take_one():
    pixels = scene() // 20
    file = avifenc(pixels, "-d", "10")
    assert distance(read(file), pixels) < 0.5
    assert distance(read(file, "--range=0,102.3"), pixels * 10) < 3


@pytest.mark.parametrize(("turns", "mirror"), [(0, None), (3, None), (1, 0), (2, 1)])
@pytest.mark.parametrize("channels", [3, 4])
def test_a_picture_is_turned_once_and_by_its_boxes(turns, mirror, channels):
    """avifenc gives the alpha no such boxes."""
    pixels = scene(131, 97, channels)
    Path("exif").write_bytes(exif_for(6)[6:])
    Path("xmp").write_bytes(XMP)
    options = ["--irot", str(turns), *([] if mirror is None else ["--imir", str(mirror)])]
    file = avifenc(pixels, "-y", "420", "--exif", "exif", "--xmp", "xmp", *options)
    expected = (
        np.rot90(pixels, turns) if mirror is None else np.flip(np.rot90(pixels, turns), mirror)
    )
    result = opened(written_as(file, "png").stdout)
    assert distance(result, expected) < 1.5 and distance(read(file, "-kfit:999"), expected) < 1.5
    assert dict(result.getexif()) == {274: 1, 315: "Ann"}
    assert result.text["XML:com.adobe.xmp"] == XMP.decode().replace("6", "1")


def test_a_clean_aperture_is_cut_out():
    pixels = scene(channels=4)
    file = avifenc(pixels, "--crop", "10,4,30,20", "--irot", "1")
    assert distance(read(file), np.rot90(pixels[4:24, 10:40])) < 1
    assert "aperture" in failure(file.replace(b"clap\0\0\0\x1e", b"clap\0\0\1\x1e"))


def test_a_folder_from_a_phone():
    photo = file_bytes(scene(), "JPEG", quality=98, icc_profile=DISPLAY_P3, exif=exif_for(1))
    Path("in").mkdir()
    Path("in/a.HEIC").write_bytes(heif_enc(photo))
    Path("in/b.avif").write_bytes(avifenc(scene()))
    options = "-kfit:1600", "--srgb", "--metadata=rights", "-r", "-d", "out", "in"
    assert not gpufilter(*options).stderr
    files = files_below("out")
    assert sorted(files) == ["a.jpg", "b.avif"]
    assert distance(pixels_of(files["a.jpg"]), as_seen(photo)) < 3
    assert dict(opened(files["a.jpg"]).getexif()) == {315: "Ann"}


@pytest.mark.parametrize("options", ["-fpng", "-fjpeg -q100", "-fpng --srgb"])
def test_colour_that_only_nclx_states(options):
    file = avifenc(scene(), "--cicp", "12/13/6")
    result = gpufilter(*options.split(), "-", "-", input=file)
    assert distance(as_seen(result.stdout), in_srgb(Image.fromarray(scene()), DISPLAY_P3)) < 1
    assert not result.stderr


@pytest.mark.parametrize(("transfer", "name"), [(16, "PQ"), (18, "HLG")])
def test_hdr_stays_hdr_or_is_refused(transfer, name):
    file = avifenc(scene(), "-d", "10", "--cicp", f"9/{transfer}/9")
    assert name in failure(file, output="out.jpg")
    assert b"cICP" + bytes([9, transfer, 0, 1]) in written_as(file, "png").stdout
    assert (
        f"Primaries: 9 * Transfer Char. : {transfer}" in avifdec(written_as(file, "avif").stdout)[1]
    )


def without_nclx(file):
    assert b"colrnclx" in file
    return file.replace(b"colrnclx", b"freenclx")


@pytest.mark.parametrize("options", ["-d 8", "-d 12 -g 2x1", "plain.png"])
def test_colour_that_only_av1_states(options):
    """A second picture makes an animation, whose stream has a longer header."""

    def stating(points, pixels, *more):
        return without_nclx(avifenc(pixels, "--cicp", points, *more, *options.split()))

    colours, gray = scene(128, 64), scene(128, 64, 1)
    assert "PQ" in failure(stating("9/16/9", colours), output="out.jpg")
    assert b"cICP\x0c\x0d" in written_as(stating("12/13/6", colours), "png").stdout
    assert b"cICP" not in written_as(stating("5/6/6", colours), "png").stdout
    narrow = stating("1/13/6", gray, "-y", "400", "-r", "limited")
    assert distance(read(narrow)[..., :1], gray) < 0.6


def test_colour_that_only_hevc_states():
    options = "-p", "x265:colorprim=bt2020", "-p", "x265:transfer=arib-std-b67"
    file = heif_enc(file_bytes(scene()), *options).replace(b"colrnclx", b"freenclx")
    assert "HLG" in failure(file, output="out.jpg")
    assert b"cICP\x09\x12" in written_as(file, "png").stdout


def test_further_pictures_get_a_warning():
    Path("second.png").write_bytes(file_bytes(scene()[::-1]))
    for file in avifenc(scene(), "second.png"), heif_enc(file_bytes(scene()), "second.png"):
        result = written_as(file, "png")
        assert b"only the primary picture" in result.stderr
        assert distance(pixels_of(result.stdout)[..., :3], scene()[::-1]) < 2


@pytest.mark.parametrize(
    ("kind", "name"),
    [(b"urn:mpeg:hevc:2015:auxid:2", b"depth map"), (b"urn:com:apple:photo:2020:g", b"gain map")],
)
def test_an_attached_map_is_dropped_with_a_warning(kind, name):
    file = heif_enc(file_bytes(scene(channels=4))).replace(b"urn:mpeg:hevc:2015:auxid:1", kind)
    result = written_as(file, "png")
    assert name in result.stderr and distance(pixels_of(result.stdout), scene()) < 2


def test_a_damaged_file_fails():
    grid = avifenc(scene(128, 64), "-g", "2x1")
    for file in heif_enc(file_bytes(scene())), grid:
        for size in 14, 100, len(file) - 1:
            assert "truncated" in failure(file[:size])
        assert "cannot read" in failure(file.replace(b"iloc", b"junk"))
    last_tile = grid.rindex(b"\x12\0\x0a")
    assert "cannot read" in failure(grid[:last_tile].ljust(len(grid), b"\xff"))


@pytest.mark.parametrize(
    ("size", "message"), [((60000, 60000), "limit|exceed"), ((32, 24), "corrupt|cannot read")]
)
def test_a_false_size_fails(size, message):
    file = avifenc(scene()).replace(struct.pack(">2I", 64, 48), struct.pack(">2I", *size))
    assert any(word in failure(file) for word in message.split("|"))


def test_a_stream_far_larger_than_its_boxes_state_is_not_decoded():
    """It fails before the output is opened."""
    pixels = np.zeros((64, 4224, 3), np.uint8)
    for file in avifenc(pixels), heif_enc(file_bytes(pixels)):
        lying = file.replace(struct.pack(">2I", 4224, 64), struct.pack(">2I", 64, 64))
        assert "not as its header says" in failure(lying, output="absent/out.png")


def test_the_limit_on_pixels():
    assert "--max-pixels" in failure(avifenc(scene(), "--crop", "0,0,8,8"), "--max-pixels=999")


def test_an_output_that_was_cut_is_kept_with_a_warning():
    Path("in.png").write_bytes(file_bytes(scene()))
    gpufilter("in.png", "out.avif")
    assert not gpufilter("-n", "in.png", "out.avif").stderr
    whole = Path("out.avif").read_bytes()
    for cut in whole[:-1], whole[: whole.index(b"mdat") - 4], whole[:99].ljust(len(whole), b"\0"):
        Path("out.avif").write_bytes(cut)
        assert b"cut short" in gpufilter("-n", "in.png", "out.avif").stderr
        assert Path("out.avif").read_bytes() == cut


def test_a_library_that_does_not_load_is_named():
    Path("libheif.so.1").touch()
    Path("in.avif").write_bytes(avifenc(scene()))
    environment = {**os.environ, "LD_LIBRARY_PATH": str(Path.cwd())}
    gpufilter("plain.png", "out.jpg", env=environment)
    for names in ("in.avif", "out.png"), ("plain.png", "out.avif"):
        assert b"cannot load libheif.so.1" in gpufilter(*names, env=environment, status=1).stderr


def test_what_follows_the_file():
    file = avifenc(scene())
    assert written_as(file * 2, "pnm").stdout == written_as(file, "pnm").stdout * 2
    assert b"behind the picture's end" in written_as(file + b"\1\2\3" * 9, "png").stderr
    assert b"video is dropped" in written_as(file + b"\0\0\0\x0cmpvdfilm", "png").stderr


@pytest.mark.parametrize("channels", [1, 2, 3, 4])
@pytest.mark.parametrize("size", [(67, 45), (1, 1)], ids=str)
def test_avif_is_written(size, channels):
    pixels = scene(67, 45, channels)[: size[1], : size[0]]
    file = written_as(file_bytes(pixels), "avif").stdout
    expected = np.asarray(opened(file_bytes(pixels)).convert("RGBA"))
    for result in avifdec(file)[0], read(file):
        result = np.asarray(opened(file_bytes(result)).convert("RGBA"))
        assert distance(result, expected) < 2 and np.array_equal(result[..., 3], expected[..., 3])


@pytest.mark.parametrize("channels", [1, 3, 4])
def test_lossless_avif(channels):
    pixels = random_pixels(21, 13, channels)
    file = written_as(file_bytes(pixels), "avif", "--lossless").stdout
    for result in avifdec(file)[0], read(file):
        assert np.array_equal(result[..., :channels], pixels)


def test_avifs_quality_and_chroma():
    def written(*options):
        return written_as(file_bytes(random_pixels(32, 32, 3)), "avif", *options).stdout

    usual = written()
    assert usual == written("-q60", "-j1") and len(written("-q20")) < len(usual)
    assert "YUV420" in avifdec(usual)[1] and "YUV444" in avifdec(written("-q90"))[1]
    assert "YUV422" in avifdec(written("--subsample=422"))[1]


@pytest.mark.parametrize("orientation", [1, 2, 6])
def test_avif_is_upright_and_keeps_the_metadata(orientation):
    source = file_bytes(scene(), exif=exif_for(orientation), icc_profile=DISPLAY_P3)
    file = written_as(source, "avif").stdout
    assert "Transformations: None" in avifdec(file)[1] and exif_for(6)[6:] not in file
    result = opened(written_as(file, "png").stdout)
    assert distance(result, ImageOps.exif_transpose(opened(source))) < 3
    assert (dict(result.getexif()), result.info["icc_profile"]) == (
        {274: 1, 315: "Ann"},
        DISPLAY_P3,
    )


def test_gray_avif_keeps_its_profile():
    icc = p.gray_profile(p.power(1))
    file = written_as(file_bytes(scene(channels=1), icc_profile=icc), "avif").stdout
    result = opened(written_as(file, "png").stdout)
    assert (result.mode, result.info["icc_profile"]) == ("L", icc)


def converted(file, *options):
    return gpufilter("-f", "avif", *options, "-", "-", input=file).stdout


@pytest.mark.parametrize(
    ("channels", "options"),
    [
        (3, "--lossless"),
        (3, "--min 20 --max 30 -y 420"),
        (1, "-y 400"),
        (4, "--min 20 --max 30 -p"),
        (4, "--min 20 --max 30 -g 3x2 --irot 1 --imir 0"),
        (3, "-d 10 --cicp 9/16/9"),
    ],
)
def test_an_avif_that_is_only_converted_keeps_its_coded_picture(channels, options):
    pixels = scene(192, 128, channels) ^ random_pixels(192, 128, channels) // 32
    Path("exif").write_bytes(exif_for(6)[6:])
    Path("xmp").write_bytes(XMP)
    file = avifenc(pixels, "--exif", "exif", "--xmp", "xmp", *options.split())
    theirs, said = avifdec(file)
    for choice, words in ("all", [b"Ann", b"Harbour"]), ("none", []):
        Path("a.avif").write_bytes(file)
        assert not gpufilter(f"--metadata={choice}", "--in-place", "a.avif").stderr
        result = Path("a.avif").read_bytes()
        assert [word for word in (b"Ann", b"Harbour") if word in result] == words
        assert len(result) < len(file) + 100 and np.array_equal(read(result), read(file))
        ours, says = avifdec(result)
        assert np.array_equal(ours, theirs)
        assert says.split("ICC")[0] == said.split("ICC")[0]
        assert ("Harbour" in str(opened(written_as(result, "png").stdout).info)) == bool(words)
    assert converted(file, "-q60") != converted(file)


def test_only_the_primary_picture_of_a_converted_avif_passes():
    source = file_bytes(random_pixels(128, 96, 3), icc_profile=DISPLAY_P3)
    Path("plain.png").write_bytes(source)
    tool("heif-enc", "-A", "-t", "64", "-p", "speed=9", "plain.png", "-o", "made.avif")
    file = Path("made.avif").read_bytes()
    result = converted(file, "--strip")
    assert (file.count(b"av01"), result.count(b"av01")) == (2, 1)
    assert np.array_equal(read(result), read(file)) and DISPLAY_P3 in result


def test_what_an_aperture_hides_does_not_pass_and_nothing_else_is_lost():
    file = avifenc(random_pixels(64, 48, 3), "--crop", "10,4,30,20")
    result = converted(file, "--strip")
    assert np.array_equal(avifdec(result)[0], read(file))


def test_a_lossless_avif_stays_lossless():
    pixels = random_pixels(21, 13, 3)
    file = avifenc(pixels, "--lossless")
    assert np.array_equal(read(written_as(file, "avif", "-kflip:v").stdout), pixels[::-1])
    assert "YUV420" in avifdec(written_as(file, "avif", "-kflip:v", "-q60").stdout)[1]
