"""--regions and --grow: every box reaches its picture, or the run says why not."""

import csv
import json
import math
import random
import unicodedata
from fractions import Fraction
from pathlib import Path

import numpy as np
import pytest
from PIL import Image, ImageOps
from program import (
    apply,
    file_bytes,
    files_below,
    gpufilter,
    pixels_of,
    random_pixels,
    refusal,
    require_formats,
)

WIDTH, HEIGHT = 100, 50
WHITE = np.full((HEIGHT, WIDTH, 1), 255, np.uint8)
IN_PLACE = "--in-place", "--strip"
PAINT = "-k", "fill"
BATCH = *PAINT, "-r", "-d", "out", "in"
HEADER = "file,x,y,w,h\n"


def write(name, content):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).write_bytes(content if isinstance(content, bytes) else content.encode())


def write_pictures(*names):
    for name in names:
        write(f"in/{name}", file_bytes(WHITE))


def painted(*corners):
    pixels = WHITE.copy()
    for left, top, right, bottom in corners:
        pixels[max(top, 0) : bottom, max(left, 0) : right] = 0
    return pixels


def check(output, *corners):
    assert np.array_equal(pixels_of(output), painted(*corners))


def hide(table, *options, status=0):
    """The messages of a run over in/."""
    write("t.csv", table)
    return gpufilter(*BATCH, "--regions=t.csv", *options, status=status).stderr.decode()


def refused(table, *options):
    write("t.csv", table)
    return refusal(*BATCH, "--regions=t.csv", *options).removeprefix("gpufilter: ")


