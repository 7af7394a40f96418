"""Usage: seeds.py FOLDER. Writes small valid inputs for each fuzz target to FOLDER/TARGET/."""

import io
import struct
import sys
import zlib
from pathlib import Path

import numpy as np
from PIL import Image, PngImagePlugin

sys.path.append(str(Path(__file__).resolve().parents[1] / "cli"))
import bmp_files
import tiff_files

FILTERS = Path(__file__).resolve().parents[2] / "filters"
PIXELS = np.random.default_rng(0).integers(4, size=(9, 19, 4), dtype=np.uint8) * 85
PROFILE = struct.pack(">I12x4s4s12x4s92x", 132, b"RGB ", b"XYZ ", b"acsp")
XMP = (
    b'<?xpacket begin=""?><x:xmpmeta xmlns:x="adobe:ns:meta/"><rdf:RDF><!-- a -->'
    b'<rdf:Description xmlns:g="http://ns.adobe.com/xap/1.0/g/img/" tiff:Orientation="6" '
    b'xmlns:xmp="http://ns.adobe.com/xap/1.0/" xmpNote:HasExtendedXMP="0" hdrgm:Version="1">'
    b"<xmp:Thumbnails><g:image>/9j/</g:image></xmp:Thumbnails><dc:title><![CDATA[a]]></dc:title>"
    b"</rdf:Description></rdf:RDF></x:xmpmeta>"
)
IPTC = b"\x1c\x02\x5a\0\4Oslo\x1c\x02\xca\x80\2\0\2ab"
RESOURCES = b"8BIM\4\4\0\0" + struct.pack(">I", len(IPTC)) + IPTC + b"8BIM\4\x0c\0\0\0\0\0\2ab"
GEOMETRY = (
    b'<d xmlns:t="http://ns.adobe.com/tiff/1.0/" t:ImageWidth="9" t:XResolution="72/1" '
    b'GPano:CroppedAreaLeftPixels="-4"><t:YResolution>1/1</t:YResolution>'
    b"<exif:SubjectArea><i>1</i></exif:SubjectArea><exif:PixelXDimension>9</exif:PixelXDimension>"
    b'<mwg-rs:Regions><a stDim:w="9"/></mwg-rs:Regions></d>'
)
PATH = b"8BIM\x07\xd0\0\0" + struct.pack(">IH6i", 26, 1, *[1 << 23] * 6)


def picture(mode):
    image = Image.fromarray(PIXELS)
    return (image.convert("I") if mode == "I;16" else image).convert(mode)


def saved(mode, format, **options):
    stream = io.BytesIO()
    picture(mode).save(stream, format, **options)
    return stream.getvalue()


def directory(order, entries, following=0):
    """A TIFF directory of (tag, type, count, value or offset)."""
    packed = (struct.pack(f"{order}HHII", *entry) for entry in entries)
    return b"".join(
        [struct.pack(f"{order}H", len(entries)), *packed, struct.pack(f"{order}I", following)]
    )


def block(order, *parts):
    """A header, and each part at the next multiple of 100 bytes."""
    header = (b"II" if order == "<" else b"MM") + struct.pack(f"{order}HI", 42, 100)
    return b"".join(part.ljust(100, b"\0") for part in (header, *parts))


def exif(order):
    """Orientation, resolution, a maker note and a thumbnail."""
    orientation = 6 if order == "<" else 6 << 16
    first = [(0x112, 3, 1, orientation), (0x11A, 5, 1, 400), (0x11B, 5, 1, 400)]
    return block(
        order,
        directory(order, [*first, (0x8769, 4, 1, 200)], following=300),
        directory(order, [(0x9214, 3, 4, 400), (0x927C, 7, 20, 420), (0xA002, 3, 1, 9)]),
        directory(order, [(0x201, 4, 1, 440), (0x202, 4, 1, 20)]),
        struct.pack(f"{order}II", 72, 1),
    )


PICTURE_INDEX = block("<", directory("<", [(0xB001, 4, 1, 2), (0xB002, 7, 32, 200)]), b"\1" * 32)


