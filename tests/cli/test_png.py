"""PNG files of every kind, their metadata, and their damage, made here chunk by chunk."""

import shutil
import struct
import subprocess
import zlib
from pathlib import Path

import numpy as np
import pytest
from PIL import Image, ImageCms, ImageDraw, ImageFilter
from program import file_bytes, gpufilter, opened, pixels_of, random_pixels, require_formats

SIGNATURE = b"\x89PNG\r\n\x1a\n"
GREY, RGB, PALETTE, GREY_ALPHA, RGBA = 0, 2, 3, 4, 6
CHANNELS = {GREY: 1, RGB: 3, PALETTE: 1, GREY_ALPHA: 2, RGBA: 4}
DEPTHS = {GREY: (1, 2, 4, 8, 16), PALETTE: (1, 2, 4, 8)}
# The x and y at which each pass starts, and its steps.
ADAM7 = ["0088", "4088", "0448", "2044", "0224", "1022", "0112"]
PIXELS = random_pixels(13, 11, 3)
PROFILE = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
PREVIEW = b"\xff\xd8 the picture before it was blurred \xff\xd9"
IPTC = b"\x1c\x02\x78\x00\x07caption"
XMP = (
    b'<x:xmpmeta xmlns:x="adobe:ns:meta/"><rdf:RDF'
    b' xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#"><rdf:Description'
    b' xmlns:dc="http://purl.org/dc/elements/1.1/" dc:source="kept"/></rdf:RDF></x:xmpmeta>'
)


def chunk(name, data=b""):
    return struct.pack(">I", len(data)) + name + data + struct.pack(">I", zlib.crc32(name + data))


def with_bad_crc(whole):
    return whole[:-1] + bytes([whole[-1] ^ 1])


def header(width, height, depth=8, colour_type=RGB, interlaced=False):
    fields = struct.pack(">IIBBBBB", width, height, depth, colour_type, 0, 0, interlaced)
    return SIGNATURE + chunk(b"IHDR", fields)


def packed_row(samples, depth):
    bits = samples.reshape(-1, 1) >> np.arange(depth - 1, -1, -1) & 1
    return b"\0" + np.packbits(bits).tobytes()


def png(before=b"", after=b"", samples=PIXELS, depth=8, colour_type=RGB, interlaced=False):
    steps = [map(int, digits) for digits in (ADAM7 if interlaced else ["0011"])]
    rows = [row for x, y, dx, dy in steps for row in samples[y::dy, x::dx] if row.size]
    data = chunk(b"IDAT", zlib.compress(b"".join(packed_row(row, depth) for row in rows)))
    start = header(samples.shape[1], samples.shape[0], depth, colour_type, interlaced)
    return start + before + data + after + chunk(b"IEND")


def chunks_of(file):
    at, found = len(SIGNATURE), []
    while at < len(file):
        size, name = struct.unpack_from(">I4s", file, at)
        found.append((name, file[at + 8 : at + 8 + size]))
        at += size + 12
    return found


def ancillary_of(file):
    return [(name, data) for name, data in chunks_of(file) if name[:1].islower()]


def raw_profile(kind, data):
    text = b"\n%s\n%8d\n%s\n" % (kind, len(data), data.hex("\n", -36).encode())
    return chunk(b"zTXt", b"Raw profile type " + kind + b"\0\0" + zlib.compress(text))


def turned_exif_with_preview():
    entry = struct.Struct(">HHII").pack
    first = struct.pack(">IH", 8, 1) + entry(0x112, 3, 1, 6 << 16) + struct.pack(">IH", 26, 2)
    second = entry(0x201, 4, 1, 56) + entry(0x202, 4, 1, len(PREVIEW)) + bytes(4)
    return b"MM\0*" + first + second + PREVIEW


def piped(file, *arguments, status=0):
    return gpufilter("-k", "identity", *arguments, "-", "-", input=file, status=status)


def named(file, *arguments, status=0):
    Path("in.png").write_bytes(file)
    return gpufilter("-k", "identity", *arguments, "in.png", "-", status=status)


both_ways = pytest.mark.parametrize("run", [piped, named])


def cases(**by_name):
    return [pytest.param(case, id=name) for name, case in by_name.items()]


