"""TIFFs with the flaws that scanners and their programs leave, and JPEG inside them."""

import itertools
import struct
from pathlib import Path

import numpy as np
import pytest
import tiff_files as t
from jpeg_files import EOI, jpeg, scene, tool
from program import (
    check_loss,
    failure,
    file_bytes,
    gpufilter,
    opened,
    peak_memory,
    pixels_of,
    random_pixels,
    require_formats,
    written_as,
)
from tiff_files import page, tiff

PIXELS = random_pixels(40, 30, 3)
JPEG, FAX_OPTIONS = 7, 292
FORMS = pytest.mark.parametrize(("order", "big"), itertools.product("<>", [False, True]))


@pytest.fixture(autouse=True)
def needs_libtiff():
    require_formats("tiff")


def forgiven(file, warning):
    """The pixels of a file that gets this one warning, and needs no force to be replaced."""
    Path("in").write_bytes(file)
    [line] = gpufilter("-kidentity", "--in-place", "in").stderr.decode().splitlines()
    assert warning in line
    return pixels_of("in")


def lost(file, cause):
    check_loss(file, cause)
    return pixels_of("in")


def with_pieces(tags, pieces):
    is_tiled = t.TILE_WIDTH in tags
    offsets, sizes = (
        (t.TILE_OFFSETS, t.TILE_SIZES) if is_tiled else (t.STRIP_OFFSETS, t.STRIP_SIZES)
    )
    return tags | {offsets: pieces, sizes: (t.LONG, [len(piece) for piece in pieces])}


def stripes(height):
    return np.tile(np.repeat([255, 0], 8), (height, 4))[..., None]


def fax(rows, height=48, **layout):
    """Group 3. Each row is so many pairs of 8 white and 8 black pixels, or else its own bits."""
    codes = (row if isinstance(row, str) else "10011000101" * row for row in rows)
    data = np.packbits([int(bit) for code in codes for bit in "000000000001" + code]).tobytes()
    tags = {t.COMPRESSION: 3, t.PHOTOMETRIC: t.WHITE_IS_ZERO}
    return with_pieces(page(stripes(height), tags, bits=1, rows=height, **layout), [data])


@pytest.mark.parametrize("tile", [None, (64, 48)])
@pytest.mark.parametrize("bad", [3, "10011" + "000000001111", "10011000101" * 3 + "11011"])
def test_a_fax_may_have_a_bad_row(bad, tile):
    result = lost(tiff(fax([4] * 20 + [bad] + [4] * 27, tile=tile)), "made up")
    assert np.array_equal(np.delete(result, 20, axis=0), stripes(47))


@pytest.mark.parametrize("missing", [1, 2])
@pytest.mark.parametrize("compression", ["group3", "group4", "tiff_ccitt"])
def test_a_fax_may_be_a_row_or_two_short(compression, missing):
    white = scene(150, 90, 1) > 127
    file = file_bytes(white, "TIFF", compression=compression)
    found = opened(file).tag_v2
    data = file[found[t.STRIP_OFFSETS][0] :][: found[t.STRIP_SIZES][0]]

    def claiming(height):
        tags = {t.COMPRESSION: found[t.COMPRESSION], t.HEIGHT: height}
        return tiff(with_pieces(page(white, tags, bits=1, rows=999), [data]))

    assert np.array_equal(lost(claiming(90 + missing), "made up")[:90], white * 255)
    assert "lacks" in failure(claiming(100))


@pytest.mark.parametrize("compression", [2, 3, 4])
def test_subsampled_colour_is_no_fax(compression):
    ycbcr = page(random_pixels(190, 90, 3), {t.PHOTOMETRIC: 6, t.COMPRESSION: compression}, rows=90)
    assert "a fax has samples of 8 bits" in failure(tiff(ycbcr))


def test_a_ruined_fax_fails():
    assert "too many" in failure(tiff(fax([4, 3] * 24)))
    uncompressed = fax([4] * 47 + ["0000001111"]) | {t.COMPRESSION: 4, FAX_OPTIONS + 1: 2}
    assert "cannot be read" in failure(tiff(with_pieces(uncompressed, [b"\x03\xc0" + bytes(9)])))