def filter_text():
    texts = """gauss5 gauss:2.6,0.5 box:7,4 unsharp:1,1.5,3 dog:2,4,scale=8,bias=128 sobel
        scharr-x:abs row:1/4,1/2,1/4 column:-1,0,1e0,divisor=sum sep:1,2,1,divisor=16
        matrix:0,-1,0;-1,5,-1;0,-1,0 constant:128 reflect101 straight 30x20+5+6
        fit:800x600,box resize:50% resize:800px*auto>:cubic crop:9x9+-1+2"""
    return [text.encode() for text in texts.split()]


def kernel_file():
    yield from (path.read_bytes() for path in sorted(FILTERS.glob("*.kernel")))
    yield b"\xef\xbb\xbf0,5;1,5;\r\n;;\r\n1;2;\r\n"
    yield b"[[1. 2.]\n [3. 4e-1]]\n"
    yield b'"1"\t"2"\n3\t4\ndivisor sum\nscale 2\nbias 1/2\nabs\n'


def metadata():
    return [exif("<"), exif(">"), XMP, GEOMETRY, IPTC, RESOURCES, PATH, PICTURE_INDEX]


def jpeg():
    for mode in "L", "RGB", "CMYK":
        yield from (saved(mode, "JPEG", progressive=choice) for choice in (False, True))
    file = saved("RGB", "JPEG", subsampling=1, icc_profile=PROFILE, dpi=(72, 72))
    for choice in False, True:
        yield saved("L", "JPEG", progressive=choice)[:-2] + b"\0\0\1\nImage_UTC_Data\xff\x59 more"
    for marker, content in [
        (0xE1, b"Exif\0\0" + exif("<")),
        (0xE1, b"http://ns.adobe.com/xap/1.0/\0" + XMP),
        (0xE2, b"MPF\0" + PICTURE_INDEX),
        (0xED, b"Photoshop 3.0\0" + RESOURCES),
        (0xFE, b"a comment"),
        (0xDD, b"\0\2"),
    ]:
        yield file[:2] + struct.pack(">BBH", 0xFF, marker, len(content) + 2) + content + file[2:]


def a_scan_for_each_component():
    head, scan = saved("L", "JPEG")[:-2].split(b"\xff\xda")
    frame = head.index(b"\xff\xc0")
    components = b"\3\1\x11\0\2\x11\0\3\x11\0"
    head = (
        head[: frame + 3] + b"\x11" + head[frame + 4 : frame + 9] + components + head[frame + 13 :]
    )
    scans = (b"\xff\xda" + scan[:3] + bytes([component]) + scan[4:] for component in (1, 2, 3))
    return head + b"".join(scans) + b"\xff\xd9"


def gpu_jpeg():
    yield from jpeg()
    for sampling in range(3):
        file = saved("RGB", "JPEG", subsampling=sampling, optimize=True, quality=95)
        yield from (file + bytes(i) for i in range(12))  # the size chooses the encoder
        for blocks in 0, 2:
            options = {"subsampling": sampling, "quality": 95, "restart_marker_blocks": blocks}
            yield saved("RGB", "JPEG", progressive=True, **options)
    yield a_scan_for_each_component()


def png():
    yield from (saved(mode, "PNG") for mode in ("1", "L", "LA", "P", "RGB", "RGBA", "I"))
    yield saved("RGB", "PNG", transparency=(0, 0, 0), icc_profile=PROFILE, dpi=(72, 72))
    yield saved("RGB", "PNG", save_all=True, append_images=[picture("RGB").rotate(180)])
    chunks = PngImagePlugin.PngInfo()
    chunks.add(b"gAMA", struct.pack(">I", 45455))
    chunks.add_text("Title", "a title", zip=True)
    chunks.add_text("Raw profile type iptc", f"\niptc\n{len(IPTC):8}\n{IPTC.hex()}\n")
    chunks.add_itxt("XML:com.adobe.xmp", XMP.decode())
    yield saved("L", "PNG", pnginfo=chunks, exif=exif(">"))
    # What png.c gives to both decoders: layout, width - 1, height - 1, chunk size - 1, stream.
    height, width, _ = PIXELS.shape
    for layout in range(4):
        rows = (bytes([y % 5]) + PIXELS[y, :, : layout + 1].tobytes() for y in range(height))
        yield bytes([layout, width - 1, height - 1, 50]) + zlib.compress(b"".join(rows), layout * 3)