@pytest.mark.parametrize("interlaced", [False, True])
@pytest.mark.parametrize(
    "colour_type, depth", [(t, d) for t in CHANNELS for d in DEPTHS.get(t, (8, 16))]
)
def test_every_type_and_depth_becomes_8_bits(colour_type, depth, interlaced):
    samples = np.random.default_rng(0).integers(1 << depth, size=(11, 13, CHANNELS[colour_type]))
    expected, before = np.floor(samples * 255 / (2**depth - 1) + 0.5), b""
    if colour_type == PALETTE:
        palette = random_pixels(1 << depth, 1, 3)[0]
        expected, before = palette[samples[..., 0]], chunk(b"PLTE", palette.tobytes())
    result = piped(png(before, b"", samples, depth, colour_type, interlaced))
    assert np.array_equal(pixels_of(result.stdout), expected)
    assert (b"16-bit" in result.stderr) == (depth == 16)


@pytest.mark.parametrize("colour_type, depth", [(GREY, 2), (GREY, 8), (RGB, 8), (RGB, 16)])
def test_a_colour_key_is_matched_before_rounding(colour_type, depth):
    samples = np.ones((1, 2, CHANNELS[colour_type]), int)
    samples[0, 1, 0] = 2
    key = chunk(b"tRNS", b"\0\1" * CHANNELS[colour_type])
    result = pixels_of(piped(png(key, b"", samples, depth, colour_type), "--range=full").stdout)
    assert result[0, :, -1].tolist() == [0, 255]


def test_palette_entries_without_alpha_are_opaque():
    before = chunk(b"PLTE", bytes(range(6))) + chunk(b"tRNS", b"\x40")
    result = piped(png(before, b"", np.array([[[0], [1]]]), 1, PALETTE))
    assert pixels_of(result.stdout).tolist() == [[[0, 1, 2, 0x40], [3, 4, 5, 255]]]


def test_spare_alpha_entries_do_not_cost_the_others():
    before = chunk(b"PLTE", bytes(range(9))) + chunk(b"tRNS", b"\1\2\3\4")
    result = piped(png(before, b"", np.array([[[0], [1]]]), 1, PALETTE))
    assert pixels_of(result.stdout).tolist() == [[[0, 1, 2, 1], [3, 4, 5, 2]]]


@both_ways
def test_an_animation_gives_its_default_image_and_warns(run):
    file = file_bytes(PIXELS, save_all=True, append_images=[Image.fromarray(~PIXELS)])
    result = run(file)
    assert b"animated" in result.stderr and not ancillary_of(result.stdout)
    assert np.array_equal(pixels_of(result.stdout), PIXELS)


@both_ways
@pytest.mark.parametrize(
    "file",
    cases(
        text_crc=png(with_bad_crc(chunk(b"tEXt", b"a\0b"))),
        late_text_crc=png(after=with_bad_crc(chunk(b"tEXt", b"a\0b"))),
        text_without_keyword=png(chunk(b"tEXt", b"a") + chunk(b"iTXt", b"a\0\0\0en")),
        text_not_deflated=png(chunk(b"zTXt", b"a\0\0nonsense")),
        text_cut_short=png(chunk(b"zTXt", b"a\0\0" + zlib.compress(XMP)[:-9])),
        bad_colour=png(chunk(b"gAMA", bytes(4)) + chunk(b"sRGB", b"\7") + chunk(b"cHRM")),
        no_profile=png(chunk(b"iCCP", b"a\0\0" + zlib.compress(bytes(200)))),
        light_level=png(chunk(b"cLLI", bytes(8)) + chunk(b"cLLi", bytes(8))),
        late_gamma=png(after=chunk(b"gAMA", b"\0\0\1\0")),
        short_colour_key=png(chunk(b"tRNS", b"\0")),
        suggested_palette=png(chunk(b"PLTE", bytes(6))),
        empty_image_chunks=png(chunk(b"IDAT"), chunk(b"IDAT")),
        unknown_chunk=png(chunk(b"prVw", PREVIEW), chunk(b"prVw", PREVIEW)),
        unknown_profile=png(raw_profile(b"APP12", PREVIEW)),
        maker_note_as_text=png(chunk(b"tEXt", b"exif:MakerNote\x00255, 216")),
        trailing_data=png() + PREVIEW,
    ),
)
def test_an_oddity_is_left_behind(run, file):
    output = run(file).stdout
    assert np.array_equal(pixels_of(output), PIXELS) and not ancillary_of(output)


