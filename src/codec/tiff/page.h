/* How a TIFF page stores its pixels. A strile is, in libtiff's word, a strip or a tile. */
#ifndef CODEC_TIFF_PAGE_H
#define CODEC_TIFF_PAGE_H

#include "codec/backend.h"
#include "codec/metadata/ifd.h"
#include "codec/tiff/handle.h"

enum { MAX_PAGES = 65535 }; /* what the tag for a page's number can count */

enum { MAX_USED_SAMPLES = 5 }; /* CMYK and alpha */

struct tiff_page {
    int width, height;
    enum gpufilter_layout layout;
    int photometric;           /* as decoded: JPEG's YCbCr arrives as RGB */
    int bits, samples;         /* as decoded: JPEG's samples fill one byte or two */
    int format;                /* SAMPLEFORMAT_UINT, _INT or _IEEEFP */
    struct stored_range range; /* zeroed if tiff_page_has_numbers(), and for floats */
    int colours;               /* the samples that come first */
    int alpha;                 /* its sample, or 0 if there is none */
    bool is_premultiplied;
    bool is_planar, is_tiled;
    int strile_width, strile_height;
    /* Subsampled YCbCr is stored in blocks, and a stored row is then a row of those. Else 1. */
    int block_width, block_height;
    int compression, predictor;
    bool has_ycbcr_jpeg;
    bool reverses_bits;
    uint64_t listed_striles; /* libtiff takes any others for empty */
};

/* Checks the limits, refuses by name what cannot be read, and notes any loss in `picture`. */
bool tiff_page_describe(struct tiff_page *page, TIFF *tiff, const struct ifd *ifd,
                        const struct read_options *options, struct picture *picture,
                        struct gpufilter_error *error);

/* The colours and then any alpha. */
static inline int tiff_page_used_samples(const struct tiff_page *page)
{
    return page->colours + (page->alpha > 0);
}

static inline int tiff_page_sample(const struct tiff_page *page, int used)
{
    return used < page->colours ? used : page->alpha;
}

static inline bool tiff_page_is_subsampled(const struct tiff_page *page)
{
    return page->block_width * page->block_height > 1;
}

static inline bool tiff_page_is_lab(const struct tiff_page *page)
{
    return page->photometric == PHOTOMETRIC_CIELAB || page->photometric == PHOTOMETRIC_ICCLAB;
}

/* Whether its samples are amounts of light or ink, to which a range applies as they are. */
static inline bool tiff_page_has_levels(const struct tiff_page *page)
{
    return page->photometric != PHOTOMETRIC_PALETTE && page->photometric != PHOTOMETRIC_YCBCR &&
           !tiff_page_is_lab(page);
}

/* Whether its samples are beyond a table, and have no range that goes without saying. */
static inline bool tiff_page_has_numbers(const struct tiff_page *page)
{
    return (page->format != SAMPLEFORMAT_UINT || page->bits > 16) && !tiff_page_is_lab(page);
}

/* Of one stored row of a strile. */
size_t tiff_page_row_bytes(const struct tiff_page *page);

#endif
