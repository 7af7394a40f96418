"""Tar archives, in and out."""

import gzip
import io
import json
import lzma
import random
import subprocess
import tarfile
from pathlib import Path

import pytest
from gpu_programs import FAKE_GPU, usable
from program import (
    PROGRAM,
    file_bytes,
    files_below,
    gpufilter,
    peak_memory,
    random_pixels,
    refusal,
    require_libarchive,
)

STEP = "-k", "fit:16"
JPEG, PNG = (file_bytes(random_pixels(40, 30, 3), format) for format in ("JPEG", "PNG"))
BAD = JPEG[:700]
SAMPLES = {"a/0.jpg": JPEG, "a/0.cls": b"3", "a/1.cls": b"4", "a/1.png": PNG, "a/1.json": b"{}"}


@pytest.fixture(autouse=True)
def needs_libarchive():
    require_libarchive()


def entry(name, **fields):
    member = tarfile.TarInfo(name)
    for field, value in fields.items():
        setattr(member, field, value)
    return member


def tar_of(members, format=tarfile.PAX_FORMAT):
    """Takes names or headers, with their bytes."""
    stream = io.BytesIO()
    with tarfile.open(fileobj=stream, mode="w", format=format) as archive:
        for name, data in members.items() if isinstance(members, dict) else members:
            member = entry(name) if isinstance(name, str) else name
            member.size = len(data)
            archive.addfile(member, io.BytesIO(data))
    return stream.getvalue()


def members_of(data):
    with tarfile.open(fileobj=io.BytesIO(data)) as archive:
        return [(one.name, one.isfile() and archive.extractfile(one).read()) for one in archive]


def names_in(data):
    return [name for name, _ in members_of(data)]


def alone(file, *options):
    return gpufilter(*STEP, *options, "-", "-", input=file).stdout


def convert(members, *options, status=0):
    """The output, or None, and the lines of standard error."""
    Path("in.tar").write_bytes(members if isinstance(members, bytes) else tar_of(members))
    Path("out.tar").unlink(missing_ok=True)
    result = gpufilter(*STEP, *options, "in.tar", "out.tar", status=status)
    written = files_below()
    assert set(written) <= {"in.tar", "out.tar"}
    return written.get("out.tar"), result.stderr.decode().splitlines()


def test_images_are_filtered_and_the_rest_is_copied_in_order():
    output, lines = convert(SAMPLES)
    expected = SAMPLES | {"a/0.jpg": alone(JPEG), "a/1.png": alone(PNG)}
    assert members_of(output) == list(expected.items()) and not lines
    listing = subprocess.run(["tar", "-tf", "out.tar"], capture_output=True, check=True)
    assert (listing.stdout.decode().split(), listing.stderr) == (list(SAMPLES), b"")


def test_a_format_changes_the_extensions_and_types_choose():
    members = {"0.PNG": PNG, "1.jpeg": JPEG, "2.seg.png": PNG, "3.jxl": b"\xff\x0a"}
    output, [line] = convert(members, "-f", "jpeg")
    assert names_in(output) == ["0.jpg", "1.jpeg", "2.seg.jpg", "3.jxl"]
    assert members_of(output)[0][1] == alone(PNG, "-f", "jpeg")
    assert "copied 1 of its images unfiltered" in line
    output, _ = convert(members, "--types=jpeg")
    assert dict(members_of(output)) == members | {"1.jpeg": alone(JPEG)}


def test_what_cannot_be_hidden_is_not_passed_on():
    output, lines = convert({"0.jpg": JPEG, "1.jxl": b"\xff\x0a"}, "-k", "pixelate:4", status=1)
    assert names_in(output) == ["0.jpg"] and "in.tar:1.jxl" in lines[0]


