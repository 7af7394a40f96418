/* Telling what a file is from its first bytes, where no codec may be there to read it. */
#include "codec/backend.h"
#include "codec/formats.h"

#include <string.h>

#define READABLE_FORMATS "PNG, JPEG, TIFF, WebP, HEIC, AVIF, GIF, BMP or PNM"

#define CANON_RAW "II*_????CR"

/* `?` is any byte, and `_` a zero. The first match counts. */
static const struct {
    const char *signature, *name;
    bool is_sure; /* to be a picture */
} foreign_formats[] = {
    {CANON_RAW, "Canon raw", true},
    {"????ftypcrx", "Canon raw", true},
    {"\xff\x0a", "JPEG XL", false},
    {"___\x0cJXL ", "JPEG XL", true},
    {"___\x0cjP  ", "JPEG 2000", true},
    {"\xff\x4f\xff\x51", "JPEG 2000", true},
    {"II\xbc", "JPEG XR", false},
    {"8BPS", "Photoshop", true},
    {"gimp xcf", "GIMP XCF", true},
    {"v/1\x01", "OpenEXR", true},
    {"#?RADIANCE", "Radiance HDR", true},
    {"PF\n", "PFM", false},
    {"Pf\n", "PFM", false},
    {"qoif", "QOI", true},
    {"DDS ", "DDS", false},
    {"__\x01_?_", "ICO", false},
    {"\x8aMNG", "MNG", true},
    {"%PDF", "PDF", false},
    {"%!PS", "PostScript", false},
    {"<svg", "SVG", false},
    {"<?xml", "SVG or XML", false},
    {"<!DOCTYPE", "HTML", false},
    {"<!doctype", "HTML", false},
    {"<html", "HTML", false},
    {"\x1f\x8b", "gzip", false},
    {"PK\x03\x04", "ZIP", false},
};

#define IS_VIDEO "is a video; pipe its frames in from 'ffmpeg -i FILE -f image2pipe -c:v ppm -'"

#define IS_PACKED(tool)                                                                            \
    "is compressed; if it holds an image or a tar archive, pipe that in from '" tool " -dc'"

/* Files for which "convert it" would be the wrong advice. */
static const struct {
    const char *signature, *message;
} other_files[] = {
    {"????ftyp", IS_VIDEO},
    {"\x1a\x45\xdf\xa3", IS_VIDEO},
    {"RIFF????AVI ", IS_VIDEO},
    {"YUV4MPEG2", IS_VIDEO},
    {"\xfd"
     "7zXZ",
     IS_PACKED("xz")},
    {"\x28\xb5\x2f\xfd", IS_PACKED("zstd")},
    {"BZh?1AY", IS_PACKED("bzip2")},
    {"_\x05\x16\x07",
     "not an image, but the attributes that macOS keeps beside one; it can be left out"},
    {"version https://", "not an image, but a Git LFS pointer to one; run 'git lfs pull'"},
};

static bool matches(struct bytes start, const char *signature)
{
    size_t length = strlen(signature);
    if (start.size < length)
        return false;
    for (size_t i = 0; i < length; i++) {
        uint8_t expected = signature[i] == '_' ? 0 : signature[i];
        if (expected != '?' && start.data[i] != expected)
            return false;
    }
    return true;
}

bool tiff_recognise(struct bytes start)
{
    return (matches(start, "II*_??????") && !matches(start, CANON_RAW)) || matches(start, "MM_*") ||
           matches(start, "II+_") || matches(start, "MM_+");
}

bool webp_recognise(struct bytes start)
{
    return matches(start, "RIFF????WEBP");
}

bool avif_recognise(struct bytes start)
{
    return matches(start, "????ftypavi");
}

bool heic_recognise(struct bytes start)
{
    return matches(start, "????ftyphe") || matches(start, "????ftypmif") ||
           matches(start, "????ftypmsf");
}

bool gif_recognise(struct bytes start)
{
    return matches(start, "GIF8");
}

/* Some writers use the reserved bytes; the high ones of two small numbers then tell. */
bool bmp_recognise(struct bytes start)
{
    return matches(start, "BM????____") || matches(start, "BM??????????__?_");
}

const char *foreign_format_name(struct bytes start)
{
    for (int i = 0; i < COUNT_OF(foreign_formats); i++)
        if (matches(start, foreign_formats[i].signature))
            return foreign_formats[i].name;
    return NULL;
}

bool file_is_surely_picture(struct bytes start)
{
    enum format format = format_with_signature(start);
    if (format == FORMAT_JPEG)
        return matches(start, "\xff\xd8\xff");
    if (format != FORMAT_NONE)
        return format != FORMAT_PNM;
    for (int i = 0; i < COUNT_OF(foreign_formats); i++)
        if (foreign_formats[i].is_sure && matches(start, foreign_formats[i].signature))
            return true;
    return false;
}

bool explain_unknown_format(struct bytes start, struct gpufilter_error *error)
{
    const char *name = foreign_format_name(start);
    if (name)
        return FAIL(error, GPUFILTER_FAILED,
                    "%s files cannot be read; convert it to PNG, JPEG or TIFF first", name);
    for (int i = 0; i < COUNT_OF(other_files); i++)
        if (matches(start, other_files[i].signature))
            return FAIL(error, GPUFILTER_FAILED, "%s", other_files[i].message);
    if (start.size == 0)
        return FAIL(error, GPUFILTER_FAILED, "the file is empty");
    if (start.size < SIGNATURE_BYTES && start.data[0] && strchr("P\x89\xff", start.data[0]))
        return FAIL_TRUNCATED(error);
    if (matches(start, "II*_"))
        return FAIL(error, GPUFILTER_FAILED, "the TIFF is truncated");
    if (matches(start, "????????????IHDR"))
        return FAIL(error, GPUFILTER_FAILED, "corrupt PNG: its signature is damaged");
    return FAIL_FOR(error, GPUFILTER_FAILED, GPUFILTER_CAUSE_UNKNOWN_FORMAT,
                    "not a " READABLE_FORMATS " image");
}