SAME_TABLES = {
    "clean": HEADER + "a.png,10,20,30,5\nb.png,0,0,8,9\n",
    "no last newline": HEADER + "a.png,10,20,30,5\nb.png,0,0,8,9",
    "old Mac": "file,x,y,w,h\ra.png,10,20,30,5\rb.png,0,0,8,9\r",
    "pandas": ",path,x1,y1,x2,y2,score\n"
    "0,in/a.png,10.9,20.0,39.01,25.0,\n1,in/b.png,-2.5,0,8,9,1\n",
    "R": '"","file","x","y","w","h"\n'
    '"1","a.png",10,20,30,5\n"2","b.png",0,0,8,9\n"3","b.png",NA,NA,NA,NA\n',
    "numpy": "# file x y w h\na.png 1.0e+01 2.0e+01 3.0e+01 5.0e+00\nb.png 0 0 8E0 9\n",
    "German Excel": "\ufeffsep=;\r\nFile;X;Y;W;H\r\n"
    "a.png;10,5;20;29,5;5\r\n;;;;\r\nb.png;0;0;8;9\r\n",
    "German Sheets": HEADER + 'a.png,"10,5",20,"29,125",5\nb.png,0,0,8,9\n',
    "tabs": "file\tleft\ttop\tright\tbottom\na.png\t10,5\t20\t40\t25\nb.png\t0\t0\t8\t9\n",
    "titles": 'The 5" faces, run 1\nimage,today\n\n,file,x,y,w,h,,\n'
    ",a.png,10,20,30,5,,\n,b.png,0,0,8,9",
    "typed": " File name , X , Y , Width (px), Height (px)\n a.png , 10 , 20 , 30 , 5\n\n# b\n"
    ' "b.png" , \u22121,0,9\u00a0,+9,\n',
    "aligned": 'file    x\t y   w  h\n"a.png"  10  20  30  5  \nb.png\t0   0   8  9\n',
    "Pascal": "filename,width,height,class,xmin,ymin,xmax,ymax\n"
    "a.png,100,50,face,10,20,40,25\nb.png,100,50,face,0,0,8,9\n",
    "centres too": "file,x,y,w,h,x_min,y_min,x_max,y_max\n"
    "a.png,25,22.5,30,5,10,20,40,25\nb.png,4,4.5,8,9,0,0,8,9\n",
    "landmarks too": "file,x,y,w,h,x1,y1,x2,y2,x3,y3\n"
    "a.png,10,20,30,5,12,21,18,22,15,23\nb.png,0,0,8,9,2,2,6,3,4,5\n",
    "Windows names": HEADER + ".\\in\\a.png,10,20,30,5\n./in//b.png,0,0,8,9\n",
    "notes": 'file,note,x,y,w,h\na.png,"two\r\nlines, ""so""",10,20,30,5\nb.png,5" wide,0,0,8,9\n',
    "Unicode text": "file\tx\ty\tw\th\r\na.png\t10\t20\t30\t5\r\nb.png\t0\t0\t8\t9\r\n".encode(
        "utf-16"
    ),
    "big-endian": f"\ufeff{HEADER}a.png,10,20,30,5\nb.png,0,0,8,9".encode("utf-16-be"),
    "NaN": HEADER
    + "a.png,10,20,30,5\na.png,NaN,nan,-nan,NAN\nb.png,0,0,8,9\nb.png,None,null,<NA>,",
    **{
        heading: f"{heading},x,y,w,h\na.png,10,20,30,5\nb.png,0,0,8,9\n"
        for heading in ("file_name", "image_name", "Image Path", "filepath")
    },
    "an ignored path": "image_path,file,x,y,w,h\nz,a.png,10,20,30,5\nz,b.png,0,0,8,9\n",
    "COCO": "file_name,width,height,bbox_x,bbox_y,bbox_width,bbox_height\n"
    "a.png,100,50,10,20,30,5\nb.png,100,50,0,0,8,9\n",
    "prefixes and landmarks": "file,x1,y1,x2,y2,x3,y3,Box_X1,Box_Y1,Box_X2,Box_Y2\n"
    "a.png,1,1,2,2,3,3,10,20,40,25\nb.png,1,1,2,2,3,3,0,0,8,9\n",
    "some prefixes": "file,x,y,box_w,box_h\na.png,10,20,30,5\nb.png,0,0,8,9\n",
    "an ignored box": "file,x,y,w,h,bbox_x1,bbox_y1,bbox_x2,bbox_y2\n"
    "a.png,10,20,30,5,1,1,3,3\nb.png,0,0,8,9,1,1,3,3\n",
    **{
        f"sizes {first} and {second}": "file,x1,y1,x2,y2,width,height\n"
        f"a.png,10,20,40,25,{first}\nb.png,0,0,8,9,{second}\n"
        for first, second in [
            ("30,5", "8,9"),
            ("31,6", "9,10"),
            ("30.000,5.000", "8.000,9.000"),
            ("30,5", "20,20"),
            ("0.3,0.1", "0.08,0.18"),
            ("100.0,50.0", ","),
            ("0,0", "unknown,NA"),
        ]
    },
    "joined sizes": "file,x1,y1,x2,y2,width,height\na.png,10,20,40,25,30,5\n"
    "file,width,height,x1,y1,x2,y2\nb.png,100,50,0,0,8,9\n",
    "joined": HEADER + 'a.png,10,20,30,5\n\ufeff"x2",y2,x1,y1,image\n8,9,0,0,b.png\n',
}


@pytest.mark.parametrize("kind", SAME_TABLES)
def test_a_table_however_it_was_saved(kind):
    write_pictures("a.png", "b.png")
    assert hide(SAME_TABLES[kind]) == ""
    check("out/a.png", (10, 20, 40, 25))
    check("out/b.png", (0, 0, 8, 9))


