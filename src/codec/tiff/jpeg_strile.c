#include "codec/tiff/jpeg_strile.h"

#include <string.h>

enum { LARGEST_MCU_SIDE = MAX_SAMP_FACTOR * DCTSIZE };

static int components(const struct tiff_page *page)
{
    return page->is_planar ? 1 : page->samples;
}

static int most_width(const struct tiff_page *page)
{
    return ROUND_UP(page->strile_width, LARGEST_MCU_SIDE);
}

/* The last strip may be coded at the full height, even where it is the only one. Its surplus costs
 * nothing, unless it has several scans. */
static int most_held_height(const struct tiff_page *page)
{
    enum { ORDINARY_STRIP_ROWS = 256 };
    return ROUND_UP(MAX(2 * page->strile_height, ORDINARY_STRIP_ROWS), LARGEST_MCU_SIDE);
}

size_t jpeg_strile_most_bytes(const struct tiff_page *page)
{
    return (size_t)most_width(page) * most_held_height(page) * components(page) * sizeof(JCOEF);
}

size_t jpeg_strile_held_bytes(const struct jpeg_strile *strile)
{
    return strile->jpeg.reader->picture.reader_bytes;
}

static struct bytes shared_tables(TIFF *tiff)
{
    uint32_t size = 0;
    const uint8_t *tables = NULL;
    libtiff.TIFFGetField(tiff, TIFFTAG_JPEGTABLES, &size, &tables);
    return (struct bytes){tables, size};
}

bool jpeg_strile_open(struct jpeg_strile *strile, const struct tiff_page *page, TIFF *tiff,
                      struct strile_place place, const struct warnings *warnings,
                      struct gpufilter_error *error)
{
    strile->page = page;
    strile->next_row = 0;
    strile->embedding = (struct jpeg_embedding){.tables = shared_tables(tiff),
                                                .components = components(page),
                                                .bits = __builtin_popcount(page->range.highest),
                                                .is_ycbcr = page->has_ycbcr_jpeg,
                                                .is_rgb = page->photometric == PHOTOMETRIC_RGB,
                                                .warnings = *warnings};
    if (!buffer_reserve(&strile->compressed, place.size, error) ||
        !store_read(place.input, place.offset, strile->compressed.data, place.size, error))
        return false;
    if (!embedded_jpeg_open(&strile->jpeg, (struct bytes){strile->compressed.data, place.size},
                            &strile->embedding, error))
        return false;
    const struct picture *picture = &strile->jpeg.reader->picture;
    if (picture->width < place.width || picture->width > most_width(page) ||
        picture->height < place.height ||
        (picture->reader_bytes > 0 && picture->height > most_held_height(page)))
        return FAIL(error, GPUFILTER_FAILED,
                    "corrupt TIFF: a JPEG of %dx%d does not suit %s of %dx%d", picture->width,
                    picture->height, page->is_tiled ? "tiles" : "strips", page->strile_width,
                    page->strile_height);
    return true;
}

bool jpeg_strile_read(struct jpeg_strile *strile, uint8_t *data, int rows,
                      struct gpufilter_error *error)
{
    const struct tiff_page *page = strile->page;
    struct reader *reader = strile->jpeg.reader;
    const struct picture *picture = &reader->picture;
    size_t row_bytes = tiff_page_row_bytes(page);
    size_t coded_bytes = row_bytes / page->strile_width * picture->width;
    if (!buffer_reserve(&strile->row, coded_bytes, error))
        return false;
    rows = MIN(rows, picture->height - strile->next_row);
    for (int y = 0; y < rows; y++) {
        uint8_t *stored = data + y * row_bytes;
        struct image row = {.pixels = coded_bytes > row_bytes ? strile->row.data : stored,
                            .width = picture->width,
                            .height = 1};
        if (!reader_read(reader, &row, error))
            return false;
        if (row.pixels != stored)
            memcpy(stored, row.pixels, row_bytes);
        if (++strile->next_row == picture->height && !reader_finish(reader, error))
            return false;
    }
    return true;
}

void jpeg_strile_free(struct jpeg_strile *strile)
{
    embedded_jpeg_close(&strile->jpeg);
    buffer_free(&strile->compressed);
    buffer_free(&strile->row);
}
