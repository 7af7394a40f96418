"""Colour profiles, and the other ways to state colours: --srgb, and what is done without it."""

import io
import struct
import zlib
from pathlib import Path

import numpy as np
import profile_files as p
import pytest
import tiff_files as t
from gpu_programs import BOTH, ENCODED, FAKE_GPU, PNG_TO_JPEG, compare_codecs, usable
from PIL import Image
from profile_files import DISPLAY_P3, PRESS, as_seen, in_srgb, srgb_levels
from program import (
    PROGRAM,
    check_loss,
    environment,
    failure,
    file_bytes,
    gpufilter,
    opened,
    pixels_of,
    random_pixels,
    require_formats,
    written_as,
)

PIXELS = random_pixels(96, 64, 3)
PIXELS[:16] >>= 4  # shadows, where curves are steep
PIXELS[16:24] = PIXELS[16:24] // 128 * 255
GRAYS = np.arange(256, dtype=np.uint8).reshape(8, 32, 1)
P3_POINTS = 31270, 32900, 68000, 32000, 26500, 69000, 15000, 6000
P3_CODE = b"\x0c\x0d\0\1"


@pytest.fixture(autouse=True)
def needs_lcms():
    require_formats("icc")


def png_with(pixels, **chunks):
    file = file_bytes(pixels)
    for name, data in chunks.items():
        body = name.encode() + data
        chunk = struct.pack(f">I{len(body)}sI", len(data), body, zlib.crc32(body))
        file = file[:33] + chunk + file[33:]
    return file


def converted(file, *options):
    """As PNG, without a step or a warning."""
    result = gpufilter("-fpng", *options, "-", "-", input=file)
    assert not result.stderr
    return result.stdout


def error(file, expected):
    return np.abs(as_seen(file) - expected)


def cmyk_file(format="JPEG", **options):
    stream = io.BytesIO()
    Image.fromarray(random_pixels(64, 48, 4), "CMYK").save(stream, format, **options)
    return stream.getvalue()


RGB_PROFILES = {
    "P3": DISPLAY_P3,
    "Adobe": p.rgb_profile(p.ADOBE, p.power(563 / 256)),
    "ProPhoto": p.rgb_profile(p.PROPHOTO, p.power(1.8)),
    "linear": p.rgb_profile(p.SRGB, p.power(1)),
    "gamma 2.2": p.rgb_profile(p.SRGB, p.power(2.2)),
    "three curves": p.rgb_profile(p.P3, p.power(1.8), p.SRGB_CURVE, p.table([0, 0.1, 0.4, 1])),
    "raised black": p.rgb_profile(p.P3, p.table(0.02 + 0.98 * np.linspace(0, 1, 99) ** 2)),
    "swapped": p.rgb_profile(p.SRGB[1:] + p.SRGB[:1], p.SRGB_CURVE),
    "table": p.SCANNER,
}


@pytest.mark.parametrize("name", RGB_PROFILES)
def test_rgb_is_within_two_levels_of_lcms(name):
    file = file_bytes(PIXELS, icc_profile=RGB_PROFILES[name])
    result = converted(file, "--srgb")
    assert "icc_profile" not in opened(result).info
    assert error(result, as_seen(file)).max() <= 2


@pytest.mark.parametrize("icc", [DISPLAY_P3, p.SCANNER], ids=["P3", "table"])
def test_alpha_is_copied(icc):
    pixels = random_pixels(37, 5, 4)
    result = pixels_of(converted(file_bytes(pixels, icc_profile=icc), "--srgb"))
    assert np.array_equal(result[..., 3], pixels[..., 3])
    assert np.abs(result[..., :3] - in_srgb(Image.fromarray(pixels[..., :3]), icc)).max() <= 2


def test_the_grays_of_display_p3_stay_as_they_are():
    grays = GRAYS.repeat(3, axis=2)
    assert np.array_equal(
        pixels_of(converted(file_bytes(grays, icc_profile=DISPLAY_P3), "--srgb")), grays
    )


def test_gray_stays_gray_and_is_converted_outside_the_regions_too():
    file = file_bytes(GRAYS, icc_profile=p.gray_profile(p.power(1)))
    result = pixels_of(converted(file, "--srgb", "-kinvert", "--region=32x1+0+0"))
    expected = srgb_levels(GRAYS / 255)
    expected[0] = 255 - expected[0]
    assert result.shape == GRAYS.shape and np.abs(result - expected).max() < 0.6