@FORMS
def test_the_last_link_may_be_absent_or_lead_past_the_end(order, big):
    link = struct.Struct(order + "IQ"[big])
    file = tiff(page(PIXELS), order=order, big=big)[: -link.size]
    assert np.array_equal(forgiven(file, "end of the file is missing"), PIXELS)
    for target in len(file) + link.size, 1 << 31:
        assert np.array_equal(lost(file + link.pack(target), "further page"), PIXELS)
    two = tiff(page(PIXELS), page(~PIXELS), order=order, big=big)
    done = written_as(two[: -link.size] + link.pack(1 << 31), "pnm")
    assert done.stdout == written_as(two, "pnm").stdout and b"further page" in done.stderr
    assert "truncated" in failure(two[: len(file) + 99])


@pytest.mark.parametrize("compression", [t.PLAIN, t.DEFLATE, t.PACKBITS])
@pytest.mark.parametrize("planar", [False, True])
@pytest.mark.parametrize("tile", [None, (16, 16)])
def test_what_is_left_out_is_blank(compression, planar, tile):
    tags = page(PIXELS, compression=compression, planar=planar, tile=tile, rows=16)
    tags[t.TILE_SIZES if tile else t.STRIP_SIZES][1][1] = 0
    expected = PIXELS.copy()
    expected[np.s_[:16, 16:32] if tile else np.s_[16:]][..., : 1 if planar else 3] = 0
    assert np.array_equal(lost(tiff(tags), "blank"), expected)


@pytest.mark.parametrize("planar", [False, True])
@pytest.mark.parametrize("tile", [None, (16, 16)])
def test_counts_that_were_never_filled_in_blank_nothing(planar, tile):
    def without_counts(compression):
        tags = page(PIXELS, compression=compression, planar=planar, tile=tile, rows=16)
        counts = tags[t.TILE_SIZES if tile else t.STRIP_SIZES][1]
        counts[:] = [0] * len(counts)
        return tiff(tags)

    assert np.array_equal(forgiven(without_counts(t.PLAIN), "byte counts"), PIXELS)
    Path("in").write_bytes(without_counts(t.DEFLATE))
    assert b"byte count of 0" in gpufilter("in", "out.png", status=1).stderr


@pytest.mark.parametrize("planar", [False, True])
def test_blank_ycbcr_is_black(planar):
    tags = page(PIXELS, {t.PHOTOMETRIC: t.YCBCR, 530: (t.SHORT, [1, 1])}, planar=planar, rows=16)
    tags[t.STRIP_SIZES][1][1::2] = [0] * (3 if planar else 1)
    assert not lost(tiff(tags), "blank")[16:].any()


def moved_last(file):
    """The last strip or tile goes behind the directory, where the file's end can cut it."""
    tags = opened(file).tag_v2
    offsets = tags.get(t.TILE_OFFSETS) or tags[t.STRIP_OFFSETS]
    sizes = tags.get(t.TILE_SIZES) or tags[t.STRIP_SIZES]
    pieces = [file[offset : offset + size] for offset, size in zip(offsets, sizes, strict=True)]
    kept = {tag: tags[tag] for tag in tags if isinstance(tags[tag], int | bytes)}
    kept = with_pieces(kept | {t.BITS: (t.SHORT, tags[t.BITS])}, pieces)
    offsets_tag, sizes_tag = (324, 325) if t.TILE_WIDTH in tags else (273, 279)
    kept[sizes_tag][1][-1] += 5000
    start = len(tiff(kept | {offsets_tag: (t.LONG, offsets)}))
    starts = start + np.cumsum([0, *sizes[:-1]])
    return tiff(kept | {offsets_tag: (t.LONG, list(starts))}) + b"".join(pieces)


@pytest.mark.parametrize("layout", ["-r 16", "-r 9999", "-t -w 16 -l 16", "-p separate -r 9999"])
@pytest.mark.parametrize("compression", ["none", "zip", "lzw", "packbits", "zstd", "jpeg:r", "g4"])
def test_a_byte_count_may_overshoot_but_the_data_may_not_be_cut(compression, layout):
    pixels = scene(1200, 1008) if "9999" in layout else scene(48, 32)
    is_fax = compression == "g4"
    Path("a.tif").write_bytes(tiff(page(pixels[..., :1] > 127, bits=1) if is_fax else page(pixels)))
    layout = layout.replace("separate", "contig") if is_fax else layout
    tool("tiffcp", "-c", compression, *layout.split(), "a.tif", "b.tif")
    file = Path("b.tif").read_bytes()
    done = written_as(moved_last(file), "pnm")
    assert done.stdout == written_as(file, "pnm").stdout
    assert b"byte count" in done.stderr or compression == "none"  # libtiff may mend those itself
    assert "truncated" in failure(moved_last(file)[:-12])