@both_ways
@pytest.mark.parametrize(
    "case",
    cases(
        data_crc=(with_bad_crc(png()[:-12]) + chunk(b"IEND"), b"CRC error in its IDAT"),
        header_crc=(with_bad_crc(header(1, 1)), b"CRC error in its IHDR"),
        depth=(header(1, 1, 4, RGB), b"bit depth of 4"),
        no_data=(header(1, 1) + chunk(b"IEND"), b"no image data"),
        no_palette=(png(samples=PIXELS[..., :1], colour_type=PALETTE), b"palette is missing"),
        critical=(png(chunk(b"ABCD")), b"ABCD"),
        name=(png(chunk(b"\x1b[2J")), b"invalid name"),
        apple=(SIGNATURE + chunk(b"CgBI", bytes(4)), b"CgBI"),
        text_mode=(png().replace(b"\r\n", b"\n"), b"text mode"),
        pixels=(header(40000, 40000), b"--max-pixels"),
        side=(header(1000001, 1), b"1000000"),
        long_chunk=(header(1, 1) + b"\x7f\xff\xff\xffeXIf", b"64 MiB"),
        many_chunks=(png(chunk(b"tEXt", b"a\0") * 300000), b"64 MiB"),
        expansion=(
            png(after=chunk(b"zTXt", b"a\0\0" + zlib.compress(bytes(1 << 20))) * 65),
            b"MiB",
        ),
    ),
)
def test_a_refusal_names_its_cause(run, case):
    file, cause = case
    assert cause in run(file, status=1).stderr


@both_ways
@pytest.mark.parametrize("interlaced", [False, True])
@pytest.mark.parametrize("samples", [PIXELS, PIXELS * 0], ids=["noise", "flat"])
def test_a_cut_fails_unless_every_pixel_is_there(run, interlaced, samples):
    file = png(chunk(b"tEXt", b"a\0b"), chunk(b"tEXt", b"c\0d"), samples, interlaced=interlaced)
    start, stream = file.index(b"IDAT") + 4, dict(chunks_of(file))[b"IDAT"]
    end, rows = start + len(stream), zlib.decompress(stream)
    for size in [*range(8, end - 9, 23), *range(end - 9, len(file))]:
        if zlib.decompressobj().decompress(file[start:size]) == rows:
            result = run(file[:size])
            assert np.array_equal(pixels_of(result.stdout), samples)
            assert result.stderr.count(b"end of the file is missing") == 1
        else:
            assert b"truncated" in run(file[:size], status=1).stderr


@both_ways
@pytest.mark.parametrize(
    "file",
    cases(
        no_iend=png()[:-12],
        zeros_for_iend=png()[:-12] + bytes(12),
        no_checksum=png()[:33]
        + chunk(b"IDAT", dict(chunks_of(png()))[b"IDAT"][:-4])
        + chunk(b"IEND"),
    ),
)
def test_frames_without_endings_are_a_stream(run, file):
    result = run(file * 3)
    assert result.stdout == run(png()).stdout * 3 and result.stderr.count(b"warning") == 1


def renamed(whole, name):
    return whole[:4] + name + whole[8:]


KEY, EXIF = chunk(b"tRNS", bytes(6)), chunk(b"eXIf", turned_exif_with_preview())