def test_it_comes_before_the_steps_and_gray():
    file = file_bytes(PIXELS, icc_profile=DISPLAY_P3)
    for options in ["-kgauss5", "-kfit:40"], ["--gray"]:
        assert converted(file, "--srgb", *options) == converted(converted(file, "--srgb"), *options)


def test_a_palette_is_converted():
    stream = io.BytesIO()
    Image.fromarray(PIXELS).quantize(9).save(stream, "PNG", icc_profile=DISPLAY_P3)
    expected = in_srgb(opened(stream.getvalue()).convert("RGB"), DISPLAY_P3)
    assert error(converted(stream.getvalue(), "--srgb"), expected).max() <= 2


@pytest.mark.parametrize(
    "icc", [None, p.rgb_profile(p.SRGB, p.SRGB_CURVE), DISPLAY_P3], ids=["none", "sRGB", "P3"]
)
def test_a_jpeg_keeps_its_coefficients_only_if_it_is_srgb(icc):
    file = file_bytes(PIXELS, "JPEG", icc_profile=icc, quality=100, subsampling=0)
    result = gpufilter("--srgb", "-", "-", input=file).stdout
    assert np.array_equal(pixels_of(result), pixels_of(file)) == (icc != DISPLAY_P3)
    assert error(result, as_seen(file)).mean() < 1


def test_a_batch_gives_each_picture_its_own_profile():
    names = [f"{name} {copy}.png" for copy in range(2) for name in RGB_PROFILES]
    for name in names:
        Path(name).write_bytes(file_bytes(PIXELS, icc_profile=RGB_PROFILES[name[:-6]]))
    gpufilter("--srgb", "-j3", "-d", "out", *names)
    for name in names:
        assert error(Path("out", name).read_bytes(), as_seen(Path(name).read_bytes())).max() <= 2


@pytest.mark.parametrize("program", [FAKE_GPU, PROGRAM], ids=["fake", "real"])
def test_it_runs_between_the_gpus_codecs(program):
    profiles = [DISPLAY_P3, RGB_PROFILES["Adobe"], None] * 3 + [p.SCANNER]
    jpegs = {
        f"{i}.jpg": file_bytes(random_pixels(300 + 7 * i, 70 - i, 3, i), "JPEG", icc_profile=icc)
        for i, icc in enumerate(profiles)
    }
    jpegs["gray.jpg"] = file_bytes(GRAYS, "JPEG", icc_profile=p.gray_profile(p.power(1)))
    others = {
        "alpha.png": png_with(random_pixels(50, 9, 4), cICP=P3_CODE),
        "ink.jpg": cmyk_file(icc_profile=PRESS),
    }
    for steps in ["-kfit:200"], []:
        batch = compare_codecs(usable(program), jpegs | others, "--srgb", "-fjpeg", steps=steps)
        assert batch.halves() == {
            **dict.fromkeys(jpegs, BOTH),
            "alpha.png": PNG_TO_JPEG,
            "ink.jpg": ENCODED,
        }


STATED = {
    "cICP": ({"cICP": P3_CODE, "gAMA": struct.pack(">I", 100000)}, DISPLAY_P3),
    "gAMA": ({"gAMA": struct.pack(">I", 100000)}, RGB_PROFILES["linear"]),
    "cHRM": ({"cHRM": struct.pack(">8I", *P3_POINTS)}, DISPLAY_P3),
    "both": (
        {"cHRM": struct.pack(">8I", *P3_POINTS), "gAMA": struct.pack(">I", 55556)},
        p.rgb_profile(p.P3, p.power(1.8)),
    ),
    "narrow": (
        {"cICP": b"\1\x08\0\0"},
        p.rgb_profile(p.SRGB, p.table(np.clip((np.arange(256) - 16) / 219, 0, 1))),
    ),
    "over a profile": (
        {"cICP": P3_CODE, "iCCP": b"a\0\0" + zlib.compress(RGB_PROFILES["linear"])},
        DISPLAY_P3,
    ),
}


@pytest.mark.parametrize("name", STATED)
def test_pngs_chunks_are_converted_or_become_a_profile(name):
    require_formats("tiff")
    chunks, icc = STATED[name]
    file, expected = png_with(PIXELS, **chunks), in_srgb(Image.fromarray(PIXELS), icc)
    result = converted(file, "--srgb")
    assert error(result, expected).max() <= 2
    assert not any(chunk.encode() in result for chunk in chunks)
    tiff = converted(file, "-ftiff")
    assert np.array_equal(pixels_of(tiff), PIXELS) and error(tiff, expected).max() <= 2
    made = opened(tiff).info["icc_profile"]
    assert struct.unpack_from(">I20x6H", made) == (len(made), 2000, 1, 1, 0, 0, 0)
    assert tiff == converted(file, "-ftiff")
    pnm = written_as(file, "pnm")
    assert np.array_equal(pixels_of(pnm.stdout), PIXELS) and b"look different" in pnm.stderr
    assert error(converted(file, "-fpnm", "--srgb"), expected).max() <= 2


