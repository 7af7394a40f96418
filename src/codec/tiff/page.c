#include "codec/tiff/page.h"

#include <inttypes.h>

#define REFUSE(error, ...) FAIL(error, GPUFILTER_FAILED, __VA_ARGS__)

static int short_field(TIFF *tiff, int tag)
{
    uint16_t value = 0;
    libtiff.TIFFGetFieldDefaulted(tiff, tag, &value);
    return value;
}

static int64_t long_field(TIFF *tiff, int tag)
{
    uint32_t value = 0;
    libtiff.TIFFGetFieldDefaulted(tiff, tag, &value);
    return value;
}

static bool check_samples(const struct tiff_page *page, TIFF *tiff, struct gpufilter_error *error)
{
    int bits = page->bits;
    bool is_float = page->format == SAMPLEFORMAT_IEEEFP;
    if (!is_float && page->format != SAMPLEFORMAT_UINT && page->format != SAMPLEFORMAT_INT)
        return REFUSE(error, "TIFF with complex samples cannot be read");
    if (bits != 64 && (is_float ? bits != 16 && bits != 24 && bits != 32 : bits < 1 || bits > 32))
        return REFUSE(error, "TIFF with %d bits a sample cannot be read, only %s and 64", bits,
                      is_float ? "floating point of 16, 24, 32" : "1 to 32");
    if (long_field(tiff, TIFFTAG_IMAGEDEPTH) > 1)
        return REFUSE(error, "TIFF with a volume in one page cannot be read");
    if (libtiff.TIFFIsCODECConfigured(page->compression))
        return true;
    const TIFFCodec *codec = libtiff.TIFFFindCODEC(page->compression);
    return REFUSE(error, "this libtiff lacks the TIFF's compression, number %d (%s)",
                  page->compression, codec ? codec->name : "unknown");
}

static bool describe_ycbcr(struct tiff_page *page, TIFF *tiff, struct gpufilter_error *error)
{
    if (page->compression == COMPRESSION_JPEG && !page->is_planar) {
        page->has_ycbcr_jpeg = page->samples == 3;
        if (page->has_ycbcr_jpeg)
            page->photometric = PHOTOMETRIC_RGB;
        return page->has_ycbcr_jpeg || page->bits == 8 ||
               REFUSE(error, "TIFF with deep YCbCr and extra samples cannot be read");
    }
    uint16_t across = 1, down = 1;
    libtiff.TIFFGetFieldDefaulted(tiff, TIFFTAG_YCBCRSUBSAMPLING, &across, &down);
    if (across < 1 || across > 4 || down < 1 || down > 4)
        return REFUSE(error, "corrupt TIFF: its chroma is subsampled %d x %d", across, down);
    page->block_width = across;
    page->block_height = down;
    if (tiff_page_is_subsampled(page) && page->is_planar)
        return REFUSE(error, "TIFF with subsampled YCbCr in separate planes cannot be read");
    if (tiff_page_is_subsampled(page) && page->samples > 3)
        return REFUSE(error, "TIFF with subsampled YCbCr and extra samples cannot be read");
    return page->bits == 8 ||
           REFUSE(error, "TIFF with YCbCr of %d bits cannot be read", page->bits);
}

static const char *unreadable_colours(int photometric)
{
    enum { LINEAR_RAW = 34892 };
    switch (photometric) {
    case PHOTOMETRIC_ITULAB:
        return "the Lab colours of a fax";
    case PHOTOMETRIC_CFA:
    case LINEAR_RAW:
        return "a camera's raw samples";
    case PHOTOMETRIC_SEPARATED:
        return "inks other than CMYK";
    default:
        return "this photometric interpretation";
    }
}

static bool describe_colours(struct tiff_page *page, TIFF *tiff, struct gpufilter_error *error)
{
    uint16_t photometric;
    if (!libtiff.TIFFGetField(tiff, TIFFTAG_PHOTOMETRIC, &photometric))
        photometric = page->samples >= 3 ? PHOTOMETRIC_RGB
                      : page->bits == 1  ? PHOTOMETRIC_MINISWHITE
                                         : PHOTOMETRIC_MINISBLACK;
    page->photometric = photometric;
    if (photometric == PHOTOMETRIC_MINISWHITE || photometric == PHOTOMETRIC_MINISBLACK ||
        photometric == PHOTOMETRIC_PALETTE)
        page->colours = 1;
    else if (photometric == PHOTOMETRIC_RGB || photometric == PHOTOMETRIC_YCBCR ||
             tiff_page_is_lab(page))
        page->colours = 3;
    else if (photometric == PHOTOMETRIC_SEPARATED && page->samples >= 4 &&
             short_field(tiff, TIFFTAG_INKSET) == INKSET_CMYK)
        page->colours = 4;
    else
        return REFUSE(error, "TIFF with %s cannot be read", unreadable_colours(photometric));
    if (page->samples < page->colours)
        return REFUSE(error, "corrupt TIFF: it has too few samples for its colours");
    bool is_usual_lab = page->format == SAMPLEFORMAT_IEEEFP ? page->bits == 32 && page->samples == 3
                                                            : page->bits == 8 || page->bits == 16;
    if (tiff_page_is_lab(page) && !is_usual_lab)
        return REFUSE(error, "TIFF with Lab of %d samples of %d bits cannot be read", page->samples,
                      page->bits);
    return photometric != PHOTOMETRIC_YCBCR || describe_ycbcr(page, tiff, error);
}