@pytest.mark.parametrize(
    ("table", "line", "cause"),
    [
        ("", 1, "no header"),
        ("a.png,1,2,3,4\n", 1, "no header"),
        ('[{"file": "a.png"}]', 1, "no header"),
        ((HEADER + "a.png,1,2,3,4\n").encode("utf-16-le"), 1, "byte order mark"),
        ((HEADER + "a.png,1,2,3,4\n").encode("utf-16")[:-1], 1, "cut short"),
        ((HEADER + "a.png,1,2,3,4\n").encode("utf-32"), 1, "not plain text"),
        ("image_name,filepath,x,y,w,h\n", 1, "'image_name' and 'filepath'"),
        ("file,box_x,bbox_x,box_y,box_w,box_h\n", 1, "'box_x' and 'bbox_x'"),
        ("file,box_x1,box_y1,box_x2,box_y2,box_x3,box_y3\n", 1, "several points"),
        ("Faces\nfile,cx,cy,w,h\n", 2, "lacks a box's columns"),
        ("name;x;y;w;h\n", 1, "lacks the image's column"),
        ("file,path,x,y,w,h\n", 1, "'file' and 'path'"),
        ("file,x,y,w,h,width\n", 1, "'w' and 'width'"),
        ("file,x1,y1,x2,y2,left,top,right,bottom\n", 1, "'x1' and 'left'"),
        ("file,x1,y1,x2,y2,x3,y3,x4,y4\n", 1, "several points"),
        ("a.png,1,2,3,4\n" + HEADER, 1, "header is below it"),
        (HEADER + "\r\n\na.png,1,2,three,4", 4, "w: 'three' is not a number"),
        ('file,x,y,w,h,n\na.png,1,2,3,4,"a\nb"\na.png,nan,2,3,4,', 4, "x: 'nan'"),
        (HEADER + "a.png,1,2,3/4,4", 2, "'3/4' is not a number"),
        (HEADER + "a.png,1,2,#N/A,4", 2, "'#N/A' is not a number"),
        (HEADER + "a.png,1,2,3", 2, "4 of the header's 5"),
        (HEADER + "a.png,1,5,2,3,4", 2, "6 cells"),
        (HEADER + "a.png,1,,3,4", 2, "y is empty"),
        (HEADER + "a.png,1,2,3,4\n,1,2,3,4", 3, "name is empty"),
        (HEADER + "a.png,1,2,-3,4", 2, "width is negative"),
        ("file,x1,y1,x2,y2\na.png,1,9,3,4", 2, "height is negative"),
        (HEADER + "a.png,-9,5,9,4", 2, "wholly left"),
        (HEADER + "a.png,0,0,1,1", 2, "fractions"),
        (HEADER + "a.png,5,5,5,5\na.png,-0.01,0.2,1.02,0.4", 3, "fractions"),
        (HEADER + 'a.png,"1,200",2,3,4', 2, "decimals or thousands"),
        ("file;x;y;w;h\na.png;1.200;2;3;4", 2, "decimals or thousands"),
        ("file;x;y;w;h\na.png;1.200,5;2;3;4", 2, "thousands marks"),
        ("file;x;y;w;h\na.png;1,5;2;3;4\na.png;1.200;2;3;4", 3, "decimal comma"),
        ("file;x1;y1;x2;y2\na.png;1.200;1.100;1.350;1.255", 2, "thousands marks"),
        (HEADER + '"a.png,1,2,3,4\n', 2, "never closed"),
        (HEADER + '"a".png,1,2,3,4\n', 2, "closing quote"),
        ('file,x,y,w,h,n\na.png,1,2,3,4,"\na.png,5,6,7,8,"\n', 2, "takes in the next row"),
        ('file,n,x,y,w,h\na.png,",1,2,3,4\r\na.png,",5,6,7,8\n', 2, "takes in the next row"),
        ('file,x,y,w,h\n",1,2,3,4\n",5,6,7,8\n', 2, "takes in the next row"),
    ],
)
def test_a_bad_table_names_its_line_and_cause(table, line, cause):
    write_pictures("a.png")
    message = refused(table)
    assert message.startswith(f"t.csv:{line}: ") and cause in message


@pytest.mark.parametrize("separator", ",;\t")
def test_random_boxes_and_odd_names_against_exact_arithmetic(separator):
    chance = random.Random(separator)
    names = ["a, b;c.png", 'say "é".png', "two\nlines.png", "#1.png", "back\\slash.png", "д/名.png"]
    write_pictures(*names)
    growth = Fraction(chance.randrange(400), 1000)
    expected = {name: [] for name in names}
    with open("t.csv", "w", newline="", encoding="utf-8") as file:
        table = csv.writer(file, delimiter=separator)
        table.writerow(["h", "w", "file", "y", "x"])
        for name in chance.sample(names * 4, len(names) * 4):
            x, y = (Fraction(chance.randrange(-15, 10 * side), 10) for side in (WIDTH, HEIGHT))
            w, h = (Fraction(chance.randrange(20, 150), 10) for _ in "wh")
            table.writerow([float(h), float(w), name, float(y), float(x)])
            start = math.floor(x - growth * w), math.floor(y - growth * h)
            end = math.ceil(x + w + growth * w), math.ceil(y + h + growth * h)
            expected[name].append((*start, *end))
    assert not gpufilter(*BATCH, "--regions=t.csv", f"--grow={float(100 * growth)}%").stderr
    for name, corners in expected.items():
        check(f"out/{name}", *corners)