def test_runs_may_cross_rows_and_overshoot():
    width, height = 1100, 1000  # a strip that is read in parts
    runs = np.arange(width * height // 128 + 1) % 251
    data = b"\x80" + b"".join(bytes([129, value]) for value in runs)
    expected = runs.repeat(128)[: width * height].reshape(height, width, 1)
    tags = page(expected, {t.COMPRESSION: t.PACKBITS}, rows=height)
    assert np.array_equal(forgiven(tiff(with_pieces(tags, [data])), "a run"), expected)
    assert "ends too soon" in failure(tiff(with_pieces(tags, [data[:-1]])))


def holding(*files, size=(83, 61, 3), tags=None, **layout):
    width, height, channels = size
    shape = page(np.zeros((1, 1, channels)), **{"rows": height, **layout})
    colours = {t.PHOTOMETRIC: t.YCBCR} if channels == 3 and not layout.get("planar") else {}
    described = {t.WIDTH: width, t.HEIGHT: height, t.COMPRESSION: JPEG, **colours, **(tags or {})}
    return tiff(with_pieces(shape | described, list(files)))


@pytest.mark.parametrize("progressive", [False, True])
def test_jpeg_is_judged_as_a_file_of_its_own(progressive):
    file = jpeg(progressive=progressive)
    endings = [EOI, b"", bytes(16) + EOI, b"some text, and more" + EOI, b"Phone data\xff\x59 etc."]
    variants = [file[:-2] + ending for ending in endings]
    variants += [file.replace(b"JFIF\0\1", b"JFIF\0\2"), file[:-60], file[:-60] + EOI]
    for number, variant in enumerate(variants):
        status = int(number >= len(variants) - 2)
        alone, inside = (
            written_as(each, "pnm", status=status) for each in (variant, holding(variant))
        )
        assert status or (inside.stdout, inside.stderr) == (alone.stdout, alone.stderr)


def test_jpeg_in_any_layout():
    def read(*files, **how):
        return pixels_of(written_as(holding(*files, **how), "pnm").stdout)

    file = jpeg()
    expected = pixels_of(file)
    assert np.array_equal(read(file, tags={t.PHOTOMETRIC: t.RGB}), expected)
    assert np.array_equal(read(file, size=(80, 50, 3)), expected[:50, :80])
    assert np.array_equal(read(file, tile=(96, 64)), expected)
    planes = [jpeg(scene()[..., [c]], progressive=c == 1) for c in range(3)]
    assert np.array_equal(read(*planes, planar=True), np.dstack(list(map(pixels_of, planes))))
    for size in (84, 61, 3), (83, 62, 3), (9, 61, 3), (83, 61, 1):
        assert "corrupt" in failure(holding(file, size=size))


@pytest.mark.parametrize("compression", [6, JPEG])
@pytest.mark.parametrize("frame", [b"\xff\xc7", b"\xff\xcb"])
def test_a_kind_of_jpeg_that_cannot_be_read_is_not_corrupt(frame, compression):
    file = jpeg().replace(b"\xff\xc0", frame)
    line = failure(holding(file, tags={t.COMPRESSION: compression}))
    assert "cannot" in line and "corrupt" not in line


def test_a_small_jpeg_cannot_claim_much_memory():
    file = jpeg(progressive=True)
    for width, height, page_height in (32000, 32000, 32000), (32000, 65000, 8):
        huge = file.replace(struct.pack(">BHH", 8, 61, 83), struct.pack(">BHH", 8, height, width))
        Path("in").write_bytes(holding(huge, size=(width, page_height, 3)))
        assert peak_memory("-j1", "-kidentity", "in", "out.png", status=1) < 300 << 20


def test_progressive_jpegs_take_turns():
    side = 17000  # each holds over half of the budget
    flat = b"P5 %d %d 255\n" % (side, side) + bytes(side * side)
    Path("scans").write_text("0: 0 0 0 0; 0: 1 63 0 0;")
    file = holding(tool("cjpeg", "-scans", "scans", input=flat), size=(side, side, 1))
    for name in "a", "b":
        Path(name).write_bytes(file)
    assert peak_memory("-j2", f"-kcrop:9x9+0+{side - 9}", "-dout", "a", "b") < 1 << 30
