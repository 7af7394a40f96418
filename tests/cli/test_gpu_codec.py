"""Whatever the file and the chain, the GPU's JPEG codec gives what the CPU's does."""

import re
import struct

import numpy as np
import pytest
from faults import with_faults
from gpu_programs import (
    BOTH,
    DECODED,
    ENCODED,
    FAKE_GPU,
    JPEG_TO_PNG,
    PNG_TO_JPEG,
    compare_codecs,
    compare_codecs_on_damage,
    usable,
)
from jpeg_files import (
    APP1,
    APP2,
    COM,
    DHT,
    EOI,
    SOF0,
    XMP_PREFIX,
    cmyk_jpeg,
    jpeg,
    scene,
    segment,
    segments,
    tool,
    with_segments,
)
from PIL import Image
from program import PROGRAM, SOURCE_ROOT, file_bytes, random_pixels, require_formats
from test_jpeg import ATTACHMENTS, resized
from test_png import chunk, png, with_bad_crc
from tiff_files import page, tiff

RESTART = re.compile(rb"\xff[\xd0-\xd7]")
HALF_A_PROFILE = segment(APP2, b"ICC_PROFILE\0\1\2" + bytes(200))


@pytest.fixture(params=[FAKE_GPU, PROGRAM], ids=["fake", "real"])
def program(request):
    return usable(request.param)


def cjpeg(*options, width=150, height=90):
    return tool("cjpeg", *options, input=file_bytes(scene(width, height), "PPM"))


def exif_for(orientation):
    exif = Image.Exif()
    exif.update({0x0112: orientation, 0x013B: "An artist"})
    return exif


def common_files():
    tables = [list(range(2, 66)), list(range(3, 131, 2))]
    files = {
        "grey.jpg": jpeg(scene(131, 77, 1), quality=92),
        "optimised.jpg": jpeg(scene(400, 300), quality=85, optimize=True),
        "own-tables.jpg": jpeg(scene(99, 101), qtables=tables),
        "one-table.jpg": jpeg(scene(99, 101), qtables=tables[:1]),
    }
    for sampling in "4:4:4", "4:2:2", "4:2:0":
        for width, height in (256, 128), (201, 133), (17, 9), (1, 1):
            name = f"{sampling.replace(':', '')}-{width}x{height}.jpg"
            files[name] = jpeg(scene(width, height), quality=95, subsampling=sampling)
    return files


@pytest.mark.parametrize(
    "options",
    [[], ["-q1"], ["-q88"], ["-q100"], ["--optimize"], ["--progressive"], ["--progressive", "-q1"]],
    ids=" ".join,
)
def test_common_files(program, options):
    files = common_files()
    batch = compare_codecs(program, files, *options)
    assert batch.halves() == dict.fromkeys(files, BOTH)
    assert not batch.messages()


def test_rarer_codings(program):
    plain, restarts = jpeg(), cjpeg("-restart", "3B")
    for table in segments(plain, DHT):
        plain = plain.replace(segment(DHT, table), b"")
    next_restart = 0xD0 + len(RESTART.findall(restarts)) % 8
    files = {f"{s}.jpg": cjpeg("-sample", s) for s in ("1x2", "2x2,2x1,1x1", "1x1,2x2,2x2")}
    files |= {
        "grey-2x2.jpg": cjpeg("-grayscale", "-sample", "2x2"),
        "wide-steps.jpg": cjpeg("-quality", "3"),
        "motion-jpeg.jpg": plain,
        "restart-rows.jpg": cjpeg("-restart", "1"),
        "restart-each.jpg": cjpeg("-restart", "1B", "-optimize"),
        "restart-blocks.jpg": restarts,
        "restart-last.jpg": restarts[:-2] + bytes([0xFF, next_restart]) + EOI,
        "restart-wrong-last.jpg": restarts[:-2] + bytes([0xFF, next_restart ^ 1]) + EOI,
        "fill.jpg": RESTART.sub(lambda m: b"\xff\xff" + m[0], restarts)[:-2] + b"\xff" * 5 + EOI,
        "padded.jpg": jpeg() + bytes(500),
        "no-extension": jpeg(),
        "misnamed.png": jpeg(),
    }
    batch = compare_codecs(program, files, "-fjpeg")
    assert batch.halves() == dict.fromkeys(files, BOTH)