def test_a_name_as_given_comes_before_an_ending():
    write_pictures("a.png", "in/a.png")
    hide(HEADER + "in/a.png,0,0,5,5\nin/in/a.png,9,9,5,5\n")
    check("out/a.png", (0, 0, 5, 5))
    check("out/in/a.png", (9, 9, 14, 14))


def test_an_ending_is_whole_components_of_one_input():
    write_pictures("day/a.png", "today/a.png")
    assert "could be in/day/a.png or in/today/a.png" in refused(HEADER + "a.png,0,0,5,5\n")
    hide(HEADER + "day/a.png,0,0,5,5\n")
    check("out/day/a.png", (0, 0, 5, 5))
    check("out/today/a.png")


@pytest.mark.parametrize("name", ["{}/in/a.png", "{}/link/a.png", "in/a.png", "../in/a.png"])
def test_a_name_may_have_more_folders_than_its_input(name):
    write_pictures("a.png")
    Path("link").symlink_to("in")
    write("t.csv", f"{HEADER}{name.format(Path.cwd())},0,0,5,5\n")
    assert not gpufilter(*PAINT, "--regions=../t.csv", "a.png", "../out.png", cwd="in").stderr
    check("out.png", (0, 0, 5, 5))


@pytest.mark.parametrize(
    ("picture", "name"),
    [
        ("IMG_É.PNG", "img_é.png"),
        ("a.png", "a.jpg"),
        ("a.b.png", "a.b"),
        (" a.png", "a.png"),
        ("a.png", "a.png\u00a0"),
        ("a.png", "C:\\photos\\a.png"),
        ("a.png", "val/a.png"),
        (unicodedata.normalize("NFD", "café.png"), "café.png"),
        ("名.png", "?.png"),
        ("café.png", "caf\udce9.png"),
    ],
)
def test_a_name_that_matches_no_input_stops_the_run(picture, name):
    write_pictures(picture, "good.png")
    write("val/a.png", file_bytes(WHITE))
    table = f"{HEADER}good.png,0,0,5,5\n{name},0,0,5,5\n".encode(errors="surrogateescape")
    for options in [], ["--unmatched=stop"], ["--quiet"], ["-n"], ["--shard=2/2"]:
        message = refused(table, *options)
        assert message.startswith("t.csv:3: ") and "matches no input" in message
        assert "--unmatched=ignore" in message


def test_rows_for_other_images_can_be_ignored():
    write_pictures("a.png", "b.png")
    table = HEADER + "x\x1b.png,,,,\na.png,0,0,5,5\nz.png,0,0,5,5\nz.png,9,9,0,0\n"
    assert refused(table).startswith("t.csv:2: 'x\\x1b.png' matches no input (2 names in all")
    assert hide(table, "--unmatched=ignore").splitlines() == [
        "gpufilter: t.csv: warning: no box for 1 of 2 images, namely in/b.png"
    ]
    check("out/a.png", (0, 0, 5, 5))
    check("out/b.png")
    single = *PAINT, "--regions=t.csv", "in/a.png", "a.png"
    assert "matches no input" in refusal(*single)
    assert not gpufilter(*single, "--unmatched=ignore").stderr
    check("a.png", (0, 0, 5, 5))


@pytest.mark.parametrize("source", ["t.csv", "labels"])
@pytest.mark.parametrize("name", ["b.tif", "b.cr2"])
def test_boxes_for_a_picture_that_is_passed_over_stop_the_run(source, name):
    write_pictures("a.png", name)
    write("t.csv", f"{HEADER}{name},0,0,5,5\n")
    write("labels/b.txt", "0 0.5 0.5 0.2 0.2\n")
    result = gpufilter(*BATCH, f"--regions={source}", "--types=png", status=2)
    warning, error = result.stderr.decode().splitlines()
    assert f"in/{name}: warning: -r passed over" in warning and "matches no input" in error
    assert not Path("out").exists()


