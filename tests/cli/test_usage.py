"""Options, their values, and the mistakes that people make with them."""

import os
import pty
import re
import shlex
import string
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from program import (
    apply,
    declared_options,
    environment,
    file_bytes,
    files_below,
    gpufilter,
    pixels_of,
    random_pixels,
    refusal,
    require_formats,
    write_images,
)

PIXELS = random_pixels(12, 9, 3)
NO_GPU = {"CUDA_VISIBLE_DEVICES": ""}


@pytest.fixture(autouse=True)
def inputs(scratch_folder):
    write_images("a.png", "b.png", "folder/c.png")


@pytest.mark.parametrize(
    "command, words",
    [
        ("", "-k"),
        ("--region=5x5+0+0 a.png b.png", "-k hide"),
        ("--gray --regions=folder -d out a.png", "-k hide"),
        ("-k", "needs a value"),
        ("--kernel= a.png b.png", "--kernel empty"),
        ("--list --show box3", "--list --show"),
        ("--list a.png", "--list files"),
        ("--show nonsense", "nonsense"),
    ],
)
def test_a_command_without_a_job_is_refused(command, words):
    line = refusal(*shlex.split(command))
    assert all(word in line for word in words.split()), line


@pytest.mark.parametrize(
    "command, words",
    [
        ("", "INPUT OUTPUT"),
        ("a.png", "output -d"),
        ("a.png b.png c.png", "-d"),
        ("-o o.png a.png b.png", "-o -d"),
        ("'' b.png", "empty"),
        ("a.png o.xyz", "o.xyz .png --format"),
        ("a.png folder", "folder -d"),
        ("a.png new/", "new/ -d"),
        ("folder o.png", "folder -r"),
        ("--bogus=1 a.png b.png", "--bogus --help"),
        ("--grey a.png b.png", "--grey --gray"),
        ("--inplace a.png", "--in-place"),
        ("--max_pixels=9 a.png b.png", "--max-pixels"),
        ("--=x a.png b.png", "--help"),
        ("-dash.png -x", "-x --"),
        ("--re a.png b.png", "--region --recursive --report"),
        ("--strip=yes a.png b.png", "--strip value"),
        ("a.png b.png --border", "--border=MODE"),
        ("-q a.png b.png", "--quality a.png"),
        ("-d out", "input"),
        ("-d '' a.png", "--output-dir empty"),
        ("-d a.png b.png", "a.png folder"),
        ("-d - a.png", "-d folder"),
        ("-d out -", "standard --files-from=-"),
        ("-d out -o o.png a.png", "-o -d"),
        ("--suffix=x -o o.png a.png", "-o --suffix"),
        ("--suffix= a.png", "--suffix empty"),
        ("--suffix=/x a.png", "--suffix -d"),
        ("--in-place -o o.png a.png", "--in-place -o"),
        ("--in-place -d out a.png", "--in-place -d"),
        ("--in-place --suffix=x a.png", "--in-place --suffix"),
        ("--in-place -f png a.png", "--in-place -f"),
        ("--parents --suffix=x a.png", "--parents -d"),
        ("-r a.png b.png", "-r -d"),
        ("-r --raw=2x2:rgb -d out folder", "-r --raw"),
        ("--shard=1/2 a.png b.png", "--shard -d"),
        ("--files-from=list a.png b.png", "--files-from -d"),
        ("--files-from=absent -d out", "absent"),
        ("--files-from=folder -d out", "folder list"),
        ("-0 -d out a.png", "-0 --files-from"),
        ("-d out --report a.png b.png", "--report image"),
        ("--report=absent/r.jsonl a.png b.png", "absent/r.jsonl"),
        ("--report=- a.png -", "--report standard"),
        ("--looped --unrolled a.png b.png", "--looped --unrolled"),
        ("--variant=scalar --looped a.png b.png", "--variant --looped"),
        ("--variant=scalar --device=gpu a.png b.png", "--variant=scalar --device=gpu"),
        ("--device=cpu --unrolled a.png b.png", "--unrolled --device=cpu"),
        ("--codec=gpu --device=cpu a.png b.png", "--codec=gpu --device=cpu"),
        ("--codec=gpu --variant=scalar a.png b.png", "--codec=gpu --variant=scalar"),
    ],
)
def test_a_mistake_is_named(command, words):
    line = refusal("-k", "gauss5", *shlex.split(command))
    assert all(word in line for word in words.split()), line


