"""Whatever the file and the chain, the GPU's PNG codec gives what the CPU's does."""

import contextlib
import ctypes
import io
import struct
import zlib

import numpy as np
import pytest
from gpu_programs import (
    BOTH,
    FAKE_GPU,
    JPEG_TO_PNG,
    PNG_BOTH,
    PNG_DECODED,
    PNG_ENCODED,
    PNG_TO_JPEG,
    compare_codecs,
    compare_codecs_on_damage,
    usable,
)
from jpeg_files import jpeg, scene
from PIL import Image, ImageDraw
from program import PROGRAM, file_bytes, gpufilter, random_pixels, require_formats
from test_gpu_codec import exif_for
from test_png import (
    EXIF,
    GREY,
    IPTC,
    KEY,
    PALETTE,
    PIXELS,
    PROFILE,
    XMP,
    chunk,
    chunks_of,
    embedded,
    header,
    numbers,
    png,
    raw_profile,
    with_bad_crc,
)

END = chunk(b"IEND")


@pytest.fixture(params=[FAKE_GPU, PROGRAM], ids=["fake", "real"])
def program(request):
    return usable(request.param)


def saved(image, **options):
    stream = io.BytesIO()
    image.save(stream, "PNG", **options)
    return stream.getvalue()


def screenshot(width=400, height=300):
    image = Image.new("RGB", (width, height), "white")
    draw = ImageDraw.Draw(image)
    draw.rectangle((0, 0, width, 20), "navy")
    for y in range(24, height, 12):
        draw.text((y % 7, y), f"Line {y} of a window, which says much the same. " * 3, "black")
    return np.asarray(image)


def rows_of(file):
    return zlib.decompress(b"".join(data for name, data in chunks_of(file) if name == b"IDAT"))


def with_stream(file, stream):
    return file[: file.index(b"IDAT") - 4] + chunk(b"IDAT", stream) + END


def common_files():
    photo = Image.fromarray(scene(131, 77))
    files = {f"{channels}.png": file_bytes(scene(83, 61, channels)) for channels in (1, 2, 3, 4)}
    return files | {
        "pixel.png": file_bytes(scene(1, 1)),
        "screenshot.png": file_bytes(screenshot()),
        "palette.png": saved(photo.quantize(200)),
        "palette-alpha.png": saved(photo.quantize(99), transparency=bytes(range(0, 250, 5))),
        "grey-key.png": saved(photo.convert("L"), transparency=128),
        "colour-key.png": file_bytes(screenshot(99, 70), transparency=(255, 255, 255)),
    }


def test_files_of_pillow_and_of_the_program(program):
    large = scene(640, 300)
    files = common_files() | {
        f"level-{level}.png": file_bytes(large, compress_level=level) for level in (0, 1, 6)
    }
    files |= {
        "optimised.png": file_bytes(screenshot(), optimize=True),
        "flat.png": file_bytes(np.full((700, 900, 3), 77, np.uint8)),
        "noise.png": file_bytes(random_pixels(300, 200, 4)),
        "own.png": gpufilter("-kidentity", "-", "-", input=files["level-1.png"]).stdout,
        "no-extension": png(),
        "misnamed.jpg": png(),
    }
    batch = compare_codecs(program, files, "-fpng")
    assert batch.halves() == dict.fromkeys(files, PNG_BOTH)
    assert not batch.messages()


def test_noise_is_encoded_whatever_its_size(program):
    files = {f"{side}.png": file_bytes(random_pixels(side, side, 3)) for side in range(36, 80)}
    files["sampled-in-one-column.png"] = file_bytes(random_pixels(12, 2000, 3))
    batch = compare_codecs(program, files, "--region=1x1+0+0")  # so that it stays noise
    assert batch.halves() == dict.fromkeys(files, PNG_BOTH)


def by_libdeflate(data, level):
    try:
        library = ctypes.CDLL("libdeflate.so.0")
    except OSError:
        pytest.skip("needs libdeflate")
    library.libdeflate_alloc_compressor.restype = ctypes.c_void_p
    library.libdeflate_zlib_compress.restype = ctypes.c_size_t
    compressor = ctypes.c_void_p(library.libdeflate_alloc_compressor(level))
    assert compressor
    output = ctypes.create_string_buffer(2 * len(data) + 100)
    size = library.libdeflate_zlib_compress(
        compressor, data, ctypes.c_size_t(len(data)), output, ctypes.c_size_t(len(output))
    )
    library.libdeflate_free_compressor(compressor)
    return output.raw[:size]


def test_streams_of_libdeflate(program):
    pictures = scene(300, 200), screenshot(), random_pixels(99, 70, 2), scene(3, 2)
    files = {
        f"{i}-{level}.png": with_stream(file, by_libdeflate(rows_of(file), level))
        for i, file in enumerate(map(file_bytes, pictures))
        for level in (1, 3, 6, 9, 12)
    }
    assert compare_codecs(program, files).halves() == dict.fromkeys(files, PNG_BOTH)