def test_files_of_several_scans(program, tmp_path):
    (tmp_path / "three").write_text("0; 1; 2;")
    (tmp_path / "two").write_text("0; 1 2;")
    files = {
        "progressive.jpg": jpeg(progressive=True),
        "grey-progressive.jpg": jpeg(scene(65, 99, 1), progressive=True),
        "restarts.jpg": cjpeg("-progressive", "-restart", "1"),
        "tagged.jpg": jpeg(progressive=True, exif=exif_for(6), comment=b"a comment"),
        "three-scans.jpg": cjpeg("-scans", "three"),
        "two-scans.jpg": cjpeg("-scans", "two"),
        "plain.jpg": jpeg(),
    }
    assert compare_codecs(program, files).halves() == dict.fromkeys(files, BOTH)


def test_files_that_only_the_cpu_decodes(program):
    progressive = jpeg(progressive=True)
    last_scan = progressive.rindex(b"\xff\xda")
    number_of_lines = segment(0xDC, struct.pack(">H", 61))
    encoded = {
        "arithmetic.jpg": cjpeg("-arithmetic"),
        "arithmetic-progressive.jpg": cjpeg("-arithmetic", "-progressive"),
        "dnl.jpg": resized(jpeg(), 83, 0)[:-2] + number_of_lines + EOI,
    }
    untouched = {f"{s}.jpg": cjpeg("-sample", s) for s in ("4x1", "4x2", "3x1")} | {
        "cmyk.jpg": cmyk_jpeg(scene()),
        "rgb.jpg": cjpeg("-rgb"),
        "late-comment.jpg": jpeg()[:-2] + segment(COM, b"behind the pixels") + EOI,
        "comment-between-scans.jpg": segment(COM, b"between").join(
            [progressive[:last_scan], progressive[last_scan:]]
        ),
        "no-end.jpg": jpeg()[:-2],
        "stray-bytes.jpg": jpeg()[:-2] + b"stray bytes, and many of them" + EOI,
        "frames.jpg": jpeg() * 3,
        "picture.ppm": file_bytes(scene(), "PPM"),
    }
    batch = compare_codecs(program, encoded | untouched | {"plain.jpg": jpeg()})
    assert batch.halves() == dict.fromkeys(encoded, ENCODED) | {"plain.jpg": BOTH}
    assert batch.messages().keys() == {"no-end", "stray-bytes", "frames"}


def test_noise_that_outgrows_its_room_and_flat_pictures_that_settle_slowly(program):
    noise = random_pixels(200, 120, 3) // 128 * 255
    files = {
        "noise.jpg": jpeg(noise, quality=100, subsampling=0),
        "flat.jpg": jpeg(np.full((900, 1200, 3), 77, np.uint8)),
        "plain.jpg": jpeg(),
    }
    batch = compare_codecs(program, files, "-k", "unsharp:1,50", "-q100")
    assert batch.named("ok") == files.keys()
    assert "plain.jpg" in batch.coded_on_gpu()


@pytest.mark.parametrize("options", [["-fpng"], ["-fpng", "-z6"], ["-fpnm"]], ids=" ".join)
def test_other_outputs(program, options):
    files = common_files() | {
        "turned.jpg": jpeg(exif=exif_for(6), dpi=(300, 300), comment="a note"),
        "many-strips.jpg": jpeg(scene(700, 500)),
    }
    halves = JPEG_TO_PNG if options == ["-fpng"] else DECODED
    assert compare_codecs(program, files, *options).halves() == dict.fromkeys(files, halves)