def test_boxes_of_no_area_are_passed_over():
    write_pictures("a.png")
    assert hide(HEADER + "a.png,5,5,0,4\na.png,0,0,5,5\na.png,500,5,4,0\n").splitlines() == [
        "gpufilter: t.csv:2: warning: the box has no area, and is passed over; 2 are in all"
    ]
    check("out/a.png", (0, 0, 5, 5))
    messages = hide(HEADER + "a.png,0,0,0,0\n")
    assert "no area" in messages and "no box for 1 of 1" in messages
    check("out/a.png")


def test_names_in_utf16():
    write_pictures("é名😀.png")
    assert hide(f"{HEADER}é名😀.png,0,0,5,5\n".encode("utf-16")) == ""
    check("out/é名😀.png", (0, 0, 5, 5))


@pytest.mark.parametrize(
    ("box", "size"),
    [
        ("xmin,ymin,xmax,ymax", "width,height"),
        ("x,y,w,h", "width,height"),
        ("bbox_x,bbox_y,bbox_w,bbox_h", "Width (px),Height (px)"),
        ("x,y,width,height", "image_width,image_height"),
        ("x1,y1,x2,y2", "img_w,img_h"),
    ],
)
@pytest.mark.parametrize(
    ("stated", "cause"),
    [
        ("200,100", "200x100, but this one is 100x50"),
        ("100.0,51.0", "100x51"),
        ("50,100", "saw it turned"),
        ('"1,920",1.080', "1920x1080"),
        ("640 px,480px", "640x480"),
    ],
)
def test_boxes_for_a_picture_of_another_size_fail_that_image(box, size, stated, cause):
    write_pictures("a.png", "b.png")
    messages = hide(f"file,{size},{box}\na.png,100,50,0,0,5,5\nb.png,{stated},0,0,5,5\n", status=1)
    assert "in/b.png: the boxes are for" in messages and cause in messages and "t.csv:3" in messages
    assert list(files_below("out")) == ["a.png"]
    check("out/a.png", (0, 0, 5, 5))


def test_other_rows_tell_whose_size_a_box_at_the_origin_has():
    write_pictures("a.png", "b.png")
    table = "file,width,height,x1,y1,x2,y2\na.png,50,25,0,0,50,25\nb.png,{},10,10,20,20\n"
    assert "in/a.png: the boxes are for a picture of 50x25" in hide(
        table.format("100,50"), status=1
    )
    assert hide(table.format("10,10")) == ""
    check("out/a.png", (0, 0, 50, 25))
    assert "a picture of 50x25" in hide(table[: table.index("b.png")], status=1)


@pytest.mark.parametrize("link", ["0.png", "z.png"])
def test_a_link_beside_its_target_takes_no_boxes_away(link):
    write_pictures("a.png")
    Path("in", link).symlink_to("a.png")
    write("t.csv", HEADER + "a.png,0,0,5,5\n")
    assert "are one file" in refusal(*PAINT, "--regions=t.csv", *IN_PLACE, "-r", "in")
    gpufilter(*PAINT, "--regions=t.csv", *IN_PLACE, "in/a.png", "./in/a.png")
    check("in/a.png", (0, 0, 5, 5))


@pytest.mark.parametrize(("source", "file"), [("t.csv", "t.csv"), ("labels", "labels/a.txt")])
def test_the_boxes_are_never_replaced(source, file):
    write_pictures("a.png")
    write("t.csv", HEADER + "a.png,0,0,5,5\n")
    write("labels/a.txt", "0 0.5 0.5 0.2 0.2\n")
    before = Path(file).read_bytes()
    assert "output would" in refusal(*PAINT, f"--regions={source}", "-f", "png", "in/a.png", file)
    assert "report would" in refusal(*BATCH, f"--regions={source}", f"--report={file}")
    assert Path(file).read_bytes() == before