@pytest.mark.parametrize("options", [("-k", "pixelate:4"), ("--strip",), ("--metadata=rights",)])
def test_what_is_hidden_or_stripped_is_so_under_any_name(options):
    members = {"0.jpg": JPEG, "0.jpg_original": JPEG, "1": PNG, "2.txt": b"P1 is a class"}
    output, lines = convert(members, *options, "-f", "jpeg")
    filtered = dict.fromkeys(["0.jpg", "0.jpg_original"], alone(JPEG, *options))
    assert dict(members_of(output)) == members | filtered | {"1": alone(PNG, *options)}
    assert not [line for line in lines if "unfiltered" in line]
    unreadable = {
        "1.jxl": b"\xff\x0a",
        "2.jxl.bak": b"\xff\x0a",
        "3": b"8BPS\0\1",
        "4.jpg.gz": gzip.compress(JPEG),
        "5.tar": tar_of({"0.jpg": JPEG}),
    }
    labels = {"0.jpg.xml": b"<?xml?>", "0.json.gz": gzip.compress(b"{}"), "0.txt": b"P5\n"}
    output, lines = convert({"0.jpg": JPEG} | labels | unreadable, *options, status=1)
    assert names_in(output) == ["0.jpg", *labels] and len(lines) == len(unreadable) + 1


def test_sidecars_go_with_the_metadata():
    members = {"._0.jpg": b"\0\5\x16\7", "0.jpg": JPEG, "0.XMP": b"<x:xmpmeta/>", "0.cls": b"3"}
    assert names_in(convert(members)[0]) == list(members)
    output, [line] = convert(members, "--strip")
    assert names_in(output) == ["0.jpg", "0.cls"] and "2 of its members that hold only" in line


def test_images_under_other_names_are_otherwise_copied_and_counted():
    members = {"0.jpg_original": JPEG, "1": PNG, "2.bin": b"\xff\xd8\0\0"}
    output, [line] = convert(members)
    assert dict(members_of(output)) == members and "copied 2 of its images unfiltered" in line


def test_a_failed_image_takes_its_neighbours_with_it():
    sidecar = b"\0\5\x16\7"
    lost = {"v1.2/1.cls": b"4", "v1.2/._1.a.jpg": sidecar, "v1.2/1.a.jpg": BAD, "v1.2/1.b.png": PNG}
    kept = {"v1.2/10.cls": b"5", "v1.2/._10.jpg": sidecar, "w/1.cls": b"6"}
    Path("in.tar").write_bytes(tar_of({"v1.2/0.cls": b"3"} | lost | kept))
    result = gpufilter(*STEP, "--report=-", "in.tar", "out.tar", status=1)
    output = Path("out.tar").read_bytes()
    assert members_of(output) == [("v1.2/0.cls", b"3"), *kept.items()]
    error, warning = result.stderr.decode().splitlines()
    assert error.startswith("gpufilter: in.tar:v1.2/1.a.jpg: ") and "left out 4 of its" in warning
    report = [json.loads(line) for line in result.stdout.splitlines()]
    assert [(line["input"], line["status"], line["bytes"]) for line in report] == [
        ("in.tar:v1.2/1.a.jpg", "failed", None),
        ("in.tar", "ok", len(output)),
    ]


def test_a_sample_too_large_to_hold_is_written_but_cannot_be_left_out():
    members = {"x.0.bin": bytes(33 << 20), "x.1.bin": b"1"}
    assert names_in(convert(members | {"x.jpg": JPEG})[0]) == [*members, "x.jpg"]
    output, lines = convert(members | {"x.jpg": BAD}, status=1)
    assert output is None and "too much to leave out" in lines[-1]


@pytest.mark.parametrize("format", [tarfile.PAX_FORMAT, tarfile.GNU_FORMAT])
def test_names_are_only_text(format):
    stems = [
        "../up",
        "/root",
        "a\nb\x1b",
        "caf\u00e9",
        "cafe\u0301",
        "\udcff\udcfe",
        "d/" * 300 + "x",
    ]
    members = {f"{stem}.jpg": JPEG for stem in stems}
    output, [line, _] = convert(tar_of(members | {"\x1b[2J\udcff.png": b""}, format), status=1)
    assert names_in(output) == list(members)
    assert line.startswith(r"gpufilter: in.tar:\x1b[2J\xff.png: ")