def pictures_for_encoding():
    deep = np.random.default_rng(0).integers(1 << 16, size=(9, 11, 3))
    damaged_text = with_bad_crc(chunk(b"tEXt", b"Title\0damaged"))
    large_xmp = chunk(b"iTXt", b"XML:com.adobe.xmp\0\0\0\0\0" + b"<x/>" * 20000)
    turn = chunk(b"eXIf", exif_for(6).tobytes()[6:])
    return {f"{channels}.png": file_bytes(scene(83, 61, channels)) for channels in (1, 2, 3, 4)} | {
        "colour.ppm": file_bytes(scene(), "PPM"),
        "grey.pgm": file_bytes(scene(33, 17, 1), "PPM"),
        "deep.png": png(samples=deep, depth=16),
        "interlaced.png": png(interlaced=True),
        "late-text.png": png(after=chunk(b"tEXt", b"Comment\0late")),
        "late-turn.png": png(after=turn),
        "late-damage.png": png(after=with_bad_crc(turn)),
        "no-end.png": png()[:-12],
    }, png(damaged_text + large_xmp, samples=deep, depth=16)[:-12]


@pytest.mark.parametrize(
    "options", [[], ["--background=#204080", "--strip", "--progressive"]], ids=" ".join
)
def test_other_inputs(program, options):
    files, with_many_warnings = pictures_for_encoding()
    files["many-warnings.png"] = with_many_warnings
    batch = compare_codecs(program, files, "-fjpeg", *options)
    encoded = "colour.ppm", "grey.pgm", "deep.png", "interlaced.png", "many-warnings.png"
    expected = dict.fromkeys(files, PNG_TO_JPEG) | dict.fromkeys(encoded, ENCODED)
    del expected["no-end.png"]  # its end is looked for while it is packed, too late for one half
    assert batch.halves() == expected
    assert len(batch.messages()["many-warnings"]) == (3 if options else 4)


def turned_files():
    files = {f"turn-{i}.jpg": jpeg(scene(120, 70), exif=exif_for(i)) for i in range(1, 9)}
    return files | {"grey.jpg": jpeg(scene(131, 77, 1)), "444.jpg": jpeg(subsampling=0)}


@pytest.mark.parametrize(
    "chain",
    [
        "-k fit:50 -k unsharp",
        "-k cover:64 -k crop:33 --linear",
        "-k resize:300x,bicubic -k gauss:3 --border=reflect",
        "-k crop:40x30+7+9 -k sobel --gray",
        "-k sobel-x --region=40x30+3+5 --region=9x9+50+40 -q80",
        "-k gauss:9 --border=wrap",
        "-k emboss --border=constant:99 -fpnm",
        "-k clahe -k rotate:90 -k tophat:5 -k autocontrast:1",
        "-k equalize --region=40x30+3+5",
        "-k contain:300 -k pad:310,#08f -k overlay:LOGO,south,9",
    ],
)
def test_chains_in_every_orientation(program, chain):
    files = turned_files()
    words = (word.replace("LOGO", f"{SOURCE_ROOT}/test-images/logo.png") for word in chain.split())
    assert compare_codecs(program, files, *words).coded_on_gpu() == files.keys()


