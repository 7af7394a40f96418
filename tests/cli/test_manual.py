"""The documents name every option and filter, and their examples work."""

import functools
import json
import os
import re
import shutil
import subprocess
import tarfile
from pathlib import Path

import numpy as np
import pytest
from gpu_programs import has_gpu
from PIL import Image, ImageDraw, ImageFilter
from program import (
    PROGRAM,
    SOURCE_ROOT,
    apply,
    declared_options,
    environment,
    file_bytes,
    files_below,
    gpufilter,
    random_pixels,
    require_formats,
    require_libarchive,
)


def page_text(name):
    text = (SOURCE_ROOT / "man" / name).read_text()
    return text.replace(r"\-", "-").replace(r"\(aq", "'").replace(r"\e", "\\")


COMMAND_PAGE, STEPS_PAGE, FORMATS_PAGE = "gpufilter.1", "gpufilter-steps.7", "gpufilter-formats.7"
PAGES = {name: page_text(name) for name in (COMMAND_PAGE, STEPS_PAGE, FORMATS_PAGE)}
MANUAL = "".join(PAGES.values())
TOOLS = "ffmpeg", "jq", "parallel"
COCO = {
    "images": [
        {"id": 7, "file_name": 'a, "b".png', "width": 80, "height": 80},
        {"id": 2, "file_name": "b.png"},
    ],
    "annotations": [
        {"image_id": 2, "bbox": [1.5, 2, 3, 4]},
        {"image_id": 7, "bbox": [10, 20, 30, 40]},
    ],
}


def code_blocks(name, language=r"\w*"):
    path = SOURCE_ROOT / name
    text = path.read_text() if path.exists() else ""
    blocks = re.findall(r"^```(\w*)\n(.*?)^```", text, re.MULTILINE | re.DOTALL)
    return [block for tag, block in blocks if re.fullmatch(language, tag)]


def readme_examples():
    """Each command that runs the program, with the lines that continue it."""
    command = r"^(?:build/)?(gpufilter (?:.*[\\|]\n)*.*)"
    return re.findall(command, "".join(code_blocks("README.md")), re.MULTILINE)


EXAMPLES = {
    "manual": re.findall(r"^\.Dl (.*)", MANUAL, re.MULTILINE)
    + re.findall(r"^\.Bd -literal.*?\n(.*?)^\.Ed", MANUAL, re.MULTILINE | re.DOTALL),
    "batches": code_blocks("docs/batches.md", "sh"),
    "redaction": code_blocks("docs/redaction.md", "sh"),
    "readme": readme_examples(),
}


def require(tool):
    if not shutil.which(tool):
        pytest.skip(f"needs {tool}")


def printed_page():
    """True where there is ink, in type of about 10 points at 300 dpi."""
    page = Image.new("L", (200, 100))
    ImageDraw.Draw(page).text((6, 4), "Sphinx of black quartz, judge\n" * 6, fill=255)
    return np.array(page.resize((800, 400), Image.NEAREST)) > 127


def scan_of(ink):
    """On yellowed paper that darkens to a third, with noise and specks."""
    random = np.random.default_rng(0)
    blurred = np.array(Image.fromarray(ink).convert("L").filter(ImageFilter.GaussianBlur(0.8)))
    grey = np.linspace(1, 0.3, ink.shape[1]) * (1 - blurred / 320)
    scan = grey[..., None] * [240, 232, 205] + random.normal(0, 6, (*ink.shape, 1))
    chance = random.random(ink.shape)
    scan[chance < 0.01], scan[chance > 0.99] = 0, 255
    return scan.clip(0, 255).astype(np.uint8)


@functools.cache
def photo(name, seed):
    pixels = random_pixels(320, 240, 4 if name == "logo.png" else 3, seed) // 64 * 64
    return file_bytes(pixels, "PNG" if name.endswith("png") else "JPEG")


def make_files_for(script):
    """Whatever the examples take for granted."""
    photos = [f"photos/{name}" for name in ("a.jpg", "b.png", "2024/c.jpg", "2024/d e.jpg")]
    for seed, name in enumerate(["in.png", "in.jpg", "photo.jpg", "logo.png", *photos]):
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_bytes(photo(name, seed))
    Path("photos.txt").write_text("\n".join(photos))
    if "--regions" in script:
        Path("boxes.csv").write_text("file,x,y,w,h\n" + ",9,9,50,50\n".join([*photos, ""]))
        Path("labels/2024").mkdir(parents=True)
        for name in photos:
            Path("labels", *Path(name).with_suffix(".txt").parts[1:]).write_text("0 .5 .5 .2 .2")
    if "shards/" in script:
        require_libarchive()
        Path("shards").mkdir()
        with tarfile.open("shards/000.tar", "w") as shard:
            shard.add("photos")
    if "coco.json" in script:
        Path("coco.json").write_text(json.dumps(COCO))
    if "scan" in script:
        Path("scans").mkdir(exist_ok=True)
        for name in "scan.png", "scans/scan.tif":
            Image.fromarray(scan_of(printed_page())).save(name)
    for folder in "test-images", "filters":
        if f"{folder}/" in script:
            shutil.copytree(SOURCE_ROOT / folder, folder, copy_function=shutil.copyfile)
    if "in.mp4" in script and not Path("in.mp4").exists():
        sources = "-f lavfi -i testsrc=size=64x48:duration=0.2 -f lavfi -i sine=duration=0.2"
        subprocess.run(["ffmpeg", "-v", "error", *sources.split(), "in.mp4"], check=True)