@pytest.mark.parametrize(
    "case",
    cases(
        key_crc=(png(with_bad_crc(KEY)), b"tRNS"),
        key_name=(png(renamed(KEY, b"abcd")), b"tRNS"),
        key_named_as_another=(png(renamed(KEY, b"tEXt")), b"tRNS"),
        key_name_and_crc=(png(with_bad_crc(renamed(KEY, b"tRNs"))), b"tRNS"),
        key_length=(png(chunk(b"tRNS", bytes(5))), b"tRNS"),
        key_too_late=(png(after=KEY), b"tRNS"),
        key_of_16_bits=(
            png(with_bad_crc(KEY), samples=PIXELS.astype(int) * 257, depth=16),
            b"tRNS",
        ),
        exif_crc=(png(with_bad_crc(EXIF)), b"eXIf"),
        exif_name=(png(renamed(EXIF, b"abcd")), b"eXIf"),
        exif_header=(png(chunk(b"eXIf", b"XX" + turned_exif_with_preview()[2:])), b"eXIf"),
        exif_as_text=(png(with_bad_crc(raw_profile(b"exif", turned_exif_with_preview()))), b"eXIf"),
        late_exif_crc=(png(after=with_bad_crc(EXIF)), b"eXIf"),
        late_exif_name=(png(after=renamed(EXIF, b"abcd")), b"eXIf"),
        late_exif_cut=(png(after=EXIF)[:-30], b"eXIf"),
    ),
)
def test_damaged_transparency_or_exif_is_a_loss(case):
    file, name = case
    assert piped(file).stderr.count(name) == named(file).stderr.count(name) == 1
    assert b"--force" in gpufilter("-k", "gauss5", "--in-place", "in.png", status=1).stderr
    assert Path("in.png").read_bytes() == file
    assert name in gpufilter("-k", "gauss5", "--in-place", "--force", "in.png").stderr


@pytest.mark.parametrize(
    "before",
    cases(
        text=with_bad_crc(chunk(b"tEXt", b"a\0b")),
        unknown=with_bad_crc(chunk(b"abcd", bytes(6))),
        second_key=KEY + with_bad_crc(KEY),
        second_exif=EXIF + with_bad_crc(EXIF),
        empty_exif=chunk(b"eXIf", b"MM\0*\0\0\0\x08" + bytes(6)),
    ),
)
def test_other_damage_needs_no_force(before):
    Path("in.png").write_bytes(png(before))
    gpufilter("-k", "gauss5", "--in-place", "in.png")
    assert Path("in.png").read_bytes() != png(before)


def test_colour_and_resolution_are_copied_and_not_applied():
    chunks = [
        (b"gAMA", struct.pack(">I", 35000)),
        (b"cHRM", struct.pack(">8I", 31270, 32900, 64000, 33000, 30000, 60000, 15000, 6000)),
        (b"sRGB", b"\1"),
        (b"cICP", b"\x09\x10\0\1"),
        (b"pHYs", struct.pack(">IIB", 11811, 5906, 1)),
    ]
    output = piped(png(b"".join(chunk(*each) * 2 for each in chunks))).stdout
    assert ancillary_of(output) == chunks and np.array_equal(pixels_of(output), PIXELS)


def numbers(name, *values):
    return chunk(name, struct.pack(f">{len(values)}I", *values))


def embedded(profile):
    return chunk(b"iCCP", b"a\0\0" + zlib.compress(profile))


SRGB_POINTS = (31270, 32900, 64000, 33000, 30000, 60000, 15000, 6000)
P3_POINTS = (31270, 32900, 68000, 32000, 26500, 69000, 15000, 6000)
SWAPPED_PROFILE = (
    PROFILE.replace(b"rXYZ", b"temp").replace(b"gXYZ", b"rXYZ").replace(b"temp", b"gXYZ")
)


@pytest.mark.parametrize(
    "case",
    cases(
        p3=(chunk(b"cICP", b"\x0c\x0d\0\1"), "cICP", "pnm"),
        p3_with_profile=(chunk(b"cICP", b"\x0c\x0d\0\1") + embedded(PROFILE), "cICP", "pnm"),
        narrow=(chunk(b"cICP", b"\1\x0d\0\0"), "cICP", "pnm"),
        linear=(numbers(b"gAMA", 100000), "gAMA", "pnm"),
        old_mac=(numbers(b"gAMA", 55556), "gAMA", "pnm"),
        wide=(numbers(b"gAMA", 45455) + numbers(b"cHRM", *P3_POINTS), "cHRM", "pnm"),
        profile=(embedded(SWAPPED_PROFILE), "profile", "pnm"),
        srgb_code_points=(chunk(b"cICP", b"\1\x0d\0\1") + numbers(b"gAMA", 100000), "", ""),
        srgb_numbers=(numbers(b"gAMA", 45000) + numbers(b"cHRM", *SRGB_POINTS), "", ""),
        srgb_chunk=(chunk(b"sRGB", b"\0") + numbers(b"gAMA", 100000), "", ""),
        srgb_profile=(embedded(PROFILE) + numbers(b"gAMA", 100000), "", ""),
    ),
)
def test_colour_that_the_output_cannot_state_gets_a_warning(case):
    before, name, losing_formats = case
    require_formats("icc")
    for format in "png", "jpeg", "pnm":
        message = piped(png(before), "-f", format).stderr.decode()
        assert name in message if format in losing_formats else not message