def odd_files():
    text = chunk(b"tEXt", b"Title\0a title") + chunk(b"zTXt", b"Comment\0\0" + zlib.compress(b"a"))
    details = text + EXIF + raw_profile(b"iptc", IPTC)
    details += chunk(b"iTXt", b"XML:com.adobe.xmp\0\0\0\0\0" + XMP)
    colour = (
        embedded(PROFILE) + numbers(b"gAMA", 100000) + chunk(b"pHYs", bytes([0, 0, 9, 9] * 2 + [1]))
    )
    return {
        "early.png": png(colour + details),
        "late.png": png(after=details),
        "late-gamma.png": png(after=numbers(b"gAMA", 100000)),
        "damaged-text.png": png(with_bad_crc(text), with_bad_crc(text)),
        "damaged-exif.png": png(after=with_bad_crc(EXIF)),
        "damaged-key.png": png(with_bad_crc(KEY)),
        "late-key.png": png(after=KEY),
        "suggested-palette.png": png(chunk(b"PLTE", bytes(6))),
        "empty-chunks.png": png(chunk(b"IDAT"), chunk(b"IDAT")),
        "stray-data.png": png(after=text + chunk(b"IDAT", b"stray")),
        "animated.png": file_bytes(PIXELS, save_all=True, append_images=[Image.fromarray(~PIXELS)]),
        "padded.png": png() + bytes(500),
        "trailer.png": png() + b"a trailer",
        "second-picture.png": png() + jpeg(),
        "cut-end.png": png()[:-2],
        "cut-text.png": png(after=text)[:-20],
    }


@pytest.mark.parametrize("options", [[], ["--strip"], ["-k", "fit:7"], ["-fjpeg"]], ids=" ".join)
def test_metadata_animation_and_trailers(program, options):
    files = odd_files()
    batch = compare_codecs(program, files, *options)
    assert batch.halves() == dict.fromkeys(files, PNG_TO_JPEG if "-fjpeg" in options else PNG_BOTH)
    assert batch.messages().keys() >= {"animated", "late-key", "second-picture", "cut-end"}


@pytest.mark.parametrize("options", [[], ["--force"]], ids=" ".join)
def test_inputs_are_replaced_unless_something_is_lost(program, options):
    files = odd_files() | {"deep.png": png(samples=PIXELS.astype(int) * 200, depth=16)}
    del files["trailer.png"]  # the warning about dropped data names whichever file ends first
    batch = compare_codecs(program, files, "--in-place", "-j1", *options)
    refused = batch.named("failed")
    assert not refused if options else refused >= {"animated.png", "late-key.png", "deep.png"}
    assert {name for name in files if batch.outputs[name] == files[name]} == refused
    assert batch.coded_on_gpu() == files.keys() - refused


def test_files_that_only_the_cpu_decodes(program):
    grey, rows = PIXELS[..., :1], rows_of(png())
    encoded = {
        "deep.png": png(samples=PIXELS.astype(int) * 200, depth=16),
        "interlaced.png": png(interlaced=True),
        "one-bit.png": png(samples=grey % 2, depth=1, colour_type=GREY),
        "four-bits.png": png(chunk(b"PLTE", bytes(range(48))), b"", grey % 16, 4, PALETTE),
        "deep-key.png": png(chunk(b"tRNS", b"\1\2" * 3)),
    }
    untouched = {
        "frames.png": png() * 3,
        "no-end.png": png()[:-12],
        "no-checksum.png": with_stream(png(), zlib.compress(rows)[:-4]),
        "more-rows.png": with_stream(png(), zlib.compress(rows * 2)),
        "more-bytes.png": with_stream(png(), zlib.compress(rows) + b"more"),
        "short-palette.png": png(chunk(b"PLTE", bytes(range(48))), b"", grey, 8, PALETTE),
    }
    files = encoded | untouched | {"plain.png": png()}
    batch = compare_codecs(program, files)
    assert batch.halves() == dict.fromkeys(encoded, PNG_ENCODED) | {"plain.png": PNG_BOTH}
    assert batch.named("ok") == files.keys()


@pytest.mark.parametrize("options", ["-z0", "-z6", "--gray --bilevel", "-fpnm", "-ftiff"])
def test_outputs_that_the_cpu_encodes(program, options):
    if options == "-ftiff":
        require_formats("tiff")
    files = common_files()
    batch = compare_codecs(program, files, "--background=#204080", *options.split())
    assert batch.halves() == dict.fromkeys(files, PNG_DECODED)


@pytest.mark.parametrize(
    ("options", "from_png", "from_jpeg"),
    [([], PNG_BOTH, BOTH), (["-fjpeg"], PNG_TO_JPEG, BOTH), (["-fpng"], PNG_BOTH, JPEG_TO_PNG)],
    ids=["kept", "jpeg", "png"],
)
def test_both_formats_in_one_batch(program, options, from_png, from_jpeg):
    files, expected = {}, {}
    for i, (name, file) in enumerate(common_files().items()):
        files |= {name: file, f"photo-{i}.jpg": jpeg(scene(50 + i, 40, 1 + i % 2 * 2))}
        expected |= {name: from_png, f"photo-{i}.jpg": from_jpeg}
    assert compare_codecs(program, files, *options).halves() == expected