BAD_VALUES = {
    "quality": ["0", "101", "9x", " 9", "+9", "9.0", "0x10", "1e1", "4294967386"],
    "compression": ["-1", "10"],
    "jobs": ["0", "1025", "all"],
    "max-pixels": ["0", "1e9", "99999999999999999999"],
    "shard": ["0/2", "3/2", "1/0", "1", "1/", "/2", "1/2/3", "1/4294967298"],
    "raw": ["2x2", "2x2:", "2x2:bgr", "0x2:rgb", "2x:rgb", "2x2rgb", "1000001x1:rgb", "rgb"],
    "background": ["fff", "#ffff", "#12345g", "#1234567", "0x1234", "mauve"],
    "range": ["9", "9,9", "5,-5", "0,inf", "0,1e999", "0x0,9", "0, 9", "0,9,", "automatic"],
    "format": ["gif"],
    "progress": ["yes"],
    "codec": ["nvjpeg"],
    "device": ["tpu", "gpu:", "gpu:-1", "gpu:1x"],
    "variant": ["quick"],
    "border": ["mirror"],
    "alpha": ["drop"],
    "region": ["5x5+1"],
}


@pytest.mark.parametrize("option", BAD_VALUES)
def test_values_are_read_strictly(option):
    for value in BAD_VALUES[option]:
        assert value in refusal("-k", "gauss5", f"--{option}={value}", "-d", "out", "a.png")


def test_every_form_gives_the_same_file():
    gpufilter("-k", "box3", "a.png", "1.png")
    gpufilter("-kbox3", "-o", "2.png", "a.png")
    gpufilter("a.png", "--output=3.png", "--kern", "box3")
    gpufilter("-k", "box3", "--", "a.png", "-4.png")
    piped = gpufilter("-k", "box3", "-", "-", input=Path("a.png").read_bytes()).stdout
    assert {Path(f"{n}.png").read_bytes() for n in (1, 2, 3, -4)} == {piped}
    assert not np.array_equal(pixels_of(piped), PIXELS)


def test_steps_run_in_order():
    first, second = ("-k", "identity:bias=100"), ("-k", "identity:scale=0")
    assert apply(PIXELS, *first, *second).max() == 0
    assert apply(PIXELS, *second, *first).min() == 100


@pytest.mark.parametrize("option", ["--border=wrap", "-bconstant", "--alpha=keep", "--linear"])
def test_filter_options_apply_wherever_they_stand(option):
    pixels = random_pixels(12, 9, 4)
    before, after = apply(pixels, option, "-k", "box3"), apply(pixels, "-k", "box3", option)
    assert np.array_equal(before, after)
    assert not np.array_equal(before, apply(pixels, "-k", "box3"))


def test_gray_and_every_region_apply():
    expected = apply(PIXELS, "-k", "identity", "--gray")
    assert expected.shape[2] == 1
    expected[0:2, 0:3] = expected[5:6, 4:8] = 0
    regions = "--region=3x2+0+0", "--region=4x1+4+5"
    assert np.array_equal(apply(PIXELS, "-k", "identity:scale=0", "--gray", *regions), expected)


@pytest.mark.parametrize(
    "arguments, format",
    [
        ("o.JPEG", "JPEG"),
        ("o.ppm", "PPM"),
        ("-f jpeg o.png", "JPEG"),
        ("--format=PNM o.xyz", "PPM"),
        ("folder/../plain", "PNG"),
        (".hidden", "PNG"),
    ],
)
def test_format_follows_option_then_extension_then_input(arguments, format):
    gpufilter("-k", "identity", "a.png", *arguments.split())
    with Image.open(arguments.split()[-1]) as image:
        assert image.format == format


def test_quality_and_compression_reach_the_encoders():
    def size(*options):
        return len(gpufilter("-k", "box:99", *options, "a.png", "-").stdout)

    assert size("-fjpeg", "-q1") < size("-fjpeg", "--quality=100")
    assert size("-z9") < size("--compression=0")


@pytest.mark.parametrize(
    "options, colour",
    [
        ([], (255, 255, 255)),
        (["--background=#10aBc0"], (0x10, 0xAB, 0xC0)),
        (["--background=000001"], (0, 0, 1)),
    ],
)
def test_background(options, colour):
    clear = file_bytes(np.zeros((2, 2, 4), np.uint8))
    gpufilter("-k", "identity", *options, "-", "o.ppm", input=clear)
    assert (pixels_of("o.ppm") == colour).all()