def gpu_png():
    yield from (file for file in png() if file.startswith(b"\x89PNG"))
    # What gpu_png.c wraps: a kind of pixel, the width - 1, and a raw deflate stream.
    for kind, channels in enumerate([1, 3, 1, 2, 4] * 2):
        for tiles, level, strategy in (1, 0, 0), (1, 6, zlib.Z_FIXED), (1, 9, 0), (6, 6, 0):
            pixels = np.tile(PIXELS[..., :channels], (tiles, tiles, 1))
            deflater, stream = zlib.compressobj(level, wbits=-15, strategy=strategy), b""
            for y, row in enumerate(pixels):
                stream += deflater.compress(bytes([y % 5]) + row.tobytes())
                stream += deflater.flush(zlib.Z_SYNC_FLUSH) if y == 4 else b""
            yield bytes([kind, pixels.shape[1] - 1]) + stream + deflater.flush()


def boxes():
    yield b'file,x,y,width,height,note\na.png,10,20,30,40,"two\nlines"\n"b, ""c"".png",,,,,\n'
    yield b"\xef\xbb\xbfsep=;\r\n;Image;x_min;y_min;x_max;y_max\r\n0;a.png;1,5;-2;3e1;4,125\r\n"
    yield b"# path left top right bottom\na 1.200 2 3.5 4\nx1 y1 x2 y2 file\n0 0 9 9 b\n"
    yield b"0 0.5 0.5 0.25 0.5 0.93\nface\t0,1\t1\t0,2\t1e-2\n"


def pnm():
    yield from (saved(mode, "PPM") * 2 for mode in ("1", "L", "RGB", "I"))
    yield from (b"P1 2 2 0110", b"P2\n# a comment\n2 1\n999\n0 999\n", b"P3 1 1 7 1 2 3\n")
    yield b"P7\nWIDTH 1\nHEIGHT 1\nDEPTH 4\nMAXVAL 255\nTUPLTYPE RGB_ALPHA\nENDHDR\nabcd"


def tiff():
    for compression in "raw", "tiff_lzw", "tiff_adobe_deflate", "packbits":
        modes = "1", "LA", "P", "RGB", "CMYK", "I;16"
        yield from (saved(mode, "TIFF", compression=compression) for mode in modes)
    yield from (saved("1", "TIFF", compression=fax) for fax in ("group3", "group4"))
    yield from (saved(mode, "TIFF", compression="jpeg") for mode in ("L", "YCbCr"))
    tags = {34675: PROFILE, 700: XMP, 33723: IPTC, 34377: RESOURCES + PATH, 274: 6}
    tags |= {270: "ImageJ=1\nimages=2", 282: (5, [72, 1]), 283: (5, [72, 1]), 33550: (12, [1, 1])}
    tags |= {0x8769: {0x829A: (5, [1, 9]), 0xA005: {1: "R98"}}, 0x8825: {1: "N"}, 338: 1}
    page = tiff_files.page
    coded = saved("RGB", "JPEG", progressive=True)
    yield tiff_files.tiff(page(PIXELS[..., :3], {259: 7, 273: [coded], 279: 9999}, rows=9))[:-4]
    yield tiff_files.tiff(page(PIXELS, {280: 9, 281: 99, 325: (4, [1024, 0])}, tile=(16, 16)))
    for order, big in ("<", False), (">", True):
        how = {"order": order, "compression": 8, "predicts": True, "bits": 16}
        pages = [
            page(PIXELS, tags, tile=(16, 16), **how),
            page(PIXELS[..., :1] % 8, {254: 1, 262: 0, 330: page(PIXELS[:1, :1])}, bits=3),
            page(PIXELS, {262: 5}, planar=True, **how),
            page(PIXELS[:8, :8, :3], {262: 6, 530: (3, [2, 2])}, rows=4),
        ]
        yield from (tiff_files.tiff(*some, order=order, big=big) for some in (pages, pages[2:]))


def webp():
    details = {"icc_profile": PROFILE, "exif": exif("<"), "xmp": XMP}
    for lossless in False, True:
        yield saved("RGB", "WEBP", lossless=lossless) * 2
        yield saved("RGBA", "WEBP", lossless=lossless, **details)
        yield saved("RGBA", "WEBP", lossless=lossless, save_all=True, append_images=[picture("L")])