static bool check_numbers(const struct tiff_page *page, struct sample_range range,
                          struct gpufilter_error *error)
{
    if (!tiff_page_has_numbers(page))
        return true;
    const char *kind = page->format == SAMPLEFORMAT_IEEEFP ? "floating-point"
                       : page->format == SAMPLEFORMAT_INT  ? "signed"
                                                           : "unsigned";
    if (!tiff_page_has_levels(page) || page->compression == COMPRESSION_JPEG ||
        page->compression == COMPRESSION_OJPEG)
        return REFUSE(
            error, "TIFF with %s samples of %d bits cannot be read with a palette, YCbCr or JPEG",
            kind, page->bits);
    return range.kind != RANGE_STATED ||
           FAIL_FOR(error, GPUFILTER_FAILED, GPUFILTER_CAUSE_NEEDS_RANGE,
                    "TIFF with %s samples of %d bits needs a range", kind, page->bits);
}

/* Programs that write RGBA without the tag mean straight alpha; one that says "unspecified" does
 * not. libtiff reports the two alike. */
static void find_alpha(struct tiff_page *page, TIFF *tiff, const struct ifd *ifd)
{
    uint16_t count = 0, *meanings = NULL;
    libtiff.TIFFGetFieldDefaulted(tiff, TIFFTAG_EXTRASAMPLES, &count, &meanings);
    for (int i = 0; i < count && !page->alpha; i++) {
        int sample = page->samples - count + i;
        if (sample >= page->colours && meanings[i] != EXTRASAMPLE_UNSPECIFIED) {
            page->alpha = sample;
            page->is_premultiplied =
                meanings[i] == EXTRASAMPLE_ASSOCALPHA && tiff_page_has_levels(page);
        }
    }
    if (page->photometric == PHOTOMETRIC_RGB && page->samples == 4 &&
        !ifd_find(ifd, TIFFTAG_EXTRASAMPLES) && !page->alpha)
        page->alpha = 3;
}

static enum gpufilter_layout find_layout(const struct tiff_page *page)
{
    if (page->colours == 4)
        return GPUFILTER_CMYK;
    if (page->colours == 3 || page->photometric == PHOTOMETRIC_PALETTE)
        return page->alpha ? GPUFILTER_RGBA : GPUFILTER_RGB;
    return page->alpha ? GPUFILTER_GRAY_ALPHA : GPUFILTER_GRAY;
}

size_t tiff_page_row_bytes(const struct tiff_page *page)
{
    size_t width = page->strile_width;
    if (tiff_page_is_subsampled(page))
        return DIVIDE_UP(width, page->block_width) * (page->block_width * page->block_height + 2);
    return DIVIDE_UP(width * page->bits * (page->is_planar ? 1 : page->samples), 8);
}

static bool widen_jpeg_samples(struct tiff_page *page, struct gpufilter_error *error)
{
    if (page->compression != COMPRESSION_JPEG || page->bits % 8 == 0)
        return true;
    page->bits = ROUND_UP(page->bits, 8);
    return page->photometric != PHOTOMETRIC_PALETTE ||
           REFUSE(error, "TIFF with a palette and JPEG of this depth cannot be read");
}

static uint64_t count_values(const struct ifd *ifd, int strips_tag, int tiles_tag)
{
    const struct ifd_entry *entry = ifd_find(ifd, tiles_tag);
    if (!entry)
        entry = ifd_find(ifd, strips_tag);
    return entry ? entry->count : 0;
}