def test_headers_and_links_survive():
    fields = {"mode": 0o640, "mtime": 1234567890, "uid": 3_000_000, "uname": "someone"}
    members = [
        (entry("d", type=tarfile.DIRTYPE), b""),
        (entry("d/0.png", **fields), PNG),
        (entry("d/1.png", type=tarfile.LNKTYPE, linkname="d/0.png"), b""),
        (entry("d/2.png", type=tarfile.SYMTYPE, linkname="0.png"), b""),
        (entry("d/3.png", type=tarfile.SYMTYPE, linkname="/elsewhere.png"), b""),
        (entry("d/4.png"), b"bad"),
        (entry("d/5.png", type=tarfile.LNKTYPE, linkname="d/4.png"), b""),
    ]
    _, lines = convert(members, "-f", "jpeg", status=1)
    assert "in.tar:d/5.png: is a link to a member that was left out" in lines[1]
    with tarfile.open("out.tar") as archive:
        assert [(one.name, one.type, one.linkname) for one in archive] == [
            ("d", tarfile.DIRTYPE, ""),
            ("d/0.jpg", tarfile.REGTYPE, ""),
            ("d/1.jpg", tarfile.LNKTYPE, "d/0.jpg"),
            ("d/2.jpg", tarfile.SYMTYPE, "0.jpg"),
            ("d/3.png", tarfile.SYMTYPE, "/elsewhere.png"),
        ]
        assert {field: getattr(archive.getmember("d/0.jpg"), field) for field in fields} == fields


def test_two_members_never_get_one_name():
    between = [(f"{n}.png", PNG) for n in range(100)]
    output, [line] = convert([("a.png", PNG), *between, ("a.jpg", JPEG)], "-fjpeg", status=1)
    assert output is None and "two members would both become a.jpg" in line
    assert convert({"a.png": PNG, "a.jpg": JPEG}, "-fjpeg", "--types=png", status=1)[0] is None
    assert names_in(convert([("a.png", PNG)] * 2, "-fjpeg")[0]) == ["a.jpg"] * 2


def test_pipes_and_gzip():
    plain = convert(SAMPLES)[0]
    source = tar_of(SAMPLES)
    assert alone(source) == plain
    halves = gzip.compress(source[:999]) + gzip.compress(source[999:]) + bytes(9)
    assert gzip.decompress(alone(halves)) == plain
    gpufilter(*STEP, "-", "out.tar", input=halves)
    gpufilter(*STEP, "in.tar", "out.tgz")
    Path("nameless").write_bytes(source)
    gpufilter(*STEP, "nameless", "out")
    assert Path("out.tar").read_bytes() == Path("out").read_bytes() == plain
    assert gzip.decompress(Path("out.tgz").read_bytes()) == plain


def test_joined_and_empty_archives_and_names_like_signatures():
    assert names_in(alone(tar_of({"P1 .jpg": JPEG}) + tar_of({"b.png": PNG}))) == [
        "P1 .jpg",
        "b.png",
    ]
    assert names_in(convert({})[0]) == []


@pytest.mark.parametrize("option", ["--format=v7", "--format=ustar", "--format=pax", "--sparse"])
def test_gnu_tars_formats_come_down_a_pipe(option):
    Path("a.png").write_bytes(PNG)
    with open("holes", "wb") as file:
        file.seek(100_000)
        file.write(b"x")
        file.truncate(200_000)
    source = subprocess.check_output(["tar", "-c", option, "a.png", "holes"])
    assert members_of(alone(source)) == [
        ("a.png", alone(PNG)),
        ("holes", Path("holes").read_bytes()),
    ]


def test_a_picture_that_only_a_link_names_is_warned_of():
    link = entry("b.png", type=tarfile.LNKTYPE, linkname="blob")
    assert "copied 1 of its images unfiltered" in convert([("blob", PNG), (link, b"")])[1][0]


def test_other_compression_is_named():
    Path("a.tar.xz").write_bytes(lzma.compress(tar_of(SAMPLES)))
    assert b"'xz -dc'" in gpufilter(*STEP, "-d", "out", "a.tar.xz", status=1).stderr


def test_a_truncated_archive_fails_and_leaves_nothing():
    whole = tar_of({"0.jpg": JPEG, "0.cls": b"3", "n" * 200: b"4"})
    end = len(whole.rstrip(b"\0")) + 511
    for size in [*range(512, end + 1, 512), 700, end - 1, end + 100]:
        output, lines = convert(whole[:size], status=1)
        assert output is None and lines == ["gpufilter: in.tar: the file is truncated"], size
    packed = gzip.compress(whole)
    for cut in b"", whole[:100], JPEG, packed[:-1], packed[:-9], packed[:900], gzip.compress(JPEG):
        assert convert(cut, status=1)[0] is None
    piped = gpufilter(
        *STEP, "-", "-", input=tar_of({"0": bytes(1 << 20), "1": b"", "2": b""})[:-9800], status=1
    )
    assert convert(piped.stdout, status=1)[0] is None