def test_strip_drops_exif():
    exif = Image.Exif()
    exif[0x13B] = "A. Photographer"
    source = file_bytes(PIXELS, "JPEG", exif=exif.tobytes())
    assert b"Photographer" in gpufilter("-kbox3", "-", "-", input=source).stdout
    assert b"Photographer" not in gpufilter("-kbox3", "--strip", "-", "-", input=source).stdout


def test_only_force_replaces_a_deep_image():
    Path("deep.pgm").write_bytes(b"P5 1 1 65535\n\x80\x80")
    assert b"--force" in gpufilter("-k", "identity", "--in-place", "deep.pgm", status=1).stderr
    gpufilter("-k", "identity", "--in-place", "--force", "deep.pgm")
    assert pixels_of("deep.pgm").tolist() == [[[128]]]


def test_max_pixels_is_inclusive():
    gpufilter("-k", "box3", "--max-pixels=107", "a.png", "o.png", status=1)
    gpufilter("-k", "box3", "--max-pixels=108", "a.png", "o.png")


@pytest.mark.parametrize("layout, channels", [("gray", 1), ("RGB", 3), ("rgb24", 3), ("rgba", 4)])
def test_raw_output_unless_a_format_is_named(layout, channels):
    pixels = random_pixels(5, 3, channels)
    for output in "o.raw", "o.png":
        gpufilter("-k", "identity", f"--raw=5x3:{layout}", "-", output, input=pixels.tobytes())
    assert Path("o.raw").read_bytes() == pixels.tobytes()
    assert np.array_equal(pixels_of("o.png"), pixels)


@pytest.mark.parametrize(
    "inherited, option, status",
    [
        ("gpu", "--quiet", 3),
        ("gpu", "--device=cpu", 0),
        ("gpu", "--device=auto", 0),
        ("gpu", "--variant=scalar", 0),
        ("cpu", "--looped", 3),
        ("cpu", "--unrolled", 3),
        ("cpu", "--device=gpu:1", 3),
        ("cpu", "--codec=gpu", 3),
        ("cpu", "--codec=cpu", 0),
        ("cpu", "--codec=auto", 0),
        ("", "--quiet", 0),
        ("nonsense", "--device=cpu", 0),
        ("nonsense", "--variant=scalar", 0),
    ],
)
def test_options_win_over_the_environment(inherited, option, status):
    env = environment(GPUFILTER_DEVICE=inherited, **NO_GPU)
    gpufilter("-k", "gauss5", option, "-d", "out", "a.png", env=env, status=status)
    assert os.path.exists("out") == (status == 0)


def test_a_bad_variable_is_blamed():
    env = environment(GPUFILTER_DEVICE="tpu")
    assert "GPUFILTER_DEVICE" in refusal("-k", "gauss5", "a.png", "o.png", env=env)


def test_a_variant_goes_with_its_own_device():
    for device in "cpu", "auto":
        gpufilter("-k", "gauss5", "--variant=scalar", f"--device={device}", "a.png", "o.png")


def test_an_image_is_not_written_to_a_terminal():
    terminal, device = pty.openpty()
    assert "terminal" in refusal("-k", "gauss5", "a.png", "-", stdout=device)
    os.close(terminal)
    os.close(device)


QUERIES = {
    "--help": "gauss:5",
    "-h": "gauss5",
    "--version": "gpufilter ",
    "-V": "gpufilter ",
    "--list": "unsharp",
    "--list-variants": "scalar",
    "--show=gauss5": "1 4 6 4 1",
    "-kbox3 --dry-run a.png o.png": "a.png -> o.png",
}


@pytest.mark.parametrize("query", QUERIES)
def test_text_goes_to_standard_output_and_its_loss_is_noticed(query):
    before = files_below()
    result = gpufilter(*query.split())
    assert QUERIES[query] in result.stdout.decode() and not result.stderr
    with open("/dev/full", "wb") as full:
        assert b"No space" in gpufilter(*query.split(), stdout=full, status=1).stderr
    assert files_below() == before