def with_huge_coefficients():
    """DC of 2047 and 4094, and AC of 8192 and -8192, which only codes of its own can hold."""
    codes = b"\x00\x01" + bytes(15) + b"\x0b\x10\x00\x02" + bytes(14) + b"\x0e\x00"
    bits = f"0{2047:b}00{8192:b}01" + f"0{2047:b}00{8191:014b}01" + "1111"
    header, scan = jpeg(np.zeros((8, 16, 1), np.uint8), quality=100).split(b"\xff\xda")
    data = int(bits, 2).to_bytes(len(bits) // 8, "big").replace(b"\xff", b"\xff\0")
    return header + segment(DHT, codes) + b"\xff\xda" + scan[:8] + data + EOI


@pytest.mark.parametrize("options", [[], ["--optimize"], ["--progressive"]], ids=" ".join)
def test_a_conversion_keeps_all_blocks(program, options):
    files = common_files() | {
        "grey-2x2.jpg": cjpeg("-grayscale", "-sample", "2x2"),
        "wide-steps.jpg": cjpeg("-quality", "3"),
        "huge.jpg": with_huge_coefficients(),
        "progressive.jpg": jpeg(scene(131, 77), progressive=True),
    }
    batch = compare_codecs(program, files, *options, steps=[])
    assert batch.halves() == dict.fromkeys(files, BOTH)


@pytest.mark.parametrize(
    "options",
    [
        "-k gauss:10% --region=40x30+3+5 --region=9x9+50+40",
        "-k gauss:3 --region=16x16+32+32 --optimize",
        "-k gauss:9 --border=wrap --region=99x99+60+50 --progressive",
        "-k pixelate:7 --region=31x22+17+31",
        "-k fill --region=1x1+47+48 --progressive",
    ],
)
def test_blocks_outside_regions_are_kept(program, options):
    files = turned_files() | {"1x2.jpg": cjpeg("-sample", "1x2")}
    files["progressive.jpg"] = jpeg(scene(131, 77), progressive=True)
    batch = compare_codecs(program, files, *options.split(), steps=[])
    assert batch.halves() == dict.fromkeys(files, BOTH)


def test_blocks_are_kept_among_a_thousand_regions(program):
    regions = [f"--region=2x3+{i * 37 % 399}+{i * i % 97 * 3}" for i in range(1000)]
    files = {"a.jpg": jpeg(scene(900, 300))}
    assert compare_codecs(program, files, *regions).halves() == {"a.jpg": BOTH}


@pytest.mark.parametrize("device", ["--codec=gpu", "--device=gpu"])
def test_blocks_that_only_the_cpu_decodes_are_kept_by_it(program, device):
    files = {"arithmetic.jpg": cjpeg("-arithmetic"), "4x1.jpg": cjpeg("-sample", "4x1")}
    assert not compare_codecs(program, files, "--region=40x30+3+5", on_gpu=[device]).coded_on_gpu()


@pytest.mark.parametrize("variant", ["looped", "unrolled", "fused", "tensor"])
def test_each_variant_runs_between_the_halves(program, variant):
    files = turned_files() | common_files()
    batch = compare_codecs(program, files, on_gpu=[f"--variant={variant}"])
    assert batch.halves() == dict.fromkeys(files, BOTH)
    assert {line["variant"] for line in batch.report.values()} == {variant}


@pytest.mark.parametrize("options", [[], ["--strip"], ["-k", "fit:40"]], ids=" ".join)
def test_metadata_and_attachments(program, options):
    tagged = jpeg(exif=exif_for(6), dpi=(300, 300), icc_profile=bytes(16) + b"RGB " * 40)
    files = {
        f"{name}.jpg": with_segments(jpeg(), HALF_A_PROFILE, header) + trailer
        for name, (header, trailer, _) in ATTACHMENTS.items()
    }
    files["tagged.jpg"] = with_segments(
        tagged, segment(COM, b"a comment"), segment(APP1, XMP_PREFIX + b"<x:xmpmeta/>")
    )
    batch = compare_codecs(program, files, *options)
    assert batch.halves() == dict.fromkeys(files, BOTH)
    assert len(batch.messages()["video"]) == 2


def test_bad_files_fail_as_on_the_cpu_and_spare_their_neighbours(program):
    good, progressive = jpeg(scene(200, 150), quality=95), jpeg(progressive=True)
    size = good.index(bytes([0xFF, SOF0])) + 5
    scan, middle = good.index(b"\xff\xda"), len(good) // 2
    bad = {
        "cut.jpg": good[:middle],
        "cut-and-ended.jpg": good[:middle] + EOI,
        "bad-codes.jpg": good[:middle] + b"\xff\x00" * 300 + good[middle + 600 :],
        "stray-restart.jpg": good[:middle] + b"\xff\xd3" + good[middle:],
        "scans-missing.jpg": progressive[: progressive.rindex(b"\xff\xda")] + EOI,
        "no-width.jpg": good[: size + 2] + bytes(2) + good[size + 4 :],
        "no-such-table.jpg": good[: scan + 6] + b"\x77" + good[scan + 7 :],
        "too-large.jpg": jpeg(scene(201, 150)),
        "empty.jpg": b"",
    }
    files = {}
    for name, content in bad.items():
        files |= {f"before-{name}": good, name: content, f"after-{name}": good}
    batch = compare_codecs(program, files, "--max-pixels=30000")
    assert batch.named("failed") == bad.keys()
    assert batch.coded_on_gpu() == files.keys() - bad.keys()


def damage(file, generator):
    """Mostly in the scan, since a damaged header seldom gets as far as the GPU."""
    start = file.index(b"\xff\xda") if generator.random() < 0.7 else 2
    at, length = generator.randrange(start, len(file)), generator.choice([1, 1, 2, 3, 9, 40])
    marker = bytes([0xFF, generator.choice(b"\x00\x01\xc4\xd0\xd1\xd7\xd8\xd9\xda\xdc\xfe\xff")])
    flipped = bytes([file[at] ^ 1 << generator.randrange(8)])
    return file[:at] + generator.choice(
        [
            *[flipped + file[at + 1 :]] * 4,
            generator.randbytes(length) + file[at + length :],
            generator.randbytes(length) + file[at:],
            bytes(length) + file[at + length :],
            marker + file[at:],
            file[at + length :],
            file[-2 - length : -2] + EOI,
            file[at:-2] + generator.randbytes(length) + EOI,
            EOI,
            b"",
        ]
    )


def test_thousands_of_damaged_files_among_sound_ones(program):
    sound = [jpeg(scene(40, 24), quality=95, subsampling=s, optimize=s == 1) for s in range(3)]
    sound += [jpeg(scene(33, 31, 1)), cjpeg("-restart", "2B", width=48, height=40)]
    compare_codecs_on_damage(program, sound, damage, "jpg", 3000)


@pytest.mark.parametrize("sampling", ["444", "422", "420"])
def test_a_chosen_subsampling(program, sampling):
    files = common_files()
    batch = compare_codecs(program, files, f"--subsample={sampling}")
    assert batch.halves() == dict.fromkeys(files, BOTH)


@pytest.mark.parametrize("options", ["-ftiff", "-fwebp", "-ftiff --gray --bilevel"])
def test_outputs_that_the_cpu_encodes(program, options):
    require_formats(options[2:6])
    files = {"turned.jpg": jpeg(exif=exif_for(6)), "many-strips.jpg": jpeg(scene(700, 500))}
    assert compare_codecs(program, files, *options.split()).halves() == dict.fromkeys(
        files, DECODED
    )


def test_tiff_and_webp_to_jpeg(program):
    require_formats("tiff", "webp")
    taken = {
        "a.tif": tiff(page(scene().astype(int) * 257, {65000: b"private"}, bits=16)),
        "b.webp": file_bytes(scene(), "WEBP", exif=exif_for(6)) + b"trailer",
    }
    left = {"pages.tif": tiff(page(scene()), page(scene())), "cut.tif": taken["a.tif"][:-9]}
    batch = compare_codecs(program, taken | left, "-fjpeg")
    assert batch.halves() == dict.fromkeys(taken, ENCODED)


@pytest.mark.parametrize("difference", ["dct", "chroma"])
def test_a_libjpeg_that_computes_other_pixels_codes_every_file(program, difference):
    variables = with_faults(libjpeg=difference)
    loaded = {name: variables[name] for name in ("LD_PRELOAD", "ASAN_OPTIONS", "FAULT_LIBJPEG")}
    files = {"a.jpg": jpeg(scene(99, 101), subsampling="4:2:0")}
    usual, other = compare_codecs(program, files), compare_codecs(program, files, **loaded)
    assert usual.coded_on_gpu() and not other.coded_on_gpu()
    assert usual.outputs != other.outputs


def test_a_libjpeg_with_other_progressive_scans_writes_those_itself(program):
    variables = with_faults(libjpeg="scans")
    loaded = {name: variables[name] for name in ("LD_PRELOAD", "ASAN_OPTIONS", "FAULT_LIBJPEG")}
    files = {"a.jpg": jpeg()}
    assert compare_codecs(program, files, "--progressive", **loaded).halves() == {"a.jpg": DECODED}
    assert compare_codecs(program, files, **loaded).halves() == {"a.jpg": BOTH}
