/* Telling a file's format from its first bytes. */
#include "codec/backend.h"

#include <ctype.h>
#include <string.h>

#define READABLE_FORMATS "PNG, JPEG or PNM"

/* Enough to tell the formats that are read, and less than the smallest frame of a stream. */
enum { SHORT_SIGNATURE = 3 };
enum { LONG_SIGNATURE = 16 };

/* `?` is any byte, and `_` a zero. The first match counts. */
static const struct {
    const char *signature, *name;
} foreign_formats[] = {
    {"RIFF????WEBP", "WebP"},
    {"GIF8", "GIF"},
    {"II*_????CR", "Canon raw"},
    {"II*_", "TIFF"},
    {"MM_*", "TIFF"},
    {"II+_", "TIFF"},
    {"MM_+", "TIFF"},
    {"????ftypavi", "AVIF"},
    {"????ftyphe", "HEIC"},
    {"????ftypmif", "HEIC or AVIF"},
    {"????ftypmsf", "HEIC or AVIF"},
    {"????ftypcrx", "Canon raw"},
    {"BM????____", "BMP"},
    {"\xff\x0a", "JPEG XL"},
    {"___\x0cJXL ", "JPEG XL"},
    {"___\x0cjP  ", "JPEG 2000"},
    {"\xff\x4f\xff\x51", "JPEG 2000"},
    {"II\xbc", "JPEG XR"},
    {"8BPS", "Photoshop"},
    {"gimp xcf", "GIMP XCF"},
    {"v/1\x01", "OpenEXR"},
    {"#?RADIANCE", "Radiance HDR"},
    {"PF\n", "PFM"},
    {"Pf\n", "PFM"},
    {"qoif", "QOI"},
    {"DDS ", "DDS"},
    {"__\x01_?_", "ICO"},
    {"\x8aMNG", "MNG"},
    {"%PDF", "PDF"},
    {"%!PS", "PostScript"},
    {"<svg", "SVG"},
    {"<?xml", "SVG or XML"},
    {"<!DOCTYPE", "HTML"},
    {"<!doctype", "HTML"},
    {"<html", "HTML"},
    {"\x1f\x8b", "gzip"},
    {"PK\x03\x04", "ZIP"},
};

#define IS_VIDEO "is a video; pipe its frames in from 'ffmpeg -i FILE -f image2pipe -c:v ppm -'"

/* Files for which "convert it" would be the wrong advice. */
static const struct {
    const char *signature, *message;
} other_files[] = {
    {"????ftyp", IS_VIDEO},
    {"\x1a\x45\xdf\xa3", IS_VIDEO},
    {"RIFF????AVI ", IS_VIDEO},
    {"YUV4MPEG2", IS_VIDEO},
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

static enum format readable_format(struct bytes start)
{
    if (matches(start, "\x89PN"))
        return FORMAT_PNG;
    if (matches(start, "\xff\xd8"))
        return FORMAT_JPEG;
    if (matches(start, "P??") && start.data[1] >= '1' && start.data[1] <= '7' &&
        (isspace(start.data[2]) || start.data[2] == '#'))
        return FORMAT_PNM;
    return FORMAT_NONE;
}

static bool explain_refusal(struct bytes start, struct gpufilter_error *error)
{
    for (int i = 0; i < COUNT_OF(foreign_formats); i++)
        if (matches(start, foreign_formats[i].signature))
            return FAIL(error, GPUFILTER_FAILED,
                        "%s files cannot be read; convert it to " READABLE_FORMATS " first",
                        foreign_formats[i].name);
    for (int i = 0; i < COUNT_OF(other_files); i++)
        if (matches(start, other_files[i].signature))
            return FAIL(error, GPUFILTER_FAILED, "%s", other_files[i].message);
    if (start.size == 0)
        return FAIL(error, GPUFILTER_FAILED, "the file is empty");
    if (start.size < SHORT_SIGNATURE && start.data[0] && strchr("P\x89\xff", start.data[0]))
        return FAIL_TRUNCATED(error);
    if (matches(start, "????????????IHDR"))
        return FAIL(error, GPUFILTER_FAILED, "corrupt PNG: its signature is damaged");
    return FAIL(error, GPUFILTER_FAILED,
                "not a " READABLE_FORMATS " image (headerless frames need --raw)");
}

bool recognise_format(struct source *source, enum format *format, struct gpufilter_error *error)
{
    struct bytes start;
    if (!source_peek(source, SHORT_SIGNATURE, &start, error))
        return false;
    *format = readable_format(start);
    if (*format != FORMAT_NONE)
        return true;
    return source_peek(source, LONG_SIGNATURE, &start, error) && explain_refusal(start, error);
}