def test_the_gamma_that_stands_for_srgb_is_srgb():
    file = png_with(PIXELS, gAMA=struct.pack(">I", 45455))
    assert np.array_equal(pixels_of(converted(file, "--srgb")), PIXELS)


def test_a_curve_is_converted_where_gray_and_colour_change_places():
    require_formats("webp")
    expected = srgb_levels(GRAYS / 255)
    gray = file_bytes(GRAYS, icc_profile=p.gray_profile(p.power(1)))
    colour = file_bytes(GRAYS.repeat(3, axis=2), icc_profile=RGB_PROFILES["linear"])
    for file, *options in (
        (gray, "-fwebp", "--lossless"),
        (gray, "-kpad:32x8,#f00"),
        (colour, "--gray"),
    ):
        assert error(converted(file, *options), expected).max() < 1


def adobe_exif():
    interoperability = {1: (t.ASCII, list(b"R03\0"))}
    return t.tiff(
        {
            315: (t.ASCII, list(b"Ann\0")),
            34665: {0xA001: (t.SHORT, [65535]), 0xA005: interoperability},
        }
    )


@pytest.mark.parametrize("metadata", ["all", "none"])
def test_exif_marks_adobe_rgb_and_then_no_longer(metadata):
    file = file_bytes(PIXELS, exif=b"Exif\0\0" + adobe_exif())
    result = converted(file, "--srgb", f"--metadata={metadata}")
    assert error(result, in_srgb(Image.fromarray(PIXELS), RGB_PROFILES["Adobe"])).max() <= 2
    assert b"R03" not in result and (b"Ann" in result) == (metadata == "all")
    assert opened(result).getexif().get_ifd(34665).get(0xA001, 1) == 1
    assert np.array_equal(pixels_of(converted(result, "--srgb")), pixels_of(result))


def test_xmp_no_longer_names_the_old_profile():
    xmp = b'<d photoshop:ICCProfile="Display P3" exif:ColorSpace="65535" tiff:ImageWidth="96"/>'
    file = png_with(PIXELS, cICP=P3_CODE, iTXt=b"XML:com.adobe.xmp\0\0\0\0\0" + xmp)
    kept = opened(converted(file, "--srgb")).text["XML:com.adobe.xmp"]
    assert "P3" not in kept and 'ColorSpace="1"' in kept and 'ImageWidth="96"' in kept


@pytest.mark.parametrize(("transfer", "name"), [(16, "PQ"), (18, "HLG")])
def test_hdr_is_refused_where_it_cannot_be_stated(transfer, name):
    code = bytes([9, transfer, 0, 1])
    file = png_with(PIXELS, cICP=code, iCCP=b"a\0\0" + zlib.compress(DISPLAY_P3))
    assert name in failure(file, output="out.jpg")
    assert name in failure(file, output="out.ppm")
    assert name in failure(file, "--srgb")
    assert b"cICP" + code in converted(file, "--strip")


def test_cmyk_reaches_rgb_through_its_profile():
    file = cmyk_file(icc_profile=PRESS)
    result = converted(file)
    assert error(result, as_seen(file)).mean() < 1 and "icc_profile" not in opened(result).info
    assert converted(file, "--gray") == converted(result, "--gray")
    assert converted(file, "--srgb", "-kinvert", "-fjpeg", "-q90") == converted(
        result, "-kinvert", "-fjpeg", "-q90"
    )
    kept = opened(converted(file, "-fjpeg"))
    assert (kept.mode, kept.info["icc_profile"]) == ("CMYK", PRESS)


def test_an_overlay_of_cmyk_goes_through_its_profile():
    Path("logo.jpg").write_bytes(cmyk_file(icc_profile=PRESS))
    result = converted(file_bytes(PIXELS[:48, :64]), "-koverlay:logo.jpg")
    assert error(result, as_seen(Path("logo.jpg").read_bytes())).mean() < 1


def test_cmyk_without_a_usable_profile_goes_by_the_plain_rule():
    plain = written_as(cmyk_file(), "png", "--srgb")
    misfit = written_as(cmyk_file(icc_profile=DISPLAY_P3), "png")
    assert b"without a colour profile" in plain.stderr and b"not for CMYK" in misfit.stderr
    assert np.abs(pixels_of(plain.stdout) - as_seen(cmyk_file())).max() <= 1
    assert plain.stdout == misfit.stdout