def run_example(script):
    """Returns the new files and the standard output. The parallel recipes run on the CPU."""
    script = script.replace("--device=gpu:{}", "--device=cpu")
    for tool in TOOLS:
        if re.search(rf"\b{tool} ", script):
            require(tool)
    if re.search(r"--looped|--unrolled|=gpu|=fused|=tensor", script) and not has_gpu():
        pytest.skip("needs a GPU")
    require_formats(*re.findall(r"\w+", script))
    make_files_for(script)
    before = files_below()
    env = environment(
        PATH=f"{PROGRAM.parent}:{os.environ['PATH']}",
        PARALLEL_HOME=os.getcwd(),
        SLURM_ARRAY_TASK_ID="1",
        SLURM_CPUS_PER_TASK="2",
    )
    shell = ["bash", "-e", "-o", "pipefail", "-c", script]
    result = subprocess.run(shell, env=env, input=b"", capture_output=True, timeout=120)
    assert result.returncode == 0, result.stderr
    assert b"gpufilter: " not in result.stderr or re.search(r" -v|--verbose|--progress", script)
    return {name for name, data in files_below().items() if before.get(name) != data}, result.stdout


@pytest.mark.parametrize(
    "script",
    [
        pytest.param(script, id=f"{document}-{number}")
        for document, scripts in EXAMPLES.items()
        for number, script in enumerate(scripts, 1)
    ],
)
def test_example(script):
    written, printed = run_example(script)
    assert written or printed
    if "--shard={#}" in script:
        assert set(files_below("blurred")) == set(files_below("photos"))
    for video in (name for name in written if name.endswith(".mp4")):
        count = "ffprobe -v error -select_streams v -show_entries stream=nb_frames -of csv=p=0"
        assert int(subprocess.check_output([*count.split(), video])) == 5


@pytest.mark.parametrize("step", ["dog:1,15", "adaptive"])
def test_the_recipes_for_scans_recover_the_page(step):
    ink = printed_page()
    near_ink = np.array(Image.fromarray(ink).convert("L").filter(ImageFilter.MaxFilter(5))) > 0

    def is_recovered(dark):
        return dark[ink].mean() > 0.95 and dark[~near_ink].mean() < 0.001

    [script] = [script for script in EXAMPLES["manual"] if step in script]
    [output], _ = run_example(script)
    assert is_recovered(np.array(Image.open(output).convert("L")) < 200)
    scan = np.array(Image.open("scan.png").convert("L"))
    assert not any(is_recovered(scan < level) for level in range(256))


def test_the_recipe_for_coco_puts_each_box_on_its_image():
    [script] = [script for script in EXAMPLES["redaction"] if "coco.json" in script]
    run_example(script)
    areas = {'a, "b".png': np.s_[20:60, 10:40], "b.png": np.s_[2:6, 1:5]}
    for name in areas:
        Image.new("L", (80, 80), 255).save(name)
    assert not gpufilter("-kfill", "--regions=boxes.csv", "--strip", "--in-place", *areas).stderr
    for name, area in areas.items():
        expected = np.full((80, 80), 255)
        expected[area] = 0
        assert np.array_equal(Image.open(name), expected)


def streams_of(video):
    probe = ["ffprobe", "-v", "error", "-show_streams", "-of", "json", video]
    kept = ["codec_type", "r_frame_rate", "nb_frames"]
    kept += ["color_space", "color_primaries", "color_transfer"]
    streams = json.loads(subprocess.check_output(probe))["streams"]
    return [{key: stream.get(key) for key in kept} for stream in streams]


def mean_yuv(video):
    mean = ["-frames", "1", "-s", "1x1", "-f", "rawvideo", "-pix_fmt", "yuv444p", "-"]
    return list(subprocess.check_output(["ffmpeg", "-v", "error", "-i", video, *mean]))