def bmp():
    for mode in "1", "L", "P", "RGB":
        yield saved(mode, "BMP")
    words = bmp_files.words(PIXELS)
    yield bmp_files.bmp(words, 32, header=124, masks=bmp_files.ARGB, profile=PROFILE)
    yield bmp_files.bmp(words, 16, masks=(0xF800, 0x7E0, 0x1F), top_down=True)
    yield bmp_files.bmp(words & 3, 4, header=12, palette=PIXELS[0, :16, :3])


def gif():
    yield saved("P", "GIF", interlace=False, transparency=1, comment=b"a") * 2
    yield saved("P", "GIF", save_all=True, append_images=[picture("L")], loop=0)


def heif():
    def box(kind, *contents):
        return struct.pack(">I4s", 8 + sum(map(len, contents)), kind) + b"".join(contents)

    aperture = box(b"clap", struct.pack(">8i", 30, 1, 20, 1, -3, 2, 0, 1))
    sequence = bytes.fromhex("42010103700000030090000003000003001ea020810596ea4929ae6a122412080000")
    units = struct.pack(">B2H", 33, 1, len(sequence)) + sequence
    codings = box(b"av1C", b"\x81\0\x1c\0"), box(b"hvcC", bytes(23), units)
    tiles = (
        box(b"iref", bytes(4), box(b"dimg", struct.pack(">3H", 1, 1, 2))),
        box(b"iloc", struct.pack(">I6H2I", 1 << 24, 0x4400, 1, 2, 1, 0, 1, 0, 13)),
        box(b"idat", bytes.fromhex("12000a0918157fbda122012080")),
    )
    properties = box(b"ipco", aperture, box(b"irot", b"\1"), box(b"imir", b"\0"), *codings)
    for links in (
        struct.pack(">IIH5BH3B", 0, 2, 1, 4, 0x81, 0x82, 3, 4, 2, 2, 4, 5),
        struct.pack(">IIIB2H", 0x1000001, 1, 1, 2, 0x8001, 2),
    ):
        primary = box(b"pitm", struct.pack(">IH", 0, 1))
        meta = box(
            b"meta", bytes(4), primary, box(b"iprp", properties, box(b"ipma", links)), *tiles
        )
        yield box(b"ftyp", b"avif") + meta

    # A grid of one tile, with alpha, that can be repacked.
    kinds = enumerate([b"grid", b"av01", b"av01"], 1)
    entries = [box(b"infe", struct.pack(">I2H4sx", 2 << 24, id, 0, kind)) for id, kind in kinds]
    places = [struct.pack(">4H2I", id, 1, 0, 1, 4 * id - 4, 4) for id in (1, 2, 3)]
    references = (
        box(kind, struct.pack(">3H", source, 1, target))
        for kind, source, target in [(b"dimg", 1, 2), (b"auxl", 3, 1), (b"prem", 1, 3)]
    )
    properties = box(b"ipco", codings[0], box(b"auxC", b"auxiliary:alpha\0"), box(b"irot", b"\1"))
    links = struct.pack(">IIH2BH2BH3B", 0, 3, 1, 1, 0x83, 2, 1, 0x81, 3, 2, 0x81, 2)
    yield box(b"ftyp", b"avif") + box(
        b"meta",
        bytes(4),
        primary,
        box(b"iinf", struct.pack(">IH", 0, 3), *entries),
        box(b"iloc", struct.pack(">I2H", 1 << 24, 0x4400, 3), *places),
        box(b"iref", bytes(4), *references),
        box(b"iprp", properties, box(b"ipma", links)),
        box(b"idat", bytes(range(12))),
    )


FORMATS = bmp, gif, heif, gpu_jpeg, gpu_png, jpeg, png, pnm, tiff, webp
for target in boxes, filter_text, kernel_file, metadata, *FORMATS:
    folder = Path(sys.argv[1], target.__name__)
    folder.mkdir(parents=True, exist_ok=True)
    for number, seed in enumerate(target()):
        (folder / f"seed-{number}").write_bytes(seed)