UNUSABLE = {
    "cut": DISPLAY_P3[:200],
    "only a header": DISPLAY_P3[:128] + bytes(300),
    "no light": p.rgb_profile([(0, 0, 0)] * 3, p.SRGB_CURVE),
    "flat": p.rgb_profile(p.P3, p.table([1, 1])),
    "CMYK": PRESS,
    "gray": p.gray_profile(p.power(1)),
    "link": p.SCANNER.replace(b"scnr", b"link"),
}


@pytest.mark.parametrize("name", UNUSABLE)
def test_an_unusable_profile_gets_a_warning_and_changes_no_pixel(name):
    file = file_bytes(PIXELS, "JPEG", icc_profile=UNUSABLE[name])
    result = written_as(file, "png", "--srgb")
    assert b"ICC profile is damaged or not for RGB" in result.stderr
    assert np.array_equal(pixels_of(result.stdout), pixels_of(file))
    assert "icc_profile" not in opened(result.stdout).info


@pytest.mark.parametrize(
    "chunks", [{"cHRM": bytes(32)}, {"cICP": b"\x63\x0d\0\1"}, {"gAMA": b"\0\0\0\1"}], ids=min
)
def test_unusable_numbers_get_a_warning_and_change_no_pixel(chunks):
    result = written_as(png_with(PIXELS, **chunks), "png", "--srgb")
    assert min(chunks).encode() in result.stderr
    assert np.array_equal(pixels_of(result.stdout), PIXELS)


def lab_in_srgb(lab):
    f = (lab[..., :1] + 16) / 116 + lab[..., [1, 0, 2]] * [1 / 500, 0, -1 / 200]
    xyz = np.where(f > 6 / 29, f**3, 3 * (6 / 29) ** 2 * (f - 4 / 29)) * p.D50
    return srgb_levels(xyz @ np.linalg.inv(p.SRGB))


@pytest.mark.parametrize("bits", [8, 16])
@pytest.mark.parametrize("photometric", [8, 9], ids=["CIE", "ICC"])
def test_lab_is_read(photometric, bits):
    require_formats("tiff")
    pixels = random_pixels(600, 3, 4).astype(int)
    lab = pixels[..., :3] * [100 / 255, 1, 1] - [0, 128, 128]
    stored = pixels * (1 if bits == 8 else [257 if photometric == 8 else 256, 256, 256, 257])
    stored[..., 1:3] ^= (photometric == 8) << (bits - 1)
    tags = {t.PHOTOMETRIC: photometric, t.EXTRA_SAMPLES: t.STRAIGHT}
    file = t.tiff(t.page(stored, tags, bits=bits, planar=bits == 16))
    result = pixels_of(written_as(file, "png").stdout)
    assert np.abs(result[..., :3] - lab_in_srgb(lab)).max() <= 2
    assert np.array_equal(result[..., 3], pixels[..., 3])


def test_lab_as_vips_writes_it():
    require_formats("tiff")
    lab = PIXELS * [100 / 255, 1, 1] - [0, 128, 128]
    signed = np.round(lab * [655.35, 256, 256]).astype(int) & 0xFFFF
    for stored, bits, kind in (signed, 16, 2), (lab.astype("f4").view("u4"), 32, 3):
        tags = {t.PHOTOMETRIC: 8, t.SAMPLE_FORMAT: (t.SHORT, [kind] * 3)}
        result = written_as(t.tiff(t.page(stored, tags, bits=bits, order=">"), order=">"), "png")
        assert np.abs(pixels_of(result.stdout) - lab_in_srgb(lab)).max() <= 2


def test_lab_is_not_replaced_unasked():
    require_formats("tiff")
    check_loss(t.tiff(t.page(PIXELS, {t.PHOTOMETRIC: 8})), "Lab")


@pytest.mark.parametrize("format", ["PNG", "JPEG"])
def test_no_library_is_loaded_for_an_ordinary_job(format):
    file = file_bytes(PIXELS, format, icc_profile=DISPLAY_P3)
    traced = {"input": file, "env": environment(LD_DEBUG="files")}
    loaded = gpufilter("--device=cpu", "-kfit:9", "-fjpeg", "-", "-", **traced).stderr
    assert not any(name in loaded for name in (b"liblcms2", b"libheif", b"libgif"))
    assert b"liblcms2" in gpufilter("--device=cpu", "--srgb", "-", "-", **traced).stderr