@pytest.mark.parametrize(
    ("matrix", "primaries", "curve", "rate"),
    [
        ("bt709", "bt709", "bt709", "30000/1001"),
        ("smpte170m", "smpte170m", "smpte170m", "60"),
        ("bt2020nc", "bt2020", "arib-std-b67", "24"),
        ("unknown", "unknown", "unknown", "12"),
    ],
)
def test_the_video_recipe_keeps_colour_rate_and_sound(matrix, primaries, curve, rate):
    require("ffmpeg")
    sources = f"-f lavfi -i color=0x20bd30:s=64x48:r={rate}:d=0.5 -f lavfi -i sine=d=0.5"
    tags = f"setparams=colorspace={matrix}:color_primaries={primaries}:color_trc={curve}"
    colour = f"format=rgb24,scale=out_color_matrix={matrix},format=yuv420p,{tags}"
    subprocess.run(["ffmpeg", "-v", "error", *sources.split(), "-vf", colour, "in.mp4"], check=True)
    [script] = [script for script in EXAMPLES["manual"] if "out.mp4" in script]
    run_example(script)
    assert streams_of("out.mp4") == streams_of("in.mp4")
    assert mean_yuv("out.mp4") == pytest.approx(mean_yuv("in.mp4"), abs=1)


def test_the_table_of_output_names_is_true():
    text = (SOURCE_ROOT / "docs/batches.md").read_text()
    rows = re.findall(r"^\| `(-.*)` \| `(.*)` \|$", text, re.MULTILINE)
    assert rows
    Path("photos/2024").mkdir(parents=True)
    Path("photos/2024/a.jpg").touch()
    for arguments, output in rows:
        result = gpufilter("-kbox3", "--dry-run", *arguments.replace("*", "a").split())
        assert result.stdout.decode() == f"photos/2024/a.jpg -> {output}\n"


def test_help_and_manual_have_the_same_options():
    help_text = gpufilter("--help").stdout.decode()
    items = " ".join(re.findall(r"^\.It (Fl .*)", PAGES[COMMAND_PAGE], re.MULTILINE))
    assert set(re.findall(r"(?:Fl|,) -([a-z-]+)", items)) == set(declared_options())
    for name, letter in declared_options().items():
        assert not letter or re.search(rf"Fl {letter} (Ar \w+ )?, (Fl )?-{name}\b", items)
    assert max(map(len, help_text.splitlines())) <= 80


def names_from(query):
    names = set(re.findall(r"^[\w-]+", gpufilter(query).stdout.decode(), re.MULTILINE))
    assert names
    return names


def names_defined_in(text):
    """Compact lists hold the values of arguments, such as the method `box`, and do not count."""
    text = re.sub(r"^\.Bl .*-compact\n(?s:.*?)^\.El", "", text, flags=re.MULTILINE)
    items = " ".join(re.findall(r"^\.It (Cm .*)", text, re.MULTILINE))
    return set(re.findall(r"(?:Cm|,) ([a-z][\w-]*)", items))


@pytest.mark.parametrize(
    ("query", "page"), [("--list", STEPS_PAGE), ("--list-variants", COMMAND_PAGE)]
)
def test_the_manual_has_every_filter_and_variant(query, page):
    assert names_from(query) <= names_defined_in(PAGES[page])


def test_the_index_leads_to_every_filter():
    text = PAGES[STEPS_PAGE]
    sections = dict(re.findall(r"^\.Sh (.*)\n((?:(?!\.Sh ).*\n)*)", text, re.MULTILINE))
    filters, indexed = names_from("--list"), set()
    for title, row in re.findall(r"^\.It Sx (.*) Ta (.*)", text, re.MULTILINE):
        assert filters & set(row.split()) == filters & names_defined_in(sections[title]), title
        indexed |= set(row.split())
    assert filters <= indexed


@pytest.mark.parametrize("page", PAGES)
def test_references_name_sections_that_exist(page):
    within = re.findall(r"^\.Sx (.*?)(?: [.,;:])?$", PAGES[page], re.MULTILINE)
    across = re.findall(r"^\.Em (.*)\nin\n\.Xr (\S+) (\d)", PAGES[page], re.MULTILINE)
    assert within and across
    references = [(title, page) for title in within]
    references += [(title, f"{name}.{number}") for title, name, number in across]
    for title, target in references:
        assert title in re.findall(r"^\.S[hs] (.*)", PAGES[target], re.MULTILINE), target


@pytest.mark.parametrize("page", PAGES)
def test_the_manual_is_well_formed(page):
    require("mandoc")
    folder = SOURCE_ROOT / "man"  # where mandoc finds the pages referred to
    result = subprocess.run(["mandoc", "-Tlint", page], cwd=folder, capture_output=True, text=True)
    assert (result.returncode, result.stdout) == (0, "")


def test_the_table_of_sizes_is_true():
    text = (SOURCE_ROOT / "docs/filters.md").read_text()
    rows = re.findall(r"^\| `(\S+)` \| (\d+) x (\d+) \|", text, re.MULTILINE)
    assert rows
    for step, width, height in rows:
        assert apply(random_pixels(500, 375, 1), "-k", step).shape == (int(height), int(width), 1)