def test_a_lossy_webp_without_a_box_keeps_its_pixels():
    require_formats("webp")
    Path("in").mkdir()
    Image.fromarray(random_pixels(WIDTH, HEIGHT, 3)).save("in/a.webp", quality=70)
    hide(HEADER + "a.webp,,,,\n", "--types=webp")
    assert np.array_equal(pixels_of("out/a.webp"), pixels_of("in/a.webp"))


def test_the_report_counts_regions_of_both_kinds():
    write_pictures("a.png", "b.png")
    table = HEADER + "a.png,0,0,5,5\nb.png,,,,\na.png,9,9,5,5\n"
    for options, fixed in ([], []), (["--region=2x2+50+0"], [(50, 0, 52, 2)]):
        assert "1 of 2 images, namely in/b.png" in hide(table, "--report=r", *options)
        check("out/a.png", (0, 0, 5, 5), (9, 9, 14, 14), *fixed)
        check("out/b.png", *fixed)
        lines = map(json.loads, Path("r").read_text().splitlines())
        counts = {line["input"]: line["regions"] - len(fixed) for line in lines}
        assert counts == {"in/a.png": 2, "in/b.png": 0}


def test_a_box_outside_fails_only_its_image_and_replaces_nothing():
    write_pictures("a.png", "b.png")
    write("t.csv", f"{HEADER}a.png,95,45,1e9,1e9\nb.png,0,0,5,5\nb.png,0,{HEIGHT},5,5\n")
    result = gpufilter(*PAINT, "--regions=t.csv", "--grow=0%", *IN_PLACE, "-r", "in", status=1)
    assert b"in/b.png: a box lies outside" in result.stderr and b"t.csv:4" in result.stderr
    check("in/a.png", (95, 45, WIDTH, HEIGHT))
    assert Path("in/b.png").read_bytes() == file_bytes(WHITE)


@pytest.mark.parametrize("source", ["t.csv", "labels"])
def test_shards_and_resumed_runs_know_every_input(source):
    names = [f"{number}.png" for number in range(5)]
    write_pictures(*names)
    write("t.csv", HEADER + "".join(f"{n}.png,{10 * n},0,10,5\n" for n in range(5)))
    for n in range(5):
        write(f"labels/{n}.txt", f"0 0.{n}5 0.05 0.1 0.1\n")
    for options in ["--shard=2/3"], ["--shard=1/3"], [], ["--dry-run"]:
        command = *PAINT, f"--regions={source}", "-rn", "--suffix=-safe", "in", *options
        assert not gpufilter(*command).stderr
    for n in range(5):
        check(f"in/{n}-safe.png", (10 * n, 0, 10 * n + 10, 5))


def test_a_long_table_for_many_images():
    write_pictures("a.png")
    rows = "".join(f"{number}/frame.png,1,2,3,4\n" for number in range(50000))
    assert "50000 names in all" in refused(HEADER + rows + "a.png,0,0,5,5\n")
    assert hide(HEADER + rows + "a.png,0,0,5,5\n", "--unmatched=ignore") == ""
    check("out/a.png", (0, 0, 5, 5))


def test_a_dry_run_checks_the_boxes():
    write_pictures("a.png")
    assert "t.csv:2: " in refused(HEADER + "a.png,1,2,3\n", "--dry-run")
    assert "'b.png' matches no input" in refused(HEADER + "b.png,1,2,3,4\n", "--dry-run")
    assert not Path("out").exists()


def test_standard_input_as_the_table_or_as_a_stream():
    write_pictures("a.png")
    gpufilter(*BATCH, "--regions=-", input=f"{HEADER}a.png,0,0,5,5\n".encode())
    check("out/a.png", (0, 0, 5, 5))
    frames = file_bytes(WHITE, "PPM") * 3
    write("t.csv", HEADER + "a.png,0,0,5,5\n")
    assert "call it '-'" in refusal(*PAINT, "--regions=t.csv", "-", "-", input=frames)
    assert "no name" in refusal(*PAINT, "--regions=in", "-", "-", input=frames)
    assert "cannot share" in refusal(*PAINT, "--regions=-", "-", "-", input=frames)
    write("t.csv", HEADER + "-,0,0,5,5\n")
    result = gpufilter(*PAINT, "--regions=t.csv", "-", "-", input=frames)
    assert result.stdout == file_bytes(painted((0, 0, 5, 5)), "PPM") * 3