def test_damage_to_gzip_never_passes():
    packed, dice = gzip.compress(tar_of(SAMPLES), 0), random.Random(1)
    for place in dice.sample(range(10, len(packed)), 12):
        damaged = packed[:place] + bytes([packed[place] ^ 16]) + packed[place + 1 :]
        assert convert(damaged, status=1)[0] is None


def test_a_huge_member_is_refused_at_its_header():
    header = entry("film.mp4", size=(512 << 20) + 1).tobuf()
    command = [PROGRAM, "-", "out.tar"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        process.stdin.write(header)
        process.stdin.flush()
        assert process.wait(60) == 1
        assert b"the limit is 512 MiB: film.mp4" in process.stderr.read()
    assert not files_below()


def test_memory_does_not_follow_its_size():
    peaks = []
    for count in 40, 200:
        Path("in.tgz").write_bytes(
            gzip.compress(tar_of({"0.jpg": JPEG, "1": bytes(1 << 20)}), 1) * count
        )
        peaks.append(peak_memory("-j1", *STEP, "in.tgz", "/dev/null"))
    assert peaks[1] < peaks[0] + (40 << 20)


def test_a_batch_counts_archives():
    Path("in").mkdir()
    inputs = {
        "in/a.tar": tar_of(SAMPLES),
        "in/b.tar.gz": gzip.compress(tar_of(SAMPLES)),
        "in/c.png": PNG,
        "in/d.tar": b"x",
    }
    for name, data in inputs.items():
        Path(name).write_bytes(data)
    batch = *STEP, "-fjpeg", "--suffix=_s", "-d", "out", *inputs
    gpufilter(*batch, "--shard=2/2", status=1)
    assert set(files_below("out")) == {"b_s.tar.gz"}
    lines = gpufilter(*batch, "-nv", "--progress=always", status=1).stderr.decode()
    assert set(files_below("out")) == {"a_s.tar", "b_s.tar.gz", "c_s.jpg"}
    assert "b.tar.gz: skipped" in lines and "a.tar: of its members, 2 filtered, 3 copied" in lines
    assert "4/4 files" in lines.splitlines()[-1]
    assert b"-r passed over 3 tar archives" in gpufilter("-r", "-d", "found", "in").stderr


def test_no_archive_is_lost():
    for name in "a.tar", "b.tar":
        Path(name).write_bytes(tar_of({f"{name}.jpg": JPEG}))
    before = files_below()
    assert "--in-place does not take tar" in refusal(*STEP, "--in-place", "a.tar")
    assert "end the name in .tar" in refusal(*STEP, "a.tar", "a.png")
    assert "--regions does not take tar" in refusal("-kfill", "--regions=.", "a.tar", "c.tar")
    assert b"never replaced" in gpufilter(*STEP, "a.tar", "a.tar", status=1).stderr
    assert files_below() == before
    gpufilter(*STEP, "a.tar", "b.tar")  # as from *.tar
    assert before["b.tar"] in files_below().values()


def test_a_full_disk_ends_it():
    Path("in.tar").write_bytes(tar_of({f"{n}.png": PNG for n in range(600)}))
    assert b"No space left" in gpufilter(*STEP, "in.tar", "/dev/full", status=1).stderr


@pytest.mark.parametrize("program", [FAKE_GPU, PROGRAM], ids=["fake", "real"])
def test_a_gpu_writes_the_same_shards(program):
    files = [JPEG, PNG, JPEG, BAD, file_bytes(random_pixels(33, 50, 3), "JPEG", progressive=True)]
    names = [f"{shard}.tar" for shard in range(3)]
    for name in names:
        Path(name).write_bytes(tar_of({f"{n}.jpg": files[n % 5] for n in range(15)}))
    gpufilter(*STEP, "--device=cpu", "-d", "cpu", *names, status=1)
    command = [usable(program), *STEP, "--codec=gpu", "-j4", "-v", "-d", "gpu", *names]
    result = subprocess.run(command, capture_output=True, timeout=120)
    assert result.returncode == 1 and result.stderr.count(b"variant=cuda") == 3
    assert files_below("gpu") == files_below("cpu")