/* A row of tiles is held whole, so the limit on pixels must bound its padding and extra samples. */
static bool describe_striles(struct tiff_page *page, TIFF *tiff, int64_t max_pixels,
                             struct gpufilter_error *error)
{
    enum { ORDINARY_TILE_SIDE = 4096, MAX_PIXEL_BYTES = 2 * MAX_USED_SAMPLES };
    page->is_tiled = libtiff.TIFFIsTiled(tiff);
    int64_t width = page->is_tiled ? long_field(tiff, TIFFTAG_TILEWIDTH) : page->width;
    int64_t height = page->is_tiled ? long_field(tiff, TIFFTAG_TILELENGTH)
                                    : MIN(long_field(tiff, TIFFTAG_ROWSPERSTRIP), page->height);
    if (width < 1 || width > MAX(2 * page->width, ORDINARY_TILE_SIDE) || height < 1 ||
        height > MAX(2 * page->height, ORDINARY_TILE_SIDE))
        return REFUSE(error, "corrupt TIFF: %s of %" PRId64 "x%" PRId64 " do not suit its size",
                      page->is_tiled ? "tiles" : "strips", width, height);
    page->strile_width = (int)width;
    page->strile_height = (int)height;
    int64_t across = DIVIDE_UP(page->width, width);
    double bytes = (double)tiff_page_row_bytes(page) * (double)(across * height);
    double allowed = MAX((double)max_pixels, ORDINARY_TILE_SIDE * ORDINARY_TILE_SIDE);
    int pixel_bytes = MAX_PIXEL_BYTES * DIVIDE_UP(page->bits, 16);
    return bytes <= pixel_bytes * allowed ||
           FAIL_FOR(error, GPUFILTER_FAILED, GPUFILTER_CAUSE_PIXEL_LIMIT,
                    "its %s would take more memory than the limit on pixels allows",
                    page->is_tiled ? "tiles" : "strips");
}

/* libtiff has made sure that all samples have the same. */
static bool read_range(struct tiff_page *page, const struct ifd *ifd, struct gpufilter_error *error)
{
    const struct ifd_entry *low = ifd_find(ifd, TIFFTAG_MINSAMPLEVALUE);
    const struct ifd_entry *high = ifd_find(ifd, TIFFTAG_MAXSAMPLEVALUE);
    if (tiff_page_has_numbers(page) || page->format == SAMPLEFORMAT_IEEEFP)
        return true;
    page->range.highest = (1U << page->bits) - 1;
    return (!low || ifd_read_value(ifd->file, low, &page->range.low, error)) &&
           (!high || ifd_read_value(ifd->file, high, &page->range.high, error));
}

static void note_losses(const struct tiff_page *page, struct picture *picture,
                        const struct warnings *warnings)
{
    if (page->bits > 8 && page->photometric != PHOTOMETRIC_PALETTE)
        add_loss(&picture->loss, DEEP_SAMPLES_LOSS, warnings);
    if (tiff_page_is_lab(page))
        add_loss(&picture->loss, "Lab becomes sRGB, which has fewer colours", warnings);
    if (page->samples > tiff_page_used_samples(page))
        add_loss(&picture->loss, "extra samples, which are not stated to be alpha, are dropped",
                 warnings);
    if (page->layout == GPUFILTER_CMYK && page->alpha)
        add_loss(&picture->loss, "CMYK's alpha is flattened onto white", warnings);
}

bool tiff_page_describe(struct tiff_page *page, TIFF *tiff, const struct ifd *ifd,
                        const struct read_options *options, struct picture *picture,
                        struct gpufilter_error *error)
{
    int64_t width = long_field(tiff, TIFFTAG_IMAGEWIDTH);
    int64_t height = long_field(tiff, TIFFTAG_IMAGELENGTH);
    if (!check_picture_size(width, height, options, error))
        return false;
    int format = short_field(tiff, TIFFTAG_SAMPLEFORMAT);
    *page = (struct tiff_page){
        .width = (int)width,
        .height = (int)height,
        .bits = short_field(tiff, TIFFTAG_BITSPERSAMPLE),
        .format = format == SAMPLEFORMAT_VOID ? SAMPLEFORMAT_UINT : format,
        .samples = short_field(tiff, TIFFTAG_SAMPLESPERPIXEL),
        .is_planar = short_field(tiff, TIFFTAG_PLANARCONFIG) == PLANARCONFIG_SEPARATE,
        .block_width = 1,
        .block_height = 1,
        .compression = short_field(tiff, TIFFTAG_COMPRESSION),
        .reverses_bits = short_field(tiff, TIFFTAG_FILLORDER) == FILLORDER_LSB2MSB,
    };
    const struct ifd_entry *predictor = ifd_find(ifd, TIFFTAG_PREDICTOR);
    page->predictor = predictor ? (int)MIN(predictor->number, UINT16_MAX) : PREDICTOR_NONE;
    if (!check_samples(page, tiff, error) || !describe_colours(page, tiff, error) ||
        !check_numbers(page, options->range, error) || !read_range(page, ifd, error) ||
        !widen_jpeg_samples(page, error) ||
        !describe_striles(page, tiff, options->max_pixels, error))
        return false;
    page->listed_striles = MIN(count_values(ifd, TIFFTAG_STRIPOFFSETS, TIFFTAG_TILEOFFSETS),
                               count_values(ifd, TIFFTAG_STRIPBYTECOUNTS, TIFFTAG_TILEBYTECOUNTS));
    find_alpha(page, tiff, ifd);
    page->layout = find_layout(page);
    picture->width = page->width;
    picture->height = page->height;
    picture->layout = page->layout;
    note_losses(page, picture, &options->warnings);
    return true;
}