@pytest.mark.parametrize("orientation", [3, 6, 7])
@pytest.mark.parametrize("source", ["t.csv", "labels"])
def test_boxes_are_those_of_the_displayed_picture(source, orientation):
    exif = Image.Exif()
    exif[0x112] = orientation
    stored = WHITE.transpose(1, 0, 2) if orientation > 4 else WHITE
    write("a.png", file_bytes(stored, exif=exif))
    write("t.csv", "file,x,y,w,h,width,height\na.png,70,10,20,5,100,50\n")
    write("labels/a.txt", "0 0.8 0.25 0.2 0.1\n")
    gpufilter(*PAINT, f"--regions={source}", "a.png", "out.png")
    with Image.open("out.png") as image:
        assert np.array_equal(ImageOps.exif_transpose(image), painted((70, 10, 90, 15))[..., 0])


def test_a_plain_region_grows_before_it_is_clipped():
    result = apply(WHITE, *PAINT, "--region=40x10-30+20", "--region=10x10+70+5", "--grow=25%")
    assert np.array_equal(result, painted((0, 17, 20, 33), (67, 2, 83, 18)))


def test_a_box_that_an_edge_cuts_keeps_its_strength_and_the_larger_box_wins():
    pixels = random_pixels(WIDTH, HEIGHT, 3)
    write("t.csv", HEADER + "-,-30,-20,40,40\n./-,5,5,20,20\n-,20,20,10,10\n")
    expected = pixels.copy()
    for side, area in (8, np.s_[20:30, 20:30]), (10, np.s_[5:25, 5:25]), (20, np.s_[:20, :10]):
        expected[area] = apply(pixels, "-k", f"pixelate:{side}")[area]
    assert np.array_equal(apply(pixels, "-k", "pixelate:50%", "--regions=t.csv"), expected)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("--grow=5%", "--grow needs"),
        *(
            (f"--region=5x5+0+0 --grow={value}", "percentage")
            for value in ("5", "-5%", "%", "1e9%")
        ),
        ("--unmatched=ignore", "--unmatched needs --regions"),
        ("--regions=t.csv --unmatched=warn", "stop or ignore, not 'warn'"),
        ("--regions=absent", "absent: cannot open"),
        ("--regions=t.csv --regions=t.csv", "one table"),
        ("--regions=t.csv --report=t.csv", "the table t.csv"),
    ],
)
def test_bad_usage(options, cause):
    write_pictures("a.png")
    write("t.csv", HEADER)
    assert cause in refusal(*BATCH, *options.split())


@pytest.mark.parametrize(
    "labels",
    [
        "0 0.2 0.5 0.2 0.2\n3 0.035 0.07 0.07 0.14\n",
        "\ufeff0\t0.2\t0.5\t0.2\t0.2\t0.9\r\n\r\n# b\r\n  face 3.5e-2 0.07 0.07 0.14 0.5 ",
        "0,0 0,2 0,5 0,2 0,2\n0 0,03 0,07 0,08 0,14\n",
        "0 0.2 0.5 0.2 0.2 0.9 1\n0 nan nan nan nan\n3 0.035 0.07 0.07 0.14 0.5 1.7e+01\n",
        "0 0.2 0.5 0.2 0.2\r\n3 0.035 0.07 0.07 0.14\r\n".encode("utf-16"),
    ],
)
def test_labels(labels):
    write_pictures("day/a.b.png", "day/a.b.jpg", "empty.png", "none.png")
    write("labels/day/a.b.txt", labels)
    for name in "empty.txt", "classes.txt", "._empty.txt", "notes.json":
        write(f"labels/{name}", "")
    assert gpufilter(*BATCH, "--regions=labels/").stderr.decode().splitlines() == [
        "gpufilter: labels/: warning: no box for 2 of 4 images, such as in/empty.png",
    ]
    assert files_below("out").keys() == files_below("in").keys()
    check("out/day/a.b.png", (10, 20, 30, 30), (0, 0, 7, 7))
    check("out/none.png")