@pytest.mark.parametrize(
    "unknown",
    [png(chunk(b"prVw", PREVIEW)), png(after=chunk(b"mkBF", b"a")), png() + b"more"],
    ids=len,
)
def test_unknown_data_that_goes_with_a_replaced_file_is_mentioned(unknown):
    assert not named(unknown).stderr
    assert b"maker notes" in gpufilter("-k", "gauss5", "--in-place", "in.png").stderr
    assert not gpufilter("-k", "gauss5", "--in-place", "in.png").stderr


def test_a_profile_that_libpng_rejects_is_kept_and_displaces_srgb():
    profile = PROFILE + b"\0"  # its header gives another length
    before = chunk(b"sRGB", b"\0") + chunk(b"iCCP", b" odd  name \0\0" + zlib.compress(profile))
    [(name, data)] = ancillary_of(piped(png(before)).stdout)
    assert name == b"iCCP" and data[:10] == b"odd name\0\0"
    assert zlib.decompress(data[10:]) == profile


@both_ways
def test_text_stays_the_same_text(run):
    before = chunk(b"tEXt", b"Gr\xf6\xdfe\0caf\xe9") + chunk(b"tEXt", b"Empty\0")
    before += chunk(b"iTXt", b"Title\0\1\0ja\0t\0" + zlib.compress("花 🌼".encode()))
    after = chunk(b"zTXt", b"Late\0\0" + zlib.compress(b"two\nlines"))
    output = run(png(before, after)).stdout
    expected = {"Größe": "café", "Empty": "", "Title": "花 🌼", "Late": "two\nlines"}
    assert opened(output).text == expected and len(ancillary_of(output)) == len(expected)


@pytest.mark.parametrize(
    "comment, text", [("é".encode(), "é"), (b"\xe9\0b\0", "é b"), (b"\xc0\xa1", "À¡")]
)
def test_any_jpeg_comment_becomes_valid_text(comment, text):
    jpeg = file_bytes(PIXELS, "JPEG")
    jpeg = jpeg[:2] + b"\xff\xfe" + struct.pack(">H", len(comment) + 2) + comment + jpeg[2:]
    assert opened(piped(jpeg, "-f", "png").stdout).text == {"Comment": text}


@both_ways
@pytest.mark.parametrize("place", ["before", "after"])
@pytest.mark.parametrize(
    "carrier",
    cases(
        chunk=chunk(b"eXIf", turned_exif_with_preview()),
        profile=raw_profile(b"exif", b"Exif\0\0" + turned_exif_with_preview()),
        segment=raw_profile(b"APP1", b"Exif\0\0" + turned_exif_with_preview()),
    ),
)
def test_exif_is_carried_once_without_its_preview(run, place, carrier):
    result = run(png(**{"after": carrier, place: carrier}))
    too_late = run is piped and place == "after"
    [(name, exif)] = ancillary_of(result.stdout)
    assert name == (b"zTXt" if too_late else b"eXIf") and (b"eXIf" in result.stderr) == too_late
    assert PREVIEW not in exif and opened(result.stdout).getexif()[0x112] == 6


def test_a_late_orientation_is_heeded_in_a_file_and_reported_in_a_pipe():
    pixels = random_pixels(400, 300, 3)  # more than is buffered
    file = file_bytes(pixels)[:-12] + chunk(b"eXIf", turned_exif_with_preview()) + chunk(b"IEND")
    result = named(file, "-f", "pnm")
    assert np.array_equal(pixels_of(result.stdout), np.rot90(pixels, -1)) and not result.stderr
    assert piped(file, "-f", "pnm").stderr.count(b"orientation") == 1


def photoshop_resource(number, data):
    return b"8BIM" + struct.pack(">HHI", number, 0, len(data)) + data + bytes(len(data) % 2)