@pytest.mark.parametrize("name", declared_options())
def test_a_long_option_can_be_cut_short(name):
    others = set(declared_options()) - {name}
    prefixes = [name[:length] for length in range(1, len(name))]
    unique = [each for each in prefixes if not any(other.startswith(each) for other in others)]
    for spelling in *unique[:1], name:
        # Whether it takes a value or none, an empty one is refused under the option's full name.
        assert refusal(f"--{spelling}=").startswith(f"gpufilter: --{name} ")


def test_help_lists_every_option_that_is_accepted():
    options = declared_options()
    for letter in string.ascii_letters + string.digits:
        # Where any begin so, the refusal names them all: as ambiguous, or for the empty value.
        line = refusal(f"--{letter}=")
        named = set() if "unknown option" in line else set(re.findall(r"--(\w[\w-]+)", line))
        assert named == {name for name in options if name.startswith(letter)}
        if letter not in options.values():
            assert f"unknown option -{letter};" in refusal(f"-{letter}")


def test_an_abbreviation_that_fits_several_options_names_them():
    assert "--preserve-date or --progress" in refusal("-kbox3", "a.png", "--pr", "never", "o.png")


@pytest.mark.parametrize(
    ("words", "advice"),
    [
        ("-resize 50%", "-k resize:50%"),
        ("-thumbnail 200x200", "-k fit:"),
        ("-quality 85", "-q N"),
        ("-quality=85", "-q N"),
        ("-density 300", "resolution"),
        ("-depth 8", "--bilevel"),
        ("-blur 0x2", "-k gauss:"),
        ("-crop 5x5+0+0", "-k crop:"),
        ("-colorspace Gray", "--gray"),
        ("-rotate 90", "-k rotate:90"),
        ("-trim", "--list"),
        ("-define png:size=2", "--list"),
        ("-opaque red", "--list"),
        ("-strip", "write --strip"),
        ("-format png", "write --format="),
        ("-dry-run", "write --dry-run"),
        ("-device=cpu", "write --device="),
        ("-dilate 3", "-k dilate:"),
    ],
)
def test_a_name_behind_one_dash_is_not_taken_apart(words, advice):
    for command in "{} -kbox3 a.png o.png", "a.png {} o.png", "-rn -k box3 -d out folder {}":
        line = refusal(*command.format(words).split())
        assert advice in line and words.replace("=", " ").split()[0] in line


def test_clusters_values_and_names_are_no_such_names():
    gpufilter("-kgauss5", "-rd", "one", "folder")
    gpufilter("-rndtwo", "folder")
    gpufilter("-d", "-density", "--suffix", "-blur", "a.png")
    gpufilter("a.png", "--", "-resize")
    assert {"one/c.png", "two/c.png", "-density/a-blur.png", "-resize"} <= set(files_below())


@pytest.mark.parametrize("channels", [1, 2, 3, 4])
@pytest.mark.parametrize(
    "options",
    [
        "-fpng",
        "-fpnm -j3",
        "-ftiff",
        "-fwebp",
        "-fjpeg",
        "-fpng --gray --bilevel",
        "-fpng --variant=scalar --border=wrap --linear",
    ],
)
def test_without_a_step_a_file_is_converted_as_by_identity(options, channels):
    require_formats(options.split()[0][2:])
    exif = Image.Exif()
    exif[0x112] = 6
    for tags in {}, {"exif": exif}:
        source = file_bytes(random_pixels(40, 300, channels), **tags)
        plain = gpufilter(*options.split(), "-", "-", input=source)
        same = gpufilter("-kidentity", *options.split(), "-", "-", input=source)
        assert (plain.stdout, plain.stderr) == (same.stdout, same.stderr)


def test_batches_streams_and_reports_need_no_step():
    before = pixels_of("a.png")
    result = gpufilter("-v", "--report=-", "-fpnm", "-d", "out", "a.png")
    assert b'"status": "ok"' in result.stdout and b"12x9" in result.stderr
    gpufilter("--in-place", "a.png")
    for name in "out/a.pnm", "a.png":
        assert np.array_equal(pixels_of(name), before)
    frames = PIXELS.tobytes() * 3
    assert gpufilter("--raw=12x9:rgb", "-", "-", input=frames).stdout == frames
    for options in [], ["--dry-run"]:
        gpufilter("--device=gpu", *options, "a.png", "o.png", env=environment(**NO_GPU), status=3)