@pytest.mark.parametrize(
    ("label", "cause"),
    [
        ("0.5 0.5 0.2 0.2", "a label is"),
        ("0,0.5,0.5,0.2,0.2", "parted by spaces"),
        ("0 0.1 0.1 0.5 0.1 0.3 0.6", "polygon"),
        ("0.5 0.5 0.2 0.2 0.9", "not a class"),
        ("0 50 25 20 10", "not a fraction"),
        ("0 0.5 0.5 wide 0.2", "width: 'wide'"),
        ("0 0.1 0.1 0.5 0.1 0.3 1.0", "polygon"),
        ("0 0.5 0.5 0.2 0.2 0.9 3 4", "polygon"),
        ("0 nan 0.5 0.2 0.2", "centre-x: 'nan'"),
        ("0 1.5 0.5 0.2 0.2", "wholly right"),
        ('"0\n" 0.5 0.5 0.2 0.2', "quote"),
    ],
)
def test_the_last_bad_label_stops_the_first_image(label, cause):
    write_pictures("a.png", "z.png")
    write("labels/z.txt", f"0 0.5 0.5 0.2 0.2\n{label}\n")
    message = refusal(*BATCH, "--regions=labels")
    assert message.startswith("gpufilter: labels/z.txt:2: ") and cause in message


@pytest.mark.parametrize(
    "name", ["a.txt", "day/A.txt", "day/a.TXT", "day/a.png.txt", "train/day/a.txt"]
)
def test_misplaced_labels_stop_the_run(name):
    write_pictures("day/a.png")
    write(f"labels/{name}", "0 0.5 0.5 0.2 0.2\n")
    assert f"labels/{name}: matches no input" in refusal(*BATCH, "--regions=labels")


@pytest.mark.parametrize("label", ["", "0 0.5 0.5 0.2 0.2\n", "no label"])
def test_labels_for_other_images_stop_the_run_unless_they_are_ignored(label):
    write_pictures("a.png")
    write("labels/a.txt", "0 0.5 0.5 0.2 0.2\n")
    write("labels/b.txt", label)
    write("labels/c.txt", label)
    for command in BATCH, (*PAINT, "in/a.png", "a.png"):
        message = refusal(*command, "--regions=labels")
        assert "labels/b.txt: matches no input (2 label files in all" in message
        assert not gpufilter(*command, "--regions=labels", "--unmatched=ignore").stderr
    check("a.png", (40, 20, 60, 30))
    check("out/a.png", (40, 20, 60, 30))


def test_labels_behind_a_link_are_checked_too():
    write_pictures("day/a.png")
    write("store/A.txt", "0 0.5 0.5 0.2 0.2\n")
    Path("labels").mkdir()
    Path("labels/day").symlink_to("../store")
    Path("store/back").symlink_to("../labels")
    assert "labels/day/A.txt: matches no input" in refusal(*BATCH, "--regions=labels")
    Path("store/A.txt").rename("store/a.txt")
    assert not gpufilter(*BATCH, "--regions=labels").stderr
    check("out/day/a.png", (40, 20, 60, 30))


def test_a_label_of_no_area_is_passed_over():
    write_pictures("a.png", "b.png")
    write("labels/a.txt", "0 1 0.5 0 0.2\n0 0.5 0.5 0.2 0.2\n")
    write("labels/b.txt", "0 0.2 0.5 0.2 0.2\n")
    assert gpufilter(*BATCH, "--regions=labels").stderr.decode().splitlines() == [
        "gpufilter: labels/a.txt:1: warning: the box has no area, and is passed over"
    ]
    check("out/a.png", (40, 20, 60, 30))
    check("out/b.png", (10, 20, 30, 30))


def test_labels_that_two_folders_claim_or_that_cannot_be_read():
    write_pictures("day/a.png", "night/a.png")
    write("labels/a.txt", "0 0.5 0.5 0.2 0.2\n")
    command = *PAINT, "--regions=labels", "--suffix=-safe", "in/day/a.png"
    assert "could be for in/day/a.png or in/night/a.png" in refusal(*command, "in/night/a.png")
    Path("labels/a.txt").unlink()
    Path("labels/a.txt").symlink_to("gone")
    assert "labels/a.txt: cannot open" in refusal(*command)