@pytest.mark.parametrize(
    "before",
    cases(
        records=raw_profile(b"iptc", IPTC),
        resources=raw_profile(
            b"8bim", photoshop_resource(0x40C, PREVIEW) + photoshop_resource(0x404, IPTC)
        ),
        after_other_resources=raw_profile(b"8bim", photoshop_resource(0x40C, PREVIEW))
        + raw_profile(b"iptc", IPTC),
    ),
)
def test_iptc_is_carried_without_the_rest_of_photoshop(before):
    assert ancillary_of(piped(png(before)).stdout) == ancillary_of(png(raw_profile(b"iptc", IPTC)))


@pytest.mark.parametrize(
    "before",
    cases(text=chunk(b"iTXt", b"XML:com.adobe.xmp" + bytes(5) + XMP), raw=raw_profile(b"xmp", XMP)),
)
def test_xmp_is_written_as_its_standard_asks(before):
    [(name, data)] = ancillary_of(piped(png(before)).stdout)
    assert name == b"iTXt" and data.startswith(b"XML:com.adobe.xmp" + bytes(5)) and b"kept" in data


def drawing():
    image = Image.new("RGB", (900, 600), "white")
    draw, numbers = ImageDraw.Draw(image), np.random.default_rng(0).integers(256, size=(40, 3))
    for line, (a, b, c) in enumerate(numbers.tolist()):
        draw.text((5, 15 * line), f"line {line} of a page holds {a}, {b} and {c}", fill="black")
        draw.ellipse((400 + a, 2 * b, 420 + a + c, 2 * b + c), fill=(a, b, c))
    return image


def scenery():
    coarse = Image.fromarray(random_pixels(30, 20, 3) // 2).resize((900, 600), Image.BICUBIC)
    return Image.fromarray(np.asarray(coarse) + random_pixels(900, 600, 3) // 32)


@pytest.mark.parametrize("sigma", [0, 1, 8])
@pytest.mark.parametrize("make", [drawing, scenery])
def test_sizes_are_near_those_of_an_ordinary_encoder(make, sigma):
    pixels = np.asarray(make().filter(ImageFilter.GaussianBlur(sigma)))
    file = file_bytes(pixels)  # zlib's level 6
    fast, small = piped(file).stdout, piped(file, "-z6").stdout
    assert np.array_equal(pixels_of(fast), pixels) and np.array_equal(pixels_of(small), pixels)
    assert len(fast) < 1.2 * len(file) and len(small) < 1.05 * len(file)


def test_level_6_makes_up_for_its_pieces_on_flat_art():
    art = Image.new("RGB", (1600, 1200), "white")
    random = np.random.default_rng(0)
    for x, y, *colour in random.integers(0, [1400, 1000, 256, 256, 256], (30, 5)).tolist():
        ImageDraw.Draw(art).ellipse((x, y, x + 200, y + 200), fill=tuple(colour))
    file = file_bytes(np.asarray(art))
    # As Pillow does it, but with the system's zlib, for which Pillow may have brought another.
    whole = zlib.compressobj(6, memLevel=9, strategy=zlib.Z_FILTERED)
    rows = zlib.decompress(b"".join(data for name, data in chunks_of(file) if name == b"IDAT"))
    stream = whole.compress(rows) + whole.flush()
    framing = len(png()) - sum(len(data) for name, data in chunks_of(png()) if name == b"IDAT")
    assert len(piped(file, "-z6").stdout) <= framing + len(stream)


@pytest.mark.parametrize("level", [[], ["-z1"]])
def test_the_bytes_do_not_depend_on_the_threads(level):
    file = file_bytes(np.vstack([scenery(), drawing()]), compress_level=1)
    assert piped(file, "-j1", *level).stdout == piped(file, "-j5", *level).stdout


@pytest.mark.skipif(not shutil.which("pngcheck"), reason="pngcheck is not installed")
@pytest.mark.parametrize("level", [[], ["-z0"], ["-z2"]])
def test_pngcheck_accepts_the_output(level):
    before = chunk(b"iCCP", b"\0\0" + zlib.compress(PROFILE)) + chunk(b"tEXt", b" \0a\0b")
    after = raw_profile(b"iptc", IPTC) + chunk(b"eXIf", turned_exif_with_preview())
    file = png(before, after + raw_profile(b"xmp", XMP), np.asarray(drawing()))
    Path("out.png").write_bytes(piped(file, *level).stdout)
    subprocess.run(["pngcheck", "out.png"], check=True)