def turned_files():
    pictures = {i: scene(120, 70, 1 + i % 4) for i in range(1, 9)}
    return {f"turn-{i}.png": file_bytes(pictures[i], exif=exif_for(i)) for i in pictures}


@pytest.mark.parametrize(
    "chain",
    [
        "-k fit:50 -k unsharp",
        "-k cover:64 -k crop:33 --linear",
        "-k resize:300x,bicubic -k gauss:3 --border=reflect",
        "-k crop:40x30+7+9 -k sobel --gray",
        "-k sobel-x --region=40x30+3+5 --region=9x9+50+40",
        "-k gauss:9 --border=wrap",
        "-k fit:40 -fjpeg --background=#204080",
    ],
)
def test_chains_in_every_orientation(program, chain):
    files = turned_files() | {"palette.png": common_files()["palette-alpha.png"]}
    assert compare_codecs(program, files, *chain.split()).coded_on_gpu() == files.keys()


@pytest.mark.parametrize("variant", ["looped", "unrolled", "fused", "tensor"])
def test_each_variant_runs_between_the_halves(program, variant):
    files = turned_files() | common_files()
    batch = compare_codecs(program, files, on_gpu=[f"--variant={variant}"])
    assert batch.halves() == dict.fromkeys(files, PNG_BOTH)
    assert all(variant in line["variant"].split("+") for line in batch.report.values())


def test_bad_files_fail_as_on_the_cpu_and_spare_their_neighbours(program):
    good = file_bytes(scene(100, 75))
    rows = rows_of(good)
    stream, primed = zlib.compress(rows), zlib.compressobj(wbits=-15, zdict=rows[:999])
    too_early = stream[:2] + primed.compress(rows) + primed.flush() + stream[-4:]
    bad = {
        "cut.png": good[: len(good) // 2],
        "cut-stream.png": with_stream(good, stream[: len(stream) // 2]),
        "crc.png": with_bad_crc(good[:-12]) + END,
        "adler.png": with_stream(good, with_bad_crc(stream)),
        "zlib-header.png": with_stream(good, b"\x79" + stream[1:]),
        "block-type.png": with_stream(good, stream[:2] + b"\7" + stream[3:]),
        "too-early.png": with_stream(good, too_early),
        "few-rows.png": with_stream(good, zlib.compress(rows[:-1])),
        "predictor.png": with_stream(good, zlib.compress(rows[:-301] + b"\5" + rows[-300:])),
        "interrupted.png": good[:33]
        + chunk(b"IDAT", stream[:99])
        + chunk(b"tEXt", b"a\0b")
        + chunk(b"IDAT", stream[99:])
        + END,
        "late-critical.png": good[:-12] + chunk(b"ABCD") + END,
        "no-data.png": header(9, 9) + chunk(b"IDAT") + END,
        "too-large.png": file_bytes(scene(101, 75)),
    }
    files = {}
    for name, content in bad.items():
        files |= {f"before-{name}": good, name: content, f"after-{name}": good}
    batch = compare_codecs(program, files, "--max-pixels=7500")
    assert batch.named("failed") == bad.keys()
    assert batch.coded_on_gpu() == files.keys() - bad.keys()


def test_a_stream_of_little_but_empty_blocks_is_left_to_the_cpu(program):
    good = file_bytes(scene(20, 15))
    stream, empty = zlib.compress(rows_of(good)), b"\0\0\0\xff\xff"
    files = {
        f"{count}.png": with_stream(good, stream[:2] + empty * count + stream[2:])
        for count in (30, 3000)
    }
    assert compare_codecs(program, files).coded_on_gpu() == {"30.png"}


def spoil(data, generator):
    at, length = generator.randrange(len(data)), generator.choice([1, 1, 2, 3, 9, 40])
    return data[:at] + generator.choice(
        [
            *[bytes([data[at] ^ 1 << generator.randrange(8)]) + data[at + 1 :]] * 4,
            generator.randbytes(length) + data[at + length :],
            generator.randbytes(length) + data[at:],
            bytes(length) + data[at + length :],
            data[at + length :],
            b"",
        ]
    )


def damage(file, generator):
    """Mostly behind the checksums, since a file with a wrong CRC never gets as far as the GPU."""
    where, rows = generator.random(), rows_of(file)
    if where < 0.2:
        return spoil(file, generator)
    if where < 0.4:
        return with_stream(file, zlib.compress(spoil(rows, generator)))
    stream = zlib.compress(rows, generator.choice([0, 1, 9]))
    deflated = spoil(stream[2:-4], generator)
    with contextlib.suppress(zlib.error):
        rows = zlib.decompressobj(-15).decompress(deflated)
    return with_stream(file, stream[:2] + deflated + struct.pack(">I", zlib.adler32(rows)))


def test_thousands_of_damaged_files_among_sound_ones(program):
    sound = [file_bytes(scene(20, 12, channels)) for channels in (1, 2, 3, 4)]
    sound += [file_bytes(screenshot(40, 40)), saved(Image.fromarray(scene(33, 9)).quantize(99))]
    compare_codecs_on_damage(program, sound, damage, "png", 2000)
